"""Who stands where on one pack's board, at one moment."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from ....evaluation.blocks import BlockScores
from ....evaluation.compare import tiers
from ....evaluation.intervals import Design
from ....evaluation.scorer import resolve_part
from ....evaluation.summary import summarise
from ....submissions.report import Part, Report
from ....submissions.schemas import BoardEntry, Flag
from ...infra.db.tables import BASELINES_TEAM, PackRow, SubmissionRow
from ...infra.services import Services
from ..entries import block_scores, entry_fields
from .regions import Region, graphs_in
from .selection import board_entries, is_oracle, listed_entries, next_change, takes_a_place

_CEILING_P_VALUE = 0.01
_REMEMBERED_REPLIES = 256


@dataclass(frozen=True)
class Result:
    """A submission's scores on the part that is served."""

    report: Report
    blocks: BlockScores
    headline: np.ndarray
    """Per block, averaged over runs."""


class Standings:
    """Built from the served part alone, so nothing made from it can depend on the other."""

    def __init__(
        self, services: Services, row: PackRow, previous: "Standings | None" = None
    ) -> None:
        self.row, self.pack = row, services.outline(row.digest)
        self.design = Design.of(self.pack)
        self.part: Part = resolve_part(self.pack.manifest, "test", "public")
        if row.closed and self.part == "public":
            self.part = "private"
        known = previous._results if previous and previous.part == self.part else {}
        with services.db.read() as session:
            listed = listed_entries(session, row)
            self.good_until = next_change(row, listed)
            self.best = board_entries(row, listed)
            # Only a new or rescored entry is read again.
            self._results: dict[tuple[str, float | None], Result] = {
                _version(entry): known.get(_version(entry)) or self.read_result(session, entry)
                for entry in self.best
            }
        self._originals = {
            entry.fingerprint: entry for entry in reversed(listed) if not entry.hidden_at
        }
        oracle = next(filter(is_oracle, self.best), None)
        is_ceiling = self.pack.manifest.task_record.ceiling
        self._ceiling = self.result(oracle) if oracle and is_ceiling else None
        self._replies: dict[Hashable, Any] = {}
        self._making = threading.Lock()
        self.ranked = lru_cache(maxsize=8)(self._ranked)

    def result(self, entry: SubmissionRow) -> Result:
        return self._results[_version(entry)]

    def read_result(self, session: Session, entry: SubmissionRow) -> Result:
        report = Report.model_validate(
            entry.final_report if self.part == "private" else entry.report
        )
        blocks = block_scores(session, entry.id, self.part)
        unsliced = BlockScores(
            {key: runs for key, runs in blocks.values.items() if ":" not in key[0]}
        )
        return Result(report, unsliced, unsliced.headline(self.pack.manifest.headline).mean(axis=0))

    def flags(self, entry: SubmissionRow, result: Result) -> list[Flag]:
        flags: list[Flag] = []
        if entry.team_id == BASELINES_TEAM:
            return flags
        original = self._originals.get(entry.fingerprint)
        if (
            original
            and original.team_id != entry.team_id
            and (original.team_id == BASELINES_TEAM or original.created_at < entry.created_at)
        ):
            twin = f"{original.method} by {original.shown_team}"
            message = f"Scores exactly as {twin} does, on every block."
            flags.append(Flag(kind="identical", message=message))
        if self._ceiling and result.report.headline.value > self._ceiling.report.headline.value:
            lead = self.design.estimate(result.headline - self._ceiling.headline)
            if lead.p_value() < _CEILING_P_VALUE:
                message = "Significantly above the oracle, which suggests a leak or a broken rule."
                flags.append(Flag(kind="above_ceiling", message=message))
        return flags

    def remembered(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """A reply that holds for as long as these standings do, made once however many ask."""
        if (reply := self._replies.get(key)) is not None:
            return reply
        with self._making:
            if key not in self._replies:
                if len(self._replies) >= _REMEMBERED_REPLIES:
                    self._replies.clear()
                self._replies[key] = make()
            return self._replies[key]

    def _ranked(self, region: Region) -> list[BoardEntry]:
        """Every method's best entry, best first, scored on the graphs of `region`."""
        blocks = graphs_in(self.pack, region)
        design = self.design if blocks is None else self.design.subset(blocks)
        reports = {entry.id: self._report(entry, blocks, design) for entry in self.best}
        order = sorted(
            self.best, key=lambda entry: (-reports[entry.id].headline.value, entry.created_at)
        )
        rivals = [entry for entry in order if takes_a_place(self.row, entry)]
        values = np.array(
            [self.result(entry).headline[... if blocks is None else blocks] for entry in rivals]
        )
        descending = -np.array([reports[entry.id].headline.value for entry in rivals])
        ranks = np.searchsorted(descending, descending) + 1  # equal scores share a rank
        places = {
            e.id: (int(r), int(g))
            for e, r, g in zip(rivals, ranks, tiers(values, design), strict=True)
        }
        return [
            BoardEntry(
                **entry_fields(entry),
                **{
                    name: getattr(reports[entry.id], name)
                    for name in ("runs", "headline", "tracks", "intervals", "ties")
                },
                **dict(zip(("rank", "group"), places.get(entry.id, (None, None)), strict=True)),
                ceiling=is_oracle(entry) and self._ceiling is not None,
                flags=self.flags(entry, self.result(entry)),
            )
            for entry in order
        ]

    def _report(self, entry: SubmissionRow, blocks: np.ndarray | None, design: Design) -> Report:
        result = self.result(entry)
        if blocks is None:
            return result.report
        return summarise(
            self.pack, result.blocks.subset(blocks), "test", self.part, result.report.device, design
        )


def _version(entry: SubmissionRow) -> tuple[str, float | None]:
    return entry.id, entry.scored_at
