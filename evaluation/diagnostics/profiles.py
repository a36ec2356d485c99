"""Degree distribution, clustering spectrum and neighbour degree, as in HypNF's Figure 5."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from scipy import sparse as sp

from ...packs.graph import adjacency_matrix
from .style import new_figure
from .topology import bipartite_clustering, clustering, neighbour_degree

_SIDES = ("Network", "Feature graph: nodes", "Feature graph: features")
_MEASURES = ("Share with degree ≥ k", "Clustering", "Mean neighbour degree")


class Profile(NamedTuple):
    degree: np.ndarray
    value: np.ndarray


def profiles_of(
    edges: np.ndarray, nodes: int, features: sp.csr_array | None
) -> list[list[Profile]]:
    """For the network and, with features, each side of the feature graph: its three measures."""
    sides = [(adjacency_matrix(edges, nodes), clustering(edges, nodes))]
    if features is not None:
        present = (features != 0).astype(float)
        sides += [(matrix, bipartite_clustering(matrix)) for matrix in (present, present.T.tocsr())]
    return [_measures(*side) for side in sides]


def profile_axes(sides: int, legend_lines: int) -> tuple[Figure, Any]:
    return new_figure(10, 2.7 * sides + 0.3 * legend_lines, sides, len(_MEASURES))


def label_profiles(axes: Any) -> None:
    """Call this once everything is drawn."""
    for row, side in zip(axes, _SIDES, strict=False):
        row[0].set_title(side, loc="left", fontsize=11, fontweight="bold")
        for one, measure in zip(row, _MEASURES, strict=True):
            one.set(xscale="log", xlabel="Degree k", ylabel=measure)
            _plain_log_ticks(one.xaxis)
        row[0].set_yscale("log")
        row[1].set_ylim(0, 1.03)
        low, high = row[2].dataLim.intervaly
        row[2].set(yscale="log", ylim=(low / 2, high * 2) if high > 0 else None)
        _plain_log_ticks(row[2].yaxis)


def _measures(matrix: sp.csr_array, clustered: np.ndarray) -> list[Profile]:
    degree = np.diff(matrix.indptr)
    values, counts = np.unique(degree[degree > 0], return_counts=True)
    profiles = [Profile(values, np.cumsum(counts[::-1])[::-1] / len(degree))]
    for measure, least in ((clustered, 2), (neighbour_degree(matrix), 1)):
        shown = degree >= least
        bins = np.unique(np.floor(2 * np.log2(degree[shown])), return_inverse=True)[1]
        means = (np.bincount(bins, v[shown]) / np.bincount(bins) for v in (degree, measure))
        profiles.append(Profile(*means))
    return profiles


def _plain_log_ticks(axis: Any) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 3)))
    axis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
