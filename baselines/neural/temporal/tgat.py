"""TGAT (Xu et al. 2020): two layers of attention over earlier contacts, and no memory."""

import numpy as np
from torch import Tensor, nn

from .attention import TemporalAttention
from .config import Config
from .model import TemporalModel, distinct_moments
from .timeline import Timeline


class Tgat(TemporalModel):
    def __init__(self, timeline: Timeline, config: Config, layers: int = 2) -> None:
        super().__init__(timeline, config)
        self.layers = nn.ModuleList(
            TemporalAttention(config.width, self.contact_width) for _ in range(layers)
        )

    def embed(self, nodes: np.ndarray, times: np.ndarray) -> Tensor:
        return self._embed(nodes, times, np.full(len(nodes), self.known), len(self.layers))

    def _embed(
        self, nodes: np.ndarray, times: np.ndarray, before: np.ndarray, depth: int
    ) -> Tensor:
        if not depth:
            return self.identity(nodes)
        contacts = self.index.latest(nodes, before, self.config.neighbours)
        if depth == 1:
            others = self.identity(contacts.node)
        else:  # a neighbour counts as it was at the time of the contact
            history = self.index.earlier[contacts.event].ravel()
            neighbours, history, rows = distinct_moments(contacts.node.ravel(), history)
            embedded = self._embed(neighbours, self.timeline.time[history], history, depth - 1)
            others = self.rows(embedded, rows.reshape(contacts.node.shape))
        own = self._embed(nodes, times, before, depth - 1)
        return self.layers[depth - 1](own, others, *self.seen_at(contacts, times))
