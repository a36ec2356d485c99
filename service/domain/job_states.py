"""What a host is told about jobs."""

from typing import Any, Literal

from pydantic import BaseModel


class JobProgress(BaseModel):
    stage: str
    done: int
    total: int


class JobState(BaseModel):
    id: str
    kind: str
    status: Literal["queued", "running", "done", "failed"]
    attempts: int
    progress: JobProgress | None
    result: dict[str, Any] | None
    error: str | None
