import numpy as np
import pytest

from tests.generators.making import random_events

from .reading import UNIX


@pytest.fixture
def write(tmp_path):
    def written(content, name="edges.txt"):
        (path := tmp_path / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return path

    return written


@pytest.fixture
def events():
    """A short stream in Unix time, with a weight for each event."""
    frame = random_events(0, events=300, nodes=40)
    weight = np.random.default_rng(0).choice([-10, -1, 2, 5], len(frame))
    return frame.assign(time=UNIX + 3600 * frame["time"], weight=weight)
