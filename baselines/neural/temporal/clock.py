"""The one encoding of elapsed time: cosines with learned frequencies (Xu et al. 2020)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn.models.tgn import TimeEncoder

from .config import Config
from .timeline import Timeline


class Clock(nn.Module):
    def __init__(self, timeline: Timeline, config: Config) -> None:
        super().__init__()
        self._logarithmic, self._tick, self._span = config.log_time, timeline.tick, timeline.span
        self.encoder = TimeEncoder(width := config.time_width)
        # Logarithmic ages run from 0 to 1 over the training period; raw ones are in any unit.
        frequencies = (
            torch.linspace(1, 12, width) if config.log_time else torch.logspace(0, -9, width)
        )
        self.encoder.lin.weight.data = frequencies[:, None].clone()
        nn.init.zeros_(self.encoder.lin.bias)

    def forward(self, elapsed: np.ndarray) -> Tensor:
        if self._logarithmic:
            elapsed = np.log1p(elapsed / self._tick) / np.log1p(self._span / self._tick)
        # Times are subtracted before this: float32 cannot tell Unix seconds apart.
        values = torch.from_numpy(elapsed.astype(np.float32)).to(self.encoder.lin.weight.device)
        return self.encoder(values).view(*elapsed.shape, -1)
