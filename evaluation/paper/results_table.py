"""Several methods on several packs as one table: means, spreads, the best and its ties."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...errors import InputError, refuse_unknown
from ...packs.description import PART_NAMES, headline_name
from ...packs.metrics import metric_title
from ..groups import PairTests
from ..intervals import Averaged
from ..regions import region_name
from ..results import Result, Scope
from .csv_text import csv_text
from .table import Cell, Table


@dataclass(frozen=True)
class Score:
    value: float
    sd: float | None
    """Over runs."""
    runs: int
    low: float | None
    high: float | None
    best: bool
    tied_with_best: bool


@dataclass(frozen=True)
class Column:
    pack: str
    title: str
    about: str
    scores: dict[str, Score]
    """By method."""

    @classmethod
    def of(cls, scope: Scope, results: Mapping[str, Result], measure: str) -> "Column":
        """`measure` is `headline` or TRACK.METRIC."""
        manifest, first = scope.pack.manifest, next(iter(results.values()))
        offered = [f"{track}.{metric}" for track, metric in first.blocks.measures()]
        refuse_unknown([measure], ["headline", *offered], f"score on {manifest.ref} called")
        track, _, metric = measure.partition(".")
        values, intervals, averaged = {}, {}, {}
        for method, result in results.items():
            report = result.report
            values[method] = report.tracks[track][metric] if metric else report.headline.value
            intervals[method] = report.intervals[track][metric] if metric else report.headline
            averaged[method] = (
                Averaged.of(result.blocks.units(track, metric)) if metric else result.headline
            )
        order = sorted(results, key=lambda method: -values[method])
        tied = PairTests(scope.design).tied_with_best([averaged[method] for method in order])
        scores = {
            method: Score(
                values[method],
                intervals[method].run_sd,
                results[method].report.runs,
                intervals[method].low,
                intervals[method].high,
                best=values[method] == values[order[0]],
                tied_with_best=ties,
            )
            for method, ties in zip(order, tied, strict=True)
        }
        title = f"{metric_title(metric)} on {track}" if metric else headline_name(manifest)
        facts = [
            title,
            region_name(manifest, dict(scope.region)),
            PART_NAMES[first.report.part] * (first.report.part != "all"),
            f"digest {scope.pack.digest[:12]}",
        ]
        return cls(
            manifest.ref,
            metric_title(metric or manifest.headline.metric),
            "; ".join(filter(None, facts)),
            scores,
        )


class ResultsTable:
    def __init__(self, columns: Sequence[Column], split: str) -> None:
        if not columns:
            raise InputError("There is nothing to put in a table. Give packs and prediction files.")
        self.columns, self.split = columns, split
        values = pd.DataFrame(
            [{m: score.value for m, score in c.scores.items()} for c in columns]
        ).T
        # Only methods that have every pack are ranked, and equal scores share their ranks.
        ranks = values.dropna().rank(ascending=False).mean(axis=1).sort_values(kind="stable")
        self.mean_ranks: dict[str, float] = ranks.to_dict()
        self.methods = [*ranks.index, *(method for method in values.index if method not in ranks)]

    def records(self) -> list[dict[str, object]]:
        """One for each method and pack."""
        return [
            {"method": method, "pack": column.pack, "metric": column.title}
            | vars(column.scores[method])
            | {"mean_rank": self.mean_ranks.get(method)}
            for method in self.methods
            for column in self.columns
            if method in column.scores
        ]

    def csv(self) -> str:
        records = self.records()
        return csv_text([*records[0]], ([*record.values()] for record in records))

    def table(self, marks: str, digits: int) -> Table:
        """`marks` says in the caption how the best and its ties look."""
        rows = [
            [
                Cell(method),
                *(_cell(column.scores.get(method), digits) for column in self.columns),
                Cell(f"{self.mean_ranks[method]:.2f}" if method in self.mean_ranks else "–"),
            ]
            for method in self.methods
        ]
        runs = np.unique([s.runs for column in self.columns for s in column.scores.values()])
        several = " to ".join(map(str, np.unique(runs[runs > 1][[0, -1]]))) if runs[-1] > 1 else ""
        sentences = [
            f"Scores on the {'validation' if self.split == 'val' else 'test'} split"
            + f", as mean ± standard deviation over {several} seeds" * bool(several),
            f"{marks} (paired t test over blocks and seeds, at 5%)",
            "A score without ± is of one run, so its test is not about the method"
            * bool(runs[0] == 1),
            "A method that lacks a pack has no mean rank"
            * (len(self.methods) > len(self.mean_ranks)),
            *(f"{column.pack}: {column.about}" for column in self.columns),
        ]
        header = ["Method", *(f"{c.pack}\n{c.title}" for c in self.columns), "Mean rank"]
        return Table(" ".join(f"{s}." for s in sentences if s), "results", header, rows)


def _cell(score: Score | None, digits: int) -> Cell:
    if score is None:
        return Cell("–")
    spread = "" if score.sd is None else f" ± {score.sd:.{digits}f}"
    text = f"{score.value:.{digits}f}{spread}"
    return Cell(text, "best" if score.best else "tied" if score.tied_with_best else "")
