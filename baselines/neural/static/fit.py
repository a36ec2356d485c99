"""Training one network on one graph."""

import numpy as np
import torch
from torch import Tensor

from ....evaluation.backend import torch_device
from ....packs.graph import Graph
from ....packs.progress import Progress, silent
from ...training import Training
from ..seeding import seeded
from ..selection import EarlyStopping
from .layers import Inputs
from .network import Network
from .tasks import LinkTask, NodeTask

EPOCHS = 5000
PATIENCE = 100
LEARNING_RATE = 0.01


class Trainer:
    def __init__(
        self, model: str, graph: Graph, split: str, device: torch.device, config: str = "default"
    ) -> None:
        self.inputs = Inputs.of(graph, device)
        self.task = (LinkTask if graph.labels is None else NodeTask)(graph, split, device)
        self.network = Network(
            model, self.inputs.features.shape[1], graph.num_classes, config == "paper"
        ).to(device)
        self._optimiser = torch.optim.Adam(
            self.network.parameters(),
            LEARNING_RATE,
            weight_decay=self.network.weight_decay,
            fused=True,
        )

    def epoch(self, rng: np.random.Generator) -> tuple[float, Tensor]:
        """Take one step. Returns the validation quality, and the output that has it."""
        self.network.train()
        self._optimiser.zero_grad()
        self.task.loss(self.network, self.network(self.inputs), rng).backward()
        self._optimiser.step()
        self.network.eval()
        with torch.no_grad():
            output = self.network(self.inputs)
            return self.task.quality(self.network, output), output


def fit_graph(
    model: str,
    graph: Graph,
    split: str,
    seed: int,
    training: Training,
    progress: Progress = silent,
) -> np.ndarray:
    """The predictions of the epoch that was best on validation."""
    device = torch_device(training.device)
    stopping = EarlyStopping(training.epochs or EPOCHS, PATIENCE)
    with seeded(device, seed, graph.index) as rng:
        trainer = Trainer(model, graph, split, device, training.config)
        while not stopping.done:
            quality, output = trainer.epoch(rng)
            if stopping.record(quality):
                best, best_curvature = output, trainer.network.log_c.detach().clone()
            progress(f"Training {model}, epochs", stopping.epoch, stopping.last_epoch)
    stopping.require_best(model)
    with torch.no_grad():
        trainer.network.log_c.copy_(best_curvature)  # all that the decoder adds to the output
        return trainer.task.predict(trainer.network, best)
