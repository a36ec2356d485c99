"""A static edge list, with its features and labels, as one undirected graph."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse as sp

from ...errors import TableError
from ...packs.pairs import key_pairs, sorted_distinct, unordered_keys
from .archive import unpacked
from .arrays import read_node_rows
from .attributes import read_features, read_labels
from .edges import read_edge_columns
from .names import doubtful_names, number_names


@dataclass(frozen=True)
class StaticGraph:
    names: list[str]
    links: np.ndarray
    """Sorted pair keys with src < dst."""
    features: sp.csr_array | None
    labels: np.ndarray | None
    """-1 where a node has none."""
    classes: list[str]

    def shuffled(self, rng: np.random.Generator) -> "StaticGraph":
        """Real ids often follow the graph's structure, and could be looked up besides."""
        old = rng.permutation(len(self.names))
        new = np.argsort(old)
        return StaticGraph(
            [self.names[node] for node in old],
            np.sort(unordered_keys(*(new[end] for end in key_pairs(self.links)))),
            None if self.features is None else self.features[old],
            None if self.labels is None else self.labels[old],
            self.classes,
        )


def read_graph(
    path: Path, columns: str | None = None, features: Path | None = None, labels: Path | None = None
) -> tuple[StaticGraph, list[str]]:
    """The graph, and notes for the host on how the files were understood."""
    with unpacked(path) as (table, label):
        edges = read_edge_columns(table, columns, temporal=False, label=label)
    if edges.roles.bipartite:
        raise TableError(
            f"{path} is a bipartite graph, and the static tasks draw negatives among all nodes, "
            "which would make them trivial. Import it with its times, as a temporal graph."
        )
    mentions = {"src": edges.src, "dst": edges.dst}
    if edges.graph:
        mentions["graph"] = edges.graph.nodes
    attributes, labelled = None, None
    if features and features.suffix.lower() != ".npy":
        attributes = read_features(features, edges.src)
        mentions["features"] = attributes.nodes
    if labels:
        labelled = read_labels(labels, edges.src)
        mentions["labels"] = labelled.nodes
    classes = labelled.names if labelled else []
    names, numbered = number_names(list(mentions.values()))
    nodes = dict(zip(mentions, numbered, strict=True))
    loops = nodes["src"] == nodes["dst"]
    links = sorted_distinct(unordered_keys(nodes["src"][~loops], nodes["dst"][~loops]))
    notes = [
        *edges.notes,
        *(note for file in (attributes, labelled) if file for note in file.notes),
        f"Dropped {loops.sum():,} self-loops and {(~loops).sum() - len(links):,} repeated or "
        "reversed links.",
        *doubtful_names(names, "nodes"),
        *doubtful_names(classes, "classes"),
    ]
    linked = np.bincount(np.concatenate(numbered[:2]), minlength=len(names)) > 0
    for what, file in (("features", features), ("labels", labels)):
        if what in nodes:
            notes += _coverage(linked, np.unique(nodes[what]), names, what, file)
    matrix, classed = None, None
    if attributes:
        entries = attributes.values.tocoo()
        matrix = sp.csr_array(
            (entries.data, (nodes["features"][entries.row], entries.col)),
            (len(names), entries.shape[1]),
        )
    elif features:
        matrix = sp.csr_array(read_node_rows(features, names))
    if labelled:
        classed = np.full(len(names), -1)
        classed[nodes["labels"]] = labelled.classes
    return StaticGraph(names, links, matrix, classed, classes), notes


def _coverage(
    linked: np.ndarray, listed: np.ndarray, names: list[str], what: str, file: Path | None
) -> list[str]:
    unlinked = listed[~linked[listed]]
    if 2 * len(unlinked) > len(listed):
        raise TableError(
            f"{len(unlinked):,} of the {len(listed):,} nodes in {file} are not in the edge list, "
            f"such as {names[unlinked[0]]!r}. Do both files name the nodes in the same way?"
        )
    odd = {
        f"Linked nodes with no {what}": np.setdiff1d(np.flatnonzero(linked), listed),
        f"Nodes with {what} and no link": unlinked,
    }
    return [
        f"{kind}: {len(nodes):,}, such as {names[nodes[0]]!r}."
        for kind, nodes in odd.items()
        if len(nodes)
    ]
