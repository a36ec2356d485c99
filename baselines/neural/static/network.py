"""Two layers of one kind, and the decoder for links."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from . import poincare
from .layers import Attention, Dense, Hyperbolic, Inputs, Layer
from .pairs import squared_gaps

WIDTH = 16
HEADS = 4
_FERMI_RADIUS = 2


class Network(nn.Module):
    """Embeddings for the link task; given `classes`, logits for the node task.

    `as_published` keeps two habits of the authors' code that their recipe does not mention: torch's
    small initial weights and a ReLU on the embeddings. They cost MLP, GCN and GAT on links.
    """

    def __init__(
        self, model: str, features: int, classes: int = 0, as_published: bool = False
    ) -> None:
        super().__init__()
        self.model, self.classes, self.as_published = model, classes, as_published
        self.uses_links, self.hyperbolic = model not in ("mlp", "hnn"), model in ("hnn", "hgcn")
        self.weight_decay = 0.0005 if self.uses_links else 0.001
        self.activation = functional.relu if self.uses_links else nn.Identity()
        self.log_c = nn.Parameter(torch.zeros(()))
        self.first = self._layer(features, WIDTH, HEADS)
        if not classes:
            self.second = self._layer(WIDTH, WIDTH, HEADS)
        elif self.hyperbolic:
            self.second = Dense(WIDTH, classes)
        else:
            self.second = self._layer(WIDTH, classes, heads=1)
        for layer in (self.first, self.second):
            if isinstance(layer, Dense) and not as_published:
                layer.initialise_widely()

    def forward(self, inputs: Inputs) -> Tensor:
        output = self.second(self.activation(self.first(inputs.features, inputs)), inputs)
        if self.classes:
            return output
        if self.as_published:
            output = self.activation(output)
        if self.hyperbolic:
            return poincare.exp0(output, self.log_c.exp())
        return output / output.norm(dim=1, keepdim=True).clamp(min=1)

    def link_logits(self, points: Tensor, pairs: Tensor) -> Tensor:
        """The log-odds of 1 / (1 + exp(d² - 2))."""
        if self.hyperbolic:
            return _FERMI_RADIUS - poincare.squared_distances(points, pairs, self.log_c.exp())
        return _FERMI_RADIUS - squared_gaps(points, pairs)

    def _layer(self, inner: int, outer: int, heads: int) -> Layer:
        if self.hyperbolic:
            return Hyperbolic(inner, outer, self.log_c, self.uses_links)
        if self.model == "gat":
            return Attention(inner, outer, heads)
        return Dense(inner, outer, bias=self.uses_links, aggregate=self.uses_links)
