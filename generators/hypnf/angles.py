"""Where nodes and features lie on the circle, and how nodes drift along it."""

import numpy as np

from .parameters import Parameters
from .sampler import TWO_PI


def community_centres(communities: int) -> np.ndarray:
    return np.arange(communities) * TWO_PI / communities


def draw_angles(
    count: int, params: Parameters, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None]:
    """Angles, and with communities the one that each was drawn from."""
    if not params.communities:
        return rng.random(count) * TWO_PI, None
    community = rng.integers(params.communities, size=count)
    centres = community_centres(params.communities)[community]
    return rng.vonmises(centres, _concentration(params)) % TWO_PI, community


def drift_angles(
    theta: np.ndarray, community: np.ndarray | None, params: Parameters, rng: np.random.Generator
) -> np.ndarray:
    """A row of angles for each snapshot, starting at `theta`."""
    assert params.drift is not None
    paths = np.tile(theta, (params.snapshots, 1))
    for snapshot in range(1, params.snapshots if params.drift else 1):
        steps = rng.normal(0, params.drift * TWO_PI / params.nodes, len(theta))
        if community is None:
            paths[snapshot] = (paths[snapshot - 1] + steps) % TWO_PI
        else:
            centres = community_centres(params.communities)[community]
            offsets = (paths[snapshot - 1] - centres + np.pi) % TWO_PI - np.pi
            moved = _step_within(offsets, steps, _concentration(params), rng)
            paths[snapshot] = (centres + moved) % TWO_PI
    return paths


def _step_within(
    offsets: np.ndarray, steps: np.ndarray, concentration: float, rng: np.random.Generator
) -> np.ndarray:
    """Move offsets from a community's centre, so that they still follow its von Mises law.

    Free steps would dissolve the communities and thin the links. So this is a slice sampler: draw
    a height under the density, and reflect the step where the density falls to that height.
    """
    level = np.cos(offsets) - rng.standard_exponential(len(offsets)) / concentration
    reach = np.arccos(np.clip(level, -1, np.nextafter(1, 0)))
    return reach - np.abs((offsets + steps + reach) % (4 * reach) - 2 * reach)


def _concentration(params: Parameters) -> float:
    """1 / σ², where σ is `community_spread` times the angle between neighbouring centres."""
    return (params.community_spread * TWO_PI / params.communities) ** -2
