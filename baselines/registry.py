"""Every baseline, what it suits, and how to run it."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from ..errors import InputError, refuse_unknown
from ..packs.extras import require_extra
from ..packs.manifest import Manifest
from ..packs.pack import Pack
from ..packs.progress import Progress, silent
from ..packs.tasks import TASKS
from .training import Training

ORACLE = "oracle"


@dataclass(frozen=True)
class Baseline:
    name: str
    description: str
    entry_point: str | None = None
    """A heuristic's `module:function`, imported on use. It takes (pack, split, progress)."""
    needs_features: bool = False

    @property
    def neural(self) -> bool:
        return self.entry_point is None

    def obstacle(self, manifest: Manifest) -> str | None:
        """Why this baseline cannot run on a pack, if it cannot."""
        if self.name not in manifest.task_record.baselines:
            tasks = (task.name for task in TASKS.values() if self.name in task.baselines)
            return f"it is for {' and '.join(tasks)} packs, and this is a {manifest.task} pack"
        if self.needs_features and not manifest.files_under("public/features"):
            return "it needs node features, and the pack has none"
        if self.name == ORACLE and manifest.provenance.kind != "hypnf":
            return "only a generated pack knows its true probabilities"
        return None


_ALL = (
    Baseline("edgebank", "1 if the pair has ever occurred.", "memory:edgebank"),
    Baseline(
        "edgebank-tw",
        "1 if the pair is among the latest 15% of events.",
        "memory:edgebank_tw",
    ),
    Baseline("recency", "Higher the more recently the pair occurred.", "memory:recency"),
    Baseline("poptrack", "The destination's decaying popularity.", "poptrack:poptrack"),
    Baseline("degree", "The product of the two training degrees.", "links:degree"),
    Baseline("common-neighbours", "Shared neighbours.", "links:common_neighbours"),
    Baseline("adamic-adar", "Shared neighbours, by 1 / log degree.", "links:adamic_adar"),
    Baseline(
        "feature-cosine",
        "The cosine of the two feature vectors.",
        "links:feature_cosine",
        needs_features=True,
    ),
    Baseline("majority", "The commonest training class.", "nodes:majority"),
    Baseline("label-propagation", "Labels spread along links.", "nodes:label_propagation"),
    Baseline(ORACLE, "The generator's true probabilities.", "oracle:oracle"),
    Baseline("mlp", "Two linear layers on the features.", needs_features=True),
    Baseline("hnn", "A hyperbolic network on the features.", needs_features=True),
    Baseline("gcn", "A graph convolutional network."),
    Baseline("hgcn", "A hyperbolic graph convolutional network."),
    Baseline("gat", "A graph attention network."),
    Baseline("jodie", "Recurrent memory, projected forward in time."),
    Baseline("dyrep", "Recurrent memory, with messages built by attention."),
    Baseline("tgn", "Gated memory, read through attention."),
    Baseline("tgat", "Two layers of temporal attention."),
    Baseline("cawn", "Causal anonymous walks."),
)
BASELINES = {baseline.name: baseline for baseline in _ALL}


def suited_to(manifest: Manifest, neural: bool = False) -> list[Baseline]:
    """The heuristics that can run on a pack or, with `neural`, the models that train."""
    return [b for b in _ALL if b.neural == neural and not b.obstacle(manifest)]


def find_baseline(name: str, manifest: Manifest) -> Baseline:
    suitable = [other.name for other in _ALL if not other.obstacle(manifest)]
    if name.lower() not in BASELINES:
        refuse_unknown([name.lower()], suitable, "baseline")
    baseline = BASELINES[name.lower()]
    if obstacle := baseline.obstacle(manifest):
        choices = ", ".join(suitable)
        raise InputError(
            f"{baseline.name} cannot run on {manifest.ref}: {obstacle}. Choose from {choices}."
        )
    return baseline


def run_baseline(
    name: str,
    pack: Pack,
    split: str = "test",
    progress: Progress = silent,
    training: Training = Training(),  # noqa: B008 - frozen
) -> np.ndarray:
    """Predictions in query order, with a column for each run if there are several."""
    baseline = find_baseline(name, pack.manifest)
    pack.manifest.split(split)
    if baseline.entry_point is None:
        runs = train_baseline(baseline.name, pack, split, training, progress)
        return runs[:, 0] if training.runs == 1 else runs
    if training.runs > 1:
        raise InputError(
            f"{baseline.name} does not train, so every run is alike. Leave out --runs."
        )
    module, function = baseline.entry_point.split(":")
    predict = getattr(import_module(f".{module}", __package__), function)
    return predict(pack if baseline.name == ORACLE else pack.public_view(), split, progress)


def train_baseline(
    name: str,
    pack: Pack,
    split: str,
    training: Training,
    progress: Progress = silent,
    graphs: Sequence[int] | None = None,
) -> np.ndarray:
    """Predictions of shape (queries, runs), for some of a static pack's `graphs` if given."""
    require_extra("models", f"The baseline {name}")
    if pack.manifest.task_record.streams:
        from .neural.temporal.fit import predict_stream

        return predict_stream(name, pack.public_view(), split, training, progress)
    from .neural.static.run import predict_graphs

    graphs = graphs or range(pack.manifest.graphs)
    return predict_graphs(name, pack.public_view(), split, training, progress, graphs)
