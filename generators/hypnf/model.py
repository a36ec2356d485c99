"""`linkboard.hypnf`: one graph of the model, with the coordinates that made it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse as sp

from ...errors import InputError
from ...evaluation.compiled import kernel
from ...packs.extras import require_extra
from ...packs.graph import feature_matrix
from ...packs.pairs import key_pairs
from ..seeds import Generators, Seed
from .geometry import hidden_degrees, pick_labels, solve_mu
from .parameters import Parameters
from .sampler import TWO_PI, sample_bipartite, sample_network
from .snapshots import sample_snapshots

if TYPE_CHECKING:
    from ...packs.pyg import Data


@dataclass(frozen=True)
class FeatureSpace:
    """The hidden variables of Equation 5."""

    node_kappa: np.ndarray
    theta: np.ndarray
    kappa: np.ndarray
    mu: float


@dataclass(frozen=True, repr=False)
class HypNFGraph:
    """Nodes left without a link are dropped, so `num_nodes` may be below `params.nodes`.

    `mu` and R = `params.nodes` / 2π are those of the graph before dropping.
    """

    params: Parameters
    edges: np.ndarray
    """An (m, 2) array with src < dst, sorted; in a temporal graph, one row for each event."""
    theta: np.ndarray
    kappa: np.ndarray
    mu: float
    times: np.ndarray | None = None
    """The snapshot of each row of `edges`, in a temporal graph."""
    features: sp.csr_array | None = None
    feature_space: FeatureSpace | None = None
    labels: np.ndarray | None = None
    centroids: np.ndarray | None = None

    @property
    def num_nodes(self) -> int:
        return len(self.theta)

    def __repr__(self) -> str:
        return f"<HypNFGraph: {self.num_nodes:,} nodes, {len(self.edges):,} links>"

    def to_pyg(self, sparse: bool = False) -> "Data":
        require_extra("models", "to_pyg()")
        from ...packs.pyg import graph_data

        extras = {} if self.labels is None else {"y": self.labels}
        if self.times is not None:
            extras["time"] = np.tile(self.times, 2)
        return graph_data(self.num_nodes, self.edges, self.features, sparse, False, **extras)


def hypnf(*, seed: int | None = None, kappa: Any = None, **parameters: float | None) -> HypNFGraph:
    """Draw a graph. Without `seed`, it is a new one each time.

    Always: `nodes`, `beta`, `gamma`, `mean_degree`.
    For features: `features`, `beta_b`, `gamma_n`, `gamma_f`, `mean_features`.
    For labels: `classes`, `alpha`. For a temporal graph: `snapshots`, `persistence`.
    `kappa` gives hidden degrees in place of `gamma`; `nodes` and `mean_degree` then default to
    its length and mean.
    """
    given: dict[str, object] = {name: v for name, v in parameters.items() if v is not None}
    if kappa is not None:
        kappa = _checked_kappa(kappa, given)
        given = {"nodes": len(kappa), "mean_degree": float(kappa.mean())} | given
    checked = Parameters.checked(given, own_kappa=kappa is not None)
    return draw_graph(checked, (Seed.draw() if seed is None else Seed(seed)).generator, kappa)


def draw_graph(params: Parameters, rng: Generators, kappa: np.ndarray | None = None) -> HypNFGraph:
    # Coordinates are independent draws, so a node's id says nothing of them and needs no shuffle.
    coordinates = rng("coordinates")
    theta = coordinates.random(params.nodes) * TWO_PI
    if kappa is None:
        kappa = hidden_degrees(params.nodes, params.gamma, params.mean_degree, coordinates)
    mu = solve_mu(kappa, None, params.beta, params.mean_degree)
    links = rng("links")
    keys, times = sample_network(theta, kappa, params.beta, mu, links), None
    if params.snapshots:
        keys, times = sample_snapshots(
            keys, lambda: sample_network(theta, kappa, params.beta, mu, links), params, links
        )
    edges = np.empty((len(keys), 2), np.int64)  # unlike numba, NumPy asks for huge pages
    kept = _drop_unlinked(keys, params.nodes, edges)
    extras: dict[str, Any] = {}
    if params.features:
        extras["features"], extras["feature_space"] = _draw_features(
            params, theta[kept], rng("features")
        )
    if params.classes:
        classes = rng("labels")
        extras["centroids"] = classes.random(params.classes) * TWO_PI
        extras["labels"] = pick_labels(theta[kept], extras["centroids"], params.alpha, classes)
    return HypNFGraph(params, edges, theta[kept], kappa[kept], mu, times, **extras)


@kernel
def _drop_unlinked(keys: np.ndarray, nodes: int, edges: np.ndarray) -> np.ndarray:
    """Fill `edges` with the links among renumbered nodes, and say which nodes remain."""
    kept = np.zeros(nodes, np.bool_)
    for key in keys:
        kept[key >> 32] = kept[key & 0xFFFFFFFF] = True
    new_ids, remaining = np.empty(nodes, np.int32), 0
    for node in range(nodes):
        new_ids[node] = remaining
        remaining += kept[node]
    for row, key in enumerate(keys):
        edges[row, 0], edges[row, 1] = new_ids[key >> 32], new_ids[key & 0xFFFFFFFF]
    return kept


def _draw_features(
    params: Parameters, theta: np.ndarray, rng: np.random.Generator
) -> tuple[sp.csr_array, FeatureSpace | None]:
    shape = (len(theta), params.features)
    if not len(theta):
        return sp.csr_array(shape, dtype=np.float32), None
    node_kappa = hidden_degrees(len(theta), params.gamma_n, params.mean_features, rng)
    mean_nodes = params.mean_features * len(theta) / params.features
    kappa = hidden_degrees(params.features, params.gamma_f, mean_nodes, rng)
    mu = solve_mu(node_kappa, kappa, params.beta_b, params.mean_features)
    space = FeatureSpace(node_kappa, rng.random(params.features) * TWO_PI, kappa, mu)
    keys = sample_bipartite((theta, node_kappa), (space.theta, kappa), params.beta_b, mu, rng)
    return feature_matrix(*key_pairs(keys), shape), space


def _checked_kappa(kappa: Any, given: dict[str, object]) -> np.ndarray:
    try:
        values = np.array(kappa, dtype=float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 1 or not len(values) or not ((values >= 1e-9) & (values <= 1e9)).all():
        raise InputError("kappa must be a list of numbers from 1e-9 to 1e9, one for each node.")
    if given.get("nodes", len(values)) != len(values):
        raise InputError(f"kappa has {len(values):,} values, but nodes is {given['nodes']}.")
    return values
