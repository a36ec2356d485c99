"""Turning a model of one graph into a baseline for a whole pack."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ..packs.graph import Graph
from ..packs.pack import Pack
from ..packs.parallel import ordered_map
from ..packs.progress import Progress, tracked


def graphwise(
    predict: Callable[[Graph, pd.DataFrame], np.ndarray],
) -> Callable[[Pack, str, Progress], np.ndarray]:
    def run(pack: Pack, split: str, progress: Progress) -> np.ndarray:
        results = ordered_map(lambda graph: predict(graph, graph.queries(split)), pack.graphs())
        return np.concatenate(list(tracked(results, "Predicting", pack.manifest.graphs, progress)))

    return run
