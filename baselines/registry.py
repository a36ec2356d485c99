"""Every baseline, what it suits, and how to run it."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np

from ..packs.errors import InputError, refuse_unknown
from ..packs.manifest import Manifest, Task
from ..packs.pack import Pack
from ..packs.progress import Progress, silent

ORACLE = "oracle"


@dataclass(frozen=True)
class Baseline:
    name: str
    tasks: tuple[Task, ...]
    description: str
    entry_point: str
    """`module:function`, imported on use. It takes (pack, split, progress) and gives an array."""
    needs_features: bool = False

    def obstacle(self, manifest: Manifest) -> str | None:
        """Why this baseline cannot run on a pack, if it cannot."""
        if manifest.task not in self.tasks:
            return f"it is for {' and '.join(self.tasks)} packs, and this is a {manifest.task} pack"
        if self.needs_features and not manifest.files_under("public/features"):
            return "it needs node features, and the pack has none"
        if self.name == ORACLE and manifest.provenance.kind != "hypnf":
            return "only a generated pack knows its true probabilities"
        return None


BASELINES = {
    baseline.name: baseline
    for baseline in (
        Baseline("edgebank", ("temporal",), "1 if the pair has ever occurred.", "memory:edgebank"),
        Baseline(
            "edgebank-tw",
            ("temporal",),
            "1 if the pair is among the latest 15% of events.",
            "memory:edgebank_tw",
        ),
        Baseline(
            "recency",
            ("temporal",),
            "Higher the more recently the pair last occurred.",
            "memory:recency",
        ),
        Baseline(
            "poptrack",
            ("temporal",),
            "The decaying popularity of the destination.",
            "poptrack:poptrack",
        ),
        Baseline("degree", ("link",), "The product of the two training degrees.", "links:degree"),
        Baseline(
            "common-neighbours",
            ("link",),
            "The number of shared neighbours.",
            "links:common_neighbours",
        ),
        Baseline(
            "adamic-adar",
            ("link",),
            "Shared neighbours, each weighted by 1 / log degree.",
            "links:adamic_adar",
        ),
        Baseline(
            "feature-cosine",
            ("link",),
            "The cosine of the two feature vectors.",
            "links:feature_cosine",
            needs_features=True,
        ),
        Baseline("majority", ("node",), "The commonest training class.", "nodes:majority"),
        Baseline(
            "label-propagation",
            ("node",),
            "Training labels spread along the links.",
            "nodes:label_propagation",
        ),
        Baseline(
            ORACLE,
            ("link", "node", "temporal"),
            "The generator's true probabilities.",
            "oracle:oracle",
        ),
    )
}


def suited_to(manifest: Manifest) -> list[Baseline]:
    return [baseline for baseline in BASELINES.values() if not baseline.obstacle(manifest)]


def find_baseline(name: str, manifest: Manifest) -> Baseline:
    refuse_unknown([name.lower()], BASELINES, "baseline")
    baseline = BASELINES[name.lower()]
    if obstacle := baseline.obstacle(manifest):
        choices = ", ".join(other.name for other in suited_to(manifest))
        raise InputError(
            f"{baseline.name} cannot run on {manifest.ref}: {obstacle}. Choose from {choices}."
        )
    return baseline


def run_baseline(
    name: str, pack: Pack, split: str = "test", progress: Progress = silent
) -> np.ndarray:
    """The baseline's predictions, in query order."""
    baseline = find_baseline(name, pack.manifest)
    pack.manifest.split(split)
    module, function = baseline.entry_point.split(":")
    predict = getattr(import_module(f".{module}", __package__), function)
    return predict(pack if baseline.name == ORACLE else pack.public_view(), split, progress)
