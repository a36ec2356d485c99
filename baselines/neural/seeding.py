"""Repeatable training that leaves the caller's random state alone."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


@contextmanager
def seeded(device: torch.device, *key: int) -> Iterator[np.random.Generator]:
    """Seed torch from `key`, and yield a NumPy generator that follows from it too."""
    rng = np.random.default_rng(key)
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(int(rng.integers(2**63)))
        yield rng
