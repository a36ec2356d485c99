"""A static graph's topology, after Figure 5 of the HypNF paper, and its hyperbolic disc."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from scipy import sparse as sp

from ...packs.graph import Graph, adjacency_matrix
from ...packs.manifest import SPLITS
from .style import COLOURS, new_figure
from .topology import bipartite_clustering, clustering, neighbour_degree

_SIDES = ("Network", "Feature graph: nodes", "Feature graph: features")
_MEASURES = ("Share with degree ≥ k", "Clustering", "Mean neighbour degree")
_DRAWN_LINKS, _DRAWN_NODES = 6000, 20_000
# Matplotlib's own cyclic maps pass through white or yellow, where a node cannot be seen.
_WHEEL = LinearSegmentedColormap.from_list("wheel", [COLOURS[i] for i in (0, 2, 4, 1, 3, 6, 0)])


def full_edges(graph: Graph) -> np.ndarray:
    """The training links with the held-out ones."""
    if graph.task == "node":
        return graph.edges
    held_out = (graph.queries(s)[["src", "dst"]].to_numpy()[graph.targets(s) == 1] for s in SPLITS)
    return np.concatenate([graph.edges, *held_out])


def topology_figure(graphs: Sequence[Graph], edges: Sequence[np.ndarray]) -> Figure:
    sides = _SIDES if graphs[0].num_features else _SIDES[:1]
    figure, axes = new_figure(10, 2.7 * len(sides) + 0.3 * len(graphs), len(sides), 3)
    varying = [name for name in graphs[0].params if len({g.params[name] for g in graphs}) > 1]
    for graph, links, colour in zip(graphs, edges, COLOURS, strict=False):
        profiles = [(adjacency_matrix(links, graph.num_nodes), clustering(links, graph.num_nodes))]
        if graph.features is not None:
            present = (graph.features != 0).astype(float)
            profiles += [
                (matrix, bipartite_clustering(matrix)) for matrix in (present, present.T.tocsr())
            ]
        swept = ", ".join(f"{name} {graph.params[name]:g}" for name in varying)
        label = f"Graph {graph.index}: {swept}".removesuffix(": ")
        for row, (matrix, clustered) in zip(axes, profiles, strict=True):
            _draw_profile(row, matrix, clustered, colour, label)
    for row, side in zip(axes, sides, strict=True):
        row[0].set_title(side, loc="left", fontsize=11, fontweight="bold")
        for one, measure in zip(row, _MEASURES, strict=True):
            one.set(xscale="log", xlabel="Degree k", ylabel=measure)
            _plain_log_ticks(one.xaxis)
        row[0].set_yscale("log")
        row[1].set_ylim(0, 1.03)
        low, high = row[2].dataLim.intervaly
        row[2].set(yscale="log", ylim=(low / 2, high * 2) if high > 0 else None)
        _plain_log_ticks(row[2].yaxis)
    if len(graphs) > 1:
        figure.legend(
            handles=list(axes[0, 0].lines), loc="outside lower left", frameon=False, fontsize=9
        )
    return figure


def disc_figure(graph: Graph, edges: np.ndarray) -> Figure:
    figure, ((axes,),) = new_figure(7, 7)
    coordinates, mu = graph.table("coordinates"), graph.table("latent")["mu"][0]
    theta, kappa = coordinates["theta"].to_numpy(), coordinates["kappa"].to_numpy()
    # Equation 3. The largest hubs can come out past the centre, and are drawn at it.
    rim = max(2 * np.log(graph.params["nodes"] / (np.pi * mu * kappa.min() ** 2)), 1)
    radius = np.maximum(1 - 2 * np.log(kappa / kappa.min()) / rim, 0)
    points = radius[:, None] * np.column_stack([np.cos(theta), np.sin(theta)])
    drawn = np.random.default_rng(0).permutation(edges)[:_DRAWN_LINKS]
    axes.add_collection(LineCollection(points[drawn], colors="#556", linewidths=0.25, alpha=0.25))
    meaning = "label" if "label" in coordinates else "angle"
    colours: dict[str, Any] = {"c": theta[:_DRAWN_NODES], "cmap": _WHEEL}
    if meaning == "label":
        colours = {"c": to_rgba_array(COLOURS)[coordinates["label"][:_DRAWN_NODES] % len(COLOURS)]}
    sizes = 3 + 7 * np.log(kappa / kappa.min())
    axes.scatter(
        *points[:_DRAWN_NODES].T, s=sizes[:_DRAWN_NODES], linewidths=0, zorder=2, **colours
    )
    axes.set(aspect="equal", xlim=(-1.03, 1.03), ylim=(-1.03, 1.03))
    axes.set_title(
        f"Graph {graph.index}: colour is {meaning}, size is hidden degree; {len(drawn):,} of "
        f"{len(edges):,} links",
        fontsize=10,
    )
    axes.set_axis_off()
    return figure


def _plain_log_ticks(axis: Any) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 3)))
    axis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())


def _draw_profile(
    row: Any, matrix: sp.csr_array, clustered: np.ndarray, colour: str, label: str
) -> None:
    degree, neighbours = np.diff(matrix.indptr), neighbour_degree(matrix)
    values, counts = np.unique(degree[degree > 0], return_counts=True)
    row[0].plot(values, np.cumsum(counts[::-1])[::-1] / len(degree), color=colour, label=label)
    for axes, measure, least in ((row[1], clustered, 2), (row[2], neighbours, 1)):
        shown = degree >= least
        bins = np.unique(np.floor(2 * np.log2(degree[shown])), return_inverse=True)[1]
        means = (np.bincount(bins, v[shown]) / np.bincount(bins) for v in (degree, measure))
        axes.plot(*means, "o-", color=colour, markersize=3, linewidth=1.2)
