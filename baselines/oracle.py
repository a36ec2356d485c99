"""What the generator knows. It needs the host's view of a generated pack."""

import numpy as np
import pandas as pd
from scipy import special

from ..generators.hypnf.geometry import angular_distance, link_log_odds, pick_labels
from ..packs.graph import Graph
from ..packs.pack import Pack
from .streams.model import Pairs
from .streams.occurrences import NEVER
from .streams.rules import EdgeBank


class Links:
    def __init__(self, host: Pack) -> None:
        self._host = host

    def fit(self, graph: Graph) -> None:
        self.graph = self._host.graph(graph.index)

    def predict(self, queries: pd.DataFrame) -> np.ndarray:
        truth = (self.graph.table("coordinates"), self.graph.table("latent"), self.graph.params)
        return _probability(*truth, queries["src"].to_numpy(), queries["dst"].to_numpy())


class Nodes(Links):
    def predict(self, queries: pd.DataFrame) -> np.ndarray:
        theta = self.graph.table("coordinates")["theta"].to_numpy()[queries["node"]]
        centroids = self.graph.table("latent")["centroids"][0]
        return pick_labels(theta, centroids, self.graph.params["alpha"], None)


class Streams(EdgeBank):
    def __init__(self, host: Pack, pack: Pack) -> None:
        super().__init__(pack)
        own = host.one_stream(pack.store.graph or 0)
        self._truth = (
            own.table("coordinates"),
            own.table("latent"),
            own.graph_table.iloc[0].to_dict(),
        )
        self._nodes = np.arange(pack.num_nodes)

    def score(self, pairs: Pairs) -> np.ndarray:
        latest, persistence = self.last_event(pairs), self._truth[2]["persistence"]
        just_linked = (latest != NEVER) & (self.history.time[latest] == pairs.time - 1)
        afresh = _probability(*self._truth, pairs.src, pairs.dst)
        return persistence * just_linked + (1 - persistence) * afresh

    def rank(self, queries: pd.DataFrame) -> np.ndarray:
        """Scores for every candidate, so that the lists are exact."""
        columns = (
            queries["src"].to_numpy(),
            self.history.known_at(queries),
            queries["time"].to_numpy(),
        )
        src, known, time = (column.repeat(len(self._nodes)) for column in columns)
        dst = np.tile(self._nodes, len(queries))
        scores = np.where(src == dst, -np.inf, self.score(Pairs(src, dst, known, time)))
        return scores.reshape(len(queries), -1)


def _probability(
    coordinates: pd.DataFrame,
    latent: pd.DataFrame,
    params: dict[str, float],
    src: np.ndarray,
    dst: np.ndarray,
) -> np.ndarray:
    theta, kappa = coordinates["theta"].to_numpy(), coordinates["kappa"].to_numpy()
    gap = angular_distance(theta[src], theta[dst])
    model = (params["beta"], latent["mu"][0], params["nodes"])
    return special.expit(link_log_odds(gap, kappa[src] * kappa[dst], *model))
