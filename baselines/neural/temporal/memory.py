"""Models that keep a recurrent memory for each node: JODIE, DyRep and TGN."""

import numpy as np
import torch
from torch import Tensor, nn

from ....generators.sampling import NONE
from .attention import TemporalAttention
from .config import Config
from .model import TemporalModel
from .timeline import Timeline


class MemoryModel(TemporalModel):
    """As in Rossi et al. (2020), a node's latest event waits as a message and is applied each time
    its memory is read. That is how the updater gets a gradient without seeing what it predicts.

    PyTorch Geometric's `TGNMemory` is not used: it needs whole-number times, and keeps messages in
    a Python loop over nodes.
    """

    def __init__(self, timeline: Timeline, config: Config, cell: type[nn.RNNCellBase]) -> None:
        super().__init__(timeline, config)
        self.cell = cell(config.width + self.contact_width, config.width)  # type: ignore[call-arg]

    def reset(self) -> None:
        super().reset()
        nodes = self.timeline.num_nodes
        self.memory = self.edge_features.new_zeros(nodes, self.config.width)
        self.partner_memory = torch.zeros_like(self.memory)
        self.waiting = np.full(nodes, NONE)
        self.previous = np.zeros(nodes, np.int64)

    @torch.no_grad()
    def observe(self, stop: int) -> None:
        events = slice(self.known, stop)
        latest_first = np.column_stack([self.timeline.src[events], self.timeline.dst[events]])
        latest_first = latest_first.ravel()[::-1]
        nodes, place = np.unique(latest_first, return_index=True)
        recalled, at = self.recall(nodes), self.tensor(nodes)
        self.memory[at] = recalled
        self.partner_memory[at] = self.rows(self.memory, latest_first[place ^ 1])
        latest = stop - 1 - place // 2
        self.previous[nodes] = np.where(self.waiting[nodes] == NONE, latest, self.waiting[nodes])
        self.waiting[nodes] = latest
        super().observe(stop)

    def recall(self, nodes: np.ndarray) -> Tensor:
        """The nodes' memories with their waiting messages applied."""
        distinct, rows = np.unique(nodes, return_inverse=True)
        waits = self.waiting[distinct] != NONE
        events, timeline = self.waiting[distinct] * waits, self.timeline
        sent = timeline.src[events] == distinct
        partners = np.where(sent, timeline.dst[events], timeline.src[events])
        elapsed = timeline.time[events] - timeline.time[self.previous[distinct]]
        described = self.describe(events, sent & (not timeline.symmetric), elapsed)
        message = torch.cat([self.message(distinct, partners, events), described], dim=1)
        updated = self.cell(message, self.rows(self.memory, distinct))
        return self.rows(updated * self.tensor(waits)[:, None], rows)

    def message(self, nodes: np.ndarray, partners: np.ndarray, events: np.ndarray) -> Tensor:
        """What each node learns of the partner in its waiting event."""
        return self.rows(self.partner_memory, nodes) + self.identity(partners)

    def embed(self, nodes: np.ndarray, times: np.ndarray) -> Tensor:
        return self.recall(nodes) + self.identity(nodes)


class Jodie(MemoryModel):
    """Kumar et al. (2019): memories update each other, and are projected forward in time."""

    def __init__(self, timeline: Timeline, config: Config) -> None:
        super().__init__(timeline, config, nn.RNNCell)
        self.drift = nn.Linear(1, config.width)

    def embed(self, nodes: np.ndarray, times: np.ndarray) -> Tensor:
        idle = times - self.timeline.time[np.maximum(self.waiting[nodes], 0)]
        return super().embed(nodes, times) * (1 + self.drift(self.clock.age(idle)[:, None]))


class DyRep(MemoryModel):
    """Trivedi et al. (2019): a message is built by attention over the partner's neighbourhood."""

    def __init__(self, timeline: Timeline, config: Config) -> None:
        super().__init__(timeline, config, nn.RNNCell)
        self.attention = TemporalAttention(config.width, self.contact_width)

    def message(self, nodes: np.ndarray, partners: np.ndarray, events: np.ndarray) -> Tensor:
        contacts = self.index.latest(partners, events, self.config.neighbours)
        return self.attention(
            super().message(nodes, partners, events),
            self.rows(self.memory, contacts.node) + self.identity(contacts.node),
            *self.seen_at(contacts, self.timeline.time[events]),
        )


class Tgn(MemoryModel):
    """Rossi et al. (2020): a gated memory, read through attention over the latest neighbours."""

    def __init__(self, timeline: Timeline, config: Config) -> None:
        super().__init__(timeline, config, nn.GRUCell)
        self.attention = TemporalAttention(config.width, self.contact_width)

    def embed(self, nodes: np.ndarray, times: np.ndarray) -> Tensor:
        contacts = self.index.latest(nodes, np.full(len(nodes), self.known), self.config.neighbours)
        states = super().embed(np.column_stack([nodes, contacts.node]), times)
        return self.attention(states[:, 0], states[:, 1:], *self.seen_at(contacts, times))
