"""A temporal edge list as a stream of events."""

from pathlib import Path
from typing import Any

import numpy as np

from ...packs.progress import Progress
from ...tables import NumberReader, read_times
from ..identity import Identity, categories, fingerprint
from ..next_link.build import TOP, write_next_link_pack
from ..next_link.drafts import draft_stream
from ..temporal.build import write_temporal_pack
from ..temporal.events import Events
from .archive import unpacked
from .arrays import read_node_rows, read_rows
from .edges import EdgeColumns, read_edge_columns
from .names import doubtful_names, doubtful_sides, number_names
from .options import ImportOptions


def import_temporal(
    path: Path, out: Path, identity: Identity, options: ImportOptions, progress: Progress
) -> list[str]:
    events, notes = read_events(path, options)
    progress(f"Reading {path.name}", 1, 1)
    content = fingerprint(events.src, events.dst, events.time)
    identity = identity.with_settings(**options.temporal.settings(), content=content)
    write_temporal_pack(out, identity, events, options.temporal, progress)
    return notes


def import_next_link(
    path: Path, out: Path, identity: Identity, options: ImportOptions, progress: Progress
) -> list[str]:
    log, notes = read_log(path, options)
    progress(f"Reading {path.name}", 1, 1)
    draft = draft_stream(log, options.temporal, identity.hidden)
    identity = identity.with_settings(
        task=identity.task.name,
        window=draft.window,
        cut_offs=options.temporal.cut_offs,
        content=fingerprint(draft.public.src, draft.public.dst, draft.public.time),
    )
    write_next_link_pack(out, identity, [draft], 1, options.top or TOP, progress)
    return notes


def read_events(path: Path, options: ImportOptions) -> tuple[Events, list[str]]:
    """The events, and notes for the host on how the file was understood."""
    log, notes = read_log(path, options)
    return log.with_ordered_pairs(), notes


def read_log(path: Path, options: ImportOptions) -> tuple[Events, list[str]]:
    """The same, with undirected pairs still as the file wrote them."""
    with unpacked(path) as (table, label):
        columns = read_edge_columns(table, options.columns, temporal=True, label=label)
        assert columns.time is not None
        times, dated = read_times(columns.time, options.dates)
        src, dst, nodes = _number_nodes(columns, options.bipartite or columns.roles.bipartite)
        edge_features, node_features = _features(table, columns, nodes["name"])
    notes = [*columns.notes, *doubtful_names(sorted(set(nodes["name"])), "nodes")]
    bipartite = "side" in nodes
    if not bipartite:
        notes += doubtful_sides(nodes["name"], src, dst)
    undirected = options.undirected or columns.roles.undirected
    like_contacts = columns.roles.time == 0 and columns.time.source.header is None
    if like_contacts and not undirected and not bipartite:
        notes.append(
            "Read as directed. For contacts, as in SocioPatterns' lists, pass --undirected."
        )
    order = np.argsort(times, kind="stable")
    if (np.diff(order) < 0).any():
        notes.append("The rows were not in time order, and were sorted.")
        edge_features = None if edge_features is None else edge_features[order]
    events = Events(
        src[order],
        dst[order],
        times[order],
        num_nodes=len(nodes["name"]),
        directed=not undirected,
        bipartite=bipartite,
        dated=dated,
        edge_features=edge_features,
        node_features=node_features,
        tables={"nodes": nodes},
    )
    return events, notes


def _number_nodes(
    columns: EdgeColumns, two_kinds: bool
) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    """With `two_kinds`, source 5 and destination 5 are different nodes."""
    if not two_kinds:
        names, (src, dst) = number_names([columns.src, columns.dst])
        is_source, is_destination = (
            np.bincount(end, minlength=len(names)) > 0 for end in (src, dst)
        )
        if (is_source & is_destination).any():
            return src, dst, {"node": np.arange(len(names)), "name": names}
    (sources, (src,)), (destinations, (dst,)) = (
        number_names([end]) for end in (columns.src, columns.dst)
    )
    sides = np.repeat([0, 1], [len(sources), len(destinations)])
    nodes = {
        "node": np.arange(len(sides)),
        "name": sources + destinations,
        "side": categories(sides, ("src", "dst")),
    }
    return src, dst + len(sources), nodes


def _features(
    table: Path, columns: EdgeColumns, names: list[str]
) -> tuple[np.ndarray | None, np.ndarray | None]:
    edge_features, node_features = columns.features, None
    if columns.feature_rows is not None:
        stem = table.name.split(".")[0]
        edge_file, node_file = (table.with_name(f"{stem}{ending}.npy") for ending in ("", "_node"))
        if edge_file.is_file():
            edge_features = read_rows(
                edge_file, NumberReader(whole=True).read(columns.feature_rows), "idx"
            )
        if node_file.is_file():
            node_features = read_node_rows(node_file, names)
    elif edge_features is not None and edge_features.shape[1] == 1 and (edge_features == 1).all():
        edge_features = None  # KONECT's way to say that there are no weights
    return edge_features, node_features
