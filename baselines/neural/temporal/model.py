"""What the five models have in common: their inputs, the decoder, and how they are driven."""

import numpy as np
import torch
from torch import Tensor, nn

from .clock import Clock
from .config import Config
from .index import Contacts, NeighbourIndex
from .timeline import Timeline


class TemporalModel(nn.Module):
    """Scoring reads the events that `observe` has reached, and changes nothing."""

    edge_features: Tensor
    node_features: Tensor

    def __init__(self, timeline: Timeline, config: Config) -> None:
        super().__init__()
        self.timeline, self.config, self.known = timeline, config, 0
        self.index, self.clock = (
            NeighbourIndex(timeline),
            Clock(timeline.in_training or timeline, config),
        )
        self._readings = {False: (timeline, self.index)}
        if timeline.in_training:
            self._readings[True] = timeline.in_training, NeighbourIndex(timeline.in_training)
        for name in ("edge_features", "node_features"):
            self.register_buffer(name, torch.from_numpy(getattr(timeline, name)), persistent=False)
        width, features = config.width, timeline.node_features.shape[1]
        self.contact_width = config.time_width + timeline.edge_features.shape[1] + 1
        self.node_input = nn.Linear(features, width) if features else None
        self.decoder = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, src: np.ndarray, dst: np.ndarray, time: np.ndarray) -> Tensor:
        """The log-odds of each query. Nothing here can tell a positive from a negative."""
        first, second = self.embed_pairs(src, dst, time)
        logits = self.decoder(torch.cat([first, second], dim=1))
        if self.timeline.symmetric:
            logits = (logits + self.decoder(torch.cat([second, first], dim=1))) / 2
        return logits[:, 0]

    def reset(self) -> None:
        """Go back to the start of the events that may be read now, in training or after it."""
        self.known = 0
        timeline, index = self._readings.get(self.training, self._readings[False])
        if timeline is not self.timeline:
            self.timeline, self.index = timeline, index
            self.edge_features = self.tensor(timeline.edge_features)

    def observe(self, stop: int) -> None:
        """Let the events up to `stop` have happened."""
        self.known = stop

    def embed_pairs(self, src: np.ndarray, dst: np.ndarray, time: np.ndarray) -> tuple[Tensor, ...]:
        nodes, times, rows = distinct_moments(np.concatenate([src, dst]), np.tile(time, 2))
        return self.rows(self.embed(nodes, times), rows).chunk(2)

    def embed(self, nodes: np.ndarray, times: np.ndarray) -> Tensor:
        raise NotImplementedError

    def identity(self, nodes: np.ndarray) -> Tensor:
        """The nodes' features at the model's width; zeros where the pack has none."""
        if self.node_input is None:
            return self.node_features.new_zeros(*nodes.shape, self.config.width)
        distinct, rows = np.unique(nodes, return_inverse=True)
        return self.rows(self.node_input(self.rows(self.node_features, distinct)), rows)

    def describe(self, events: np.ndarray, sent: np.ndarray, elapsed: np.ndarray) -> Tensor:
        """Each contact's age, its event's features, and its direction."""
        direction = self.tensor(sent)[..., None].float()
        return torch.cat(
            [self.clock(elapsed), self.rows(self.edge_features, events), direction], -1
        )

    def seen_at(self, contacts: Contacts, times: np.ndarray) -> tuple[Tensor, Tensor]:
        """The last two arguments of `TemporalAttention`."""
        elapsed = (times[:, None] - self.timeline.time[contacts.event]) * contacts.real
        return self.describe(contacts.event, contacts.sent, elapsed), self.tensor(contacts.real)

    def rows(self, matrix: Tensor, index: np.ndarray) -> Tensor:
        chosen = matrix.index_select(0, self.tensor(index.ravel()))
        return chosen.view(*index.shape, matrix.shape[1])

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.edge_features.device)


def distinct_moments(nodes: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each (node, time) once, to be embedded once; and where each given one is among them."""
    moments, rank = np.unique(times, return_inverse=True)
    keys, rows = np.unique(nodes * len(moments) + rank, return_inverse=True)
    return keys // len(moments), moments[keys % len(moments)], rows
