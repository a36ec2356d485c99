"""What scoring returns, from `linkboard.evaluate` and from a server alike."""

from typing import Literal

from pydantic import BaseModel, Field

Part = Literal["public", "private", "all"]
TrackScores = dict[str, dict[str, float]]
PERIOD = "time_"
"""How the names of a stream's periods start, among a report's slices."""


class Interval(BaseModel):
    low: float | None = Field(description="The 95% interval over blocks; null with under two")
    high: float | None
    run_sd: float | None = Field(None, description="Standard deviation over runs; null with one")


class Headline(Interval):
    metric: str
    value: float
    tracks: list[str] = Field(description="The tracks that it averages")

    def __str__(self) -> str:
        bounds = "" if self.low is None else f" (95% interval {self.low:.4f} to {self.high:.4f})"
        return f"{self.metric} {self.value:.4f}{bounds}"


class Report(BaseModel):
    pack: str
    digest: str
    split: str
    part: Part | str = Field(description="'all' wherever the answers are open")
    runs: int
    headline: Headline
    tracks: TrackScores
    intervals: dict[str, dict[str, Interval]]
    conservative: bool = Field(description="Whether intervals include differences between cells")
    ties: dict[str, float] = Field(description="Share of positive-negative comparisons that tie")
    slices: dict[str, TrackScores] = Field(
        description="Temporal packs: 'new' and 'repeated' links, and periods 'time_1' to 'time_5'"
    )
    device: str
    scorer_version: int


class Difference(BaseModel):
    track: str = Field(description="A track, or 'headline'")
    metric: str
    a: float
    b: float
    difference: float = Field(description="a - b")
    low: float | None
    high: float | None
    p_value: float | None = Field(description="Two-sided paired t test over blocks")
    mann_whitney_p: float | None = Field(description="Unpaired, over graphs; only for grids")


class Comparison(BaseModel):
    pack: str
    part: Part | str
    headline: Difference
    tracks: list[Difference]
    conservative: bool
