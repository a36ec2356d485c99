"""The tables. Times are seconds since 1970. Keys are random, so rows move between databases."""

import secrets
import time
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, MetaData, Text, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

BASELINES_TEAM = "baselines"
"""The id and the name of the team that owns the reference baselines."""


def new_id() -> str:
    return secrets.token_hex(8)


class Base(DeclarativeBase):
    # Named constraints are what lets a later migration alter them on SQLite.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        int: BigInteger,
        dict[str, Any]: JSON(none_as_null=True),
    }


class TeamRow(Base):
    __tablename__ = "teams"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    name_key: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[float] = mapped_column(default=time.time)


class TokenRow(Base):
    __tablename__ = "tokens"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    sha256: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    team_id: Mapped[str | None] = mapped_column(ForeignKey("teams.id"))
    created_at: Mapped[float] = mapped_column(default=time.time)
    revoked_at: Mapped[float | None]

    team: Mapped[TeamRow | None] = relationship(lazy="joined")


class PackRow(Base):
    __tablename__ = "packs"
    __table_args__ = (UniqueConstraint("name", "version"),)

    digest: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    version: Mapped[int]
    manifest: Mapped[bytes] = mapped_column(deferred=True)
    created_at: Mapped[float] = mapped_column(default=time.time)
    closed_at: Mapped[float | None]
    revision: Mapped[int] = mapped_column(default=0)
    """Rises with every change that a page could show, so that every process's cache notices."""
    plots: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """File name to caption."""
    hub_repo: Mapped[str | None]
    hub_commit: Mapped[str | None]
    hub_closed_commit: Mapped[str | None]

    @property
    def ref(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def closed(self) -> bool:
        return self.closed_at is not None


class SubmissionRow(Base):
    __tablename__ = "submissions"
    __table_args__ = (Index(None, "pack_digest", "status"), Index(None, "team_id", "created_at"))

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    pack_digest: Mapped[str] = mapped_column(ForeignKey("packs.digest"))
    team_id: Mapped[str] = mapped_column(ForeignKey("teams.id"))
    method: Mapped[str]
    description: Mapped[str]
    paper: Mapped[str]
    code: Mapped[str]
    sha256: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=time.time)
    status: Mapped[str] = mapped_column(default="queued")
    error: Mapped[str | None]
    visibility: Mapped[str]
    hidden_at: Mapped[float | None]
    hidden_reason: Mapped[str | None]
    scored_at: Mapped[float | None]
    headline: Mapped[float | None]
    report: Mapped[dict[str, Any] | None]
    final_report: Mapped[dict[str, Any] | None]
    """Of the private part. Nothing may serve it before the version is closed."""
    fingerprint: Mapped[str | None]
    edgebank_correlation: Mapped[float | None]

    team: Mapped[TeamRow] = relationship(lazy="joined", innerjoin=True)
    pack: Mapped[PackRow] = relationship(lazy="selectin")


class BlocksRow(Base):
    """Per-block values, so that no comparison rereads a prediction file."""

    __tablename__ = "blocks"

    submission_id: Mapped[str] = mapped_column(ForeignKey("submissions.id"), primary_key=True)
    part: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class JobRow(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "status", "queue", "created_at"),
        Index(None, "team_id", "started_at"),
    )

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    kind: Mapped[str]
    queue: Mapped[str]
    subject: Mapped[str] = mapped_column(index=True)
    """What the job is about: a submission's id, a pack's digest or name, or an upload's key."""
    payload: Mapped[dict[str, Any]]
    status: Mapped[str] = mapped_column(default="queued")
    attempts: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[float] = mapped_column(default=time.time)
    not_before: Mapped[float] = mapped_column(default=0.0)
    lease: Mapped[str | None]
    lease_until: Mapped[float | None]
    progress: Mapped[dict[str, Any] | None]
    result: Mapped[dict[str, Any] | None]
    error: Mapped[str | None]
    team_id: Mapped[str | None]
    """Whose turn it uses. The host's own jobs have none."""
    started_at: Mapped[float | None]
    """When its latest attempt began."""


class WorkerRow(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    machine: Mapped[str]
    queue: Mapped[str]
    device: Mapped[str]
    seen_at: Mapped[float]
    problem: Mapped[str | None]
    """Why it can do no job. A row that has one is no heartbeat."""


class RateRow(Base):
    __tablename__ = "rates"

    key: Mapped[str] = mapped_column(primary_key=True)
    resets_at: Mapped[float]
    count: Mapped[int]
