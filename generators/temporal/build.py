"""From a stream of events to a temporal pack."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...packs.durations import WHOLE_SPLIT
from ...packs.manifest import SPLITS, HeadlineRule, SplitInfo
from ...packs.parallel import ordered_map
from ...packs.progress import Progress, tracked
from ...packs.writer import PackWriter, writing_pack
from ..audit import Audit
from ..identity import Identity
from .event_tables import EventWriter, stream_statistics
from .events import Events, TemporalOptions
from .negatives import History, Negatives, NegativeSampler
from .schedule import Schedule, split_points, window_for, withheld_events
from .tables import Chunk

_CHUNK_ROWS = 400_000
_TABULATING_THREADS = 2  # more would wait for the thread that draws and writes


def write_temporal_pack(
    out: Path,
    identity: Identity,
    events: Events,
    options: TemporalOptions,
    progress: Progress,
    parameters: Sequence[str] = (),
) -> None:
    if options.window == WHOLE_SPLIT:
        raise InputError(
            "A temporal pack cannot take the whole split as one step: its queries would give the "
            "links away. For a forecast from a cut-off, pass --task next-link."
        )
    val_start, test_start = split_points(events.time, options.cut_offs)
    window = window_for(options, events.time, val_start, test_start)
    schedules = {
        "val": Schedule.of(events.time, val_start, test_start, window),
        "test": Schedule.of(events.time, test_start, len(events), window),
    }
    rows = {"train": np.arange(val_start)}
    if options.protocol == "paper":
        withheld = withheld_events(events, val_start, identity.seed.generator("withheld"))
        rows = {"train": np.flatnonzero(~withheld), "withheld": np.flatnonzero(withheld)}
    rows |= {
        split: np.arange(schedule.start, schedule.stop) for split, schedule in schedules.items()
    }
    history, audit = History(events), Audit()
    with writing_pack(out) as writer:
        tables = EventWriter(writer)
        for split, chosen in rows.items():
            tables.write_split(split, events, chosen, schedules.get(split))
        tables.write_other_tables(events)
        splits = {
            split: _write_split(
                writer, identity, events, history, options, split, schedules[split], audit, progress
            )
            for split in SPLITS
        }
        audit.write(writer, hidden=False)
        fill = splits["test"].fill
        headline = [track for track in fill if track != "ranking" and fill[track] <= 0.5]
        sizes = {split: len(chosen) for split, chosen in rows.items()}
        statistics = stream_statistics(events, history.pair, sizes, schedules, test_start)
        identity.finish(
            writer,
            tracks=options.tracks,
            headline=HeadlineRule(metric="auroc", tracks=headline or ["random"]),
            splits=splits,
            parameters=parameters,
            protocol=options.protocol,
            directed=events.directed,
            bipartite=events.bipartite,
            statistics=statistics | {"window": window},
        )


def _write_split(
    writer: PackWriter,
    identity: Identity,
    events: Events,
    history: History,
    options: TemporalOptions,
    split: str,
    schedule: Schedule,
    audit: Audit,
    progress: Progress,
) -> SplitInfo:
    strict = options.protocol == "forecast"
    firsts = schedule.bounds[:-1] if strict else schedule.bounds[:1]
    invariant = "no step splits a timestamp" if strict else "splits follow one another in time"
    audit.require(invariant, (events.time[firsts] > events.time[firsts - 1]).all())
    sampler = NegativeSampler(
        events, history, schedule, options, identity.seed.generator("negatives", split)
    )
    first_id, queries = identity.first_query_ids()[split], 0
    counts = np.zeros((2, len(options.tracks)))

    def tabulate(draw: tuple[range, dict[str, Negatives]]) -> tuple[Chunk, Audit]:
        chunk = Chunk.of(events, history, schedule, *draw)
        return chunk, chunk.audit(split, events.directed, strict)

    runs = schedule.chunks(_CHUNK_ROWS // (7 + options.ranking_negatives))
    # Draws come one after another from one generator; only their tables are made in parallel.
    draws = ((steps, sampler.draw(steps)) for steps in runs)
    chunks = ordered_map(tabulate, draws, _TABULATING_THREADS)
    for chunk, findings in tracked(chunks, f"Drawing {split} negatives", len(runs), progress):
        audit.absorb(findings)
        for table, columns in chunk.with_ids(first_id + queries).items():
            writer.append(f"{table}/{split}", columns)
        queries += len(chunk.queries["step"])
        counts += chunk.fill_counts()
    shares = counts[0] / np.maximum(counts[1], 1)
    fill: dict[Any, float] = dict(zip(options.tracks, shares.tolist(), strict=True))
    return SplitInfo(
        first_query_id=first_id, queries=queries, blocks=schedule.block[-1] + 1, fill=fill
    )
