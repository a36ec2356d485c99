"""What the generator knows. It needs the host's view of a generated pack."""

import numpy as np
import pandas as pd
from scipy import special

from ..generators.hypnf.geometry import angular_distance, link_log_odds, pick_labels
from ..packs.graph import Graph
from ..packs.pack import Pack
from ..packs.progress import Progress
from .event_history import EventHistory, score_in_order
from .graphwise import graphwise
from .memory import NEVER, PairMemory


def oracle(pack: Pack, split: str, progress: Progress) -> np.ndarray:
    return pack.manifest.task_record.oracle(pack, split, progress)


@graphwise
def links(graph: Graph, queries: pd.DataFrame) -> np.ndarray:
    ends = (queries["src"].to_numpy(), queries["dst"].to_numpy())
    return _probability(graph.table("coordinates"), graph.table("latent"), graph.params, *ends)


@graphwise
def nodes(graph: Graph, queries: pd.DataFrame) -> np.ndarray:
    theta = graph.table("coordinates")["theta"].to_numpy()[queries["node"]]
    return pick_labels(theta, graph.table("latent")["centroids"][0], graph.params["alpha"], None)


def stream(pack: Pack, split: str, progress: Progress) -> np.ndarray:
    truth = (pack.table("coordinates"), pack.table("latent"), pack.graph_table.iloc[0].to_dict())
    history, persistence = EventHistory.of(pack, split), truth[2]["persistence"]
    memory = PairMemory(history)

    def score(step: np.ndarray, src: np.ndarray, dst: np.ndarray, time: np.ndarray) -> np.ndarray:
        latest = memory.last_seen(step, src, dst)
        just_linked = (latest != NEVER) & (history.time[latest] == time - 1)
        return persistence * just_linked + (1 - persistence) * _probability(*truth, src, dst)

    return score_in_order(pack, split, score, progress)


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
