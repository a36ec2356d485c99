"""Where entries do well: across a grid's parameters, or across a stream's kinds of negatives."""

from itertools import product

import numpy as np
from pydantic import BaseModel, Field

from ....evaluation.summary import rounding_for
from ....packs.manifest import Manifest
from ....packs.metrics import AUROC
from ....submissions.schemas import BoardEntry
from .regions import MIN_GRAPHS, Region, graphs_in, swept
from .standings import Standings

MAX_ENTRIES = 8


class Box(BaseModel):
    """Percentiles of the headline over graphs. The extremes would each be one graph's score."""

    p5: float
    p25: float
    median: float
    p75: float
    p95: float
    mean: float
    sd: float


class Group(BaseModel):
    region: dict[str, float]
    graphs: int
    boxes: list[Box] = Field(description="One for each entry")


class GridAnalysis(BaseModel):
    by_parameter: dict[str, list[Group]]
    coupling: list[Group] = Field(description="Each combination of beta and beta_b")
    spread: dict[str, list[float]] = Field(
        description="For each entry, the standard deviation at a parameter's highest value less "
        "that at its lowest"
    )


class Robustness(BaseModel):
    scores: dict[str, float] = Field(description="The headline's metric, on each track")
    drop: dict[str, float] = Field(description="The first of those, less each of the others")
    ranks: dict[str, int] = Field(description="On the whole board, by each track")
    edgebank_correlation: float | None
    auroc: dict[str, float] = Field(description="AU-ROC, on those of the tracks that report it")


class Analysed(BaseModel):
    id: str
    method: str
    team: str
    baseline: bool


class Analysis(BaseModel):
    pack: str
    entries: list[Analysed]
    grid: GridAnalysis | None = None
    negatives: list[Robustness] | None = Field(
        None, description="One for each entry of a pack of streams"
    )


def analyse(standings: Standings, ids: list[str]) -> Analysis:
    """Of the board's entries with these ids, or else of its leaders."""
    board = standings.ranked(())
    chosen = [entry for entry in board if entry.id in ids][:MAX_ENTRIES] or _leaders(board)
    analysis = Analysis(
        pack=standings.pack.ref,
        entries=[Analysed.model_validate(entry, from_attributes=True) for entry in chosen],
    )
    manifest = standings.pack.manifest
    if manifest.task_record.contrast and not manifest.official:
        analysis.negatives = [_robustness(entry, board, manifest) for entry in chosen]
    if chosen:
        rows = {row.id: row for row in standings.best}
        analysis.grid = analyse_grid(
            standings, [standings.result(rows[entry.id]).headline for entry in chosen]
        )
    return analysis


def analyse_grid(standings: Standings, headlines: list[np.ndarray]) -> GridAnalysis | None:
    pack, shown = standings.pack, rounding_for(standings.part)
    if not (values := swept(pack.manifest)):
        return None

    def group(region: Region) -> Group:
        scores = np.array(headlines)[:, graphs_in(pack, region)]
        figures = [
            *np.nanpercentile(scores, [5, 25, 50, 75, 95], axis=1),
            np.nanmean(scores, axis=1),
            np.nanstd(scores, axis=1, ddof=1),
        ]
        boxes = [
            Box(**dict(zip(Box.model_fields, map(shown, own), strict=True)))
            for own in zip(*figures, strict=True)
        ]
        return Group(region=dict(region), graphs=scores.shape[1], boxes=boxes)

    by_parameter = {
        name: [group(((name, value),)) for value in options] for name, options in values.items()
    }
    pairs = list(product(values.get("beta", ()), values.get("beta_b", ())))
    enough = pack.manifest.graphs >= MIN_GRAPHS * len(pairs)
    return GridAnalysis(
        by_parameter=by_parameter,
        coupling=[group((("beta", beta), ("beta_b", beta_b))) for beta, beta_b in pairs if enough],
        spread={
            name: [
                shown(high.sd - low.sd)
                for low, high in zip(groups[0].boxes, groups[-1].boxes, strict=True)
            ]
            for name, groups in by_parameter.items()
        },
    )


def _leaders(board: list[BoardEntry]) -> list[BoardEntry]:
    """The best entrants, leaving room for the best baselines to measure them by."""
    baselines = [entry.id for entry in board if entry.baseline]
    room = MAX_ENTRIES - min(len(baselines), 3)
    entrants = [entry.id for entry in board if not entry.baseline][:room]
    chosen = {*entrants, *baselines[: MAX_ENTRIES - len(entrants)]}
    return [entry for entry in board if entry.id in chosen]


def _robustness(entry: BoardEntry, board: list[BoardEntry], manifest: Manifest) -> Robustness:
    def on_tracks(metric: str) -> dict[str, float]:
        reported = ((track, entry.tracks.get(track, {})) for track in manifest.task_record.contrast)
        return {track: values[metric] for track, values in reported if metric in values}

    metric, rivals = manifest.headline.metric, [other for other in board if other.rank]
    scores = on_tracks(metric)
    ranks = {
        track: 1 + sum(other.tracks[track][metric] > own for other in rivals)
        for track, own in scores.items()
    }
    tracks = list(scores)
    return Robustness(
        scores=scores,
        drop={track: scores[tracks[0]] - scores[track] for track in tracks[1:]},
        ranks=ranks if entry.rank else {},
        edgebank_correlation=entry.edgebank_correlation,
        auroc=on_tracks(AUROC.name),
    )
