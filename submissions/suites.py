"""A suite and its overall board, as the HTTP API gives them."""

from datetime import datetime

from pydantic import BaseModel, Field


class SuiteSummary(BaseModel):
    name: str
    title: str
    description: str
    state: str = Field(description="That of its least advanced pack")
    opens: datetime | None
    closes: datetime | None
    final_entries: int | None = Field(description="If set, it ranks teams and not methods")
    pack_count: int


class SuiteList(BaseModel):
    suites: list[SuiteSummary]


class SuitePack(BaseModel):
    ref: str
    digest: str
    state: str
    metric: str = Field(description="What its headline is")
    part: str = Field(description="Which answers its scores use")
    weight: float
    daily_quota: int


class Announcement(BaseModel):
    date: datetime
    text: str = Field(description="Markdown")


class PackResult(BaseModel):
    id: str = Field(description="The entry's")
    method: str
    value: float = Field(description="Its headline")
    low: float | None
    high: float | None
    rank: float | None = Field(None, description="Among the ranked rows; ties share the mean")


class SuiteEntry(BaseModel):
    rank: int | None = None
    mean_rank: float | None = None
    team: str
    team_id: str
    method: str = Field(description="Empty where teams are ranked")
    baseline: bool
    results: dict[str, PackResult] = Field(description="By pack")


class Suite(SuiteSummary):
    rules: str = Field(description="Markdown")
    announcements: list[Announcement] = Field(description="Newest first")
    packs: list[SuitePack] = Field(description="Empty until it opens")
    entries: list[SuiteEntry] = Field(description="Those with every pack, best first")
    incomplete: list[SuiteEntry] = Field(description="Those that lack a pack")
    references: list[SuiteEntry] = Field(description="Baselines that take no place")
