"""Exact sampling of Equations 1 and 5, in time near nodes + links.

Nodes are put in bands of similar hidden degree and sorted by angle. Seen from one node, the chance
of a link into a band is at most that of the band's largest hidden degree, and only falls as the
angle grows. So a walk can skip ahead geometrically under that bound and accept each node it lands
on with the ratio of true to bounding probability. No tail is cut.

Bounds come from a table of p over χ. The table also brackets the true probability, so the power in
Equation 1 is computed only for the few draws that fall inside the bracket.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np
from scipy import special

from ...evaluation.compiled import kernel

TWO_PI = 2 * math.pi
_BAND_WIDTH = 0.5  # in log κ; narrower bands reject less, but start more walks

# A positive float's leading bits rise with its value: they index 32 slots in each octave of χ.
_SLOT_SHIFT = 52 - 5
_FIRST_SLOT = int(np.float64(2.0**-24).view(np.int64)) >> _SLOT_SHIFT
_SLOTS = 64 * 32

_SMALLER_FIRST, _WALKER_FIRST, _BAND_FIRST = range(3)


class _Band(NamedTuple):
    ids: np.ndarray
    theta: np.ndarray
    inverse_kappa: np.ndarray


def sample_network(
    theta: np.ndarray, kappa: np.ndarray, beta: float, mu: float, rng: np.random.Generator
) -> np.ndarray:
    """The links as sorted pair keys with src < dst. R is len(theta) / 2π."""
    pairs = combinations_with_replacement(_bands(theta, kappa), 2)
    return _sample(pairs, len(theta), float(beta), mu, rng, bipartite=False)


def sample_bipartite(
    nodes: tuple[np.ndarray, np.ndarray],
    features: tuple[np.ndarray, np.ndarray],
    beta: float,
    mu: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Sorted (node, feature) keys. Each side is (θ, κ), and R counts the nodes."""
    pairs = product(_bands(*nodes), _bands(*features))
    return _sample(pairs, len(nodes[0]), float(beta), mu, rng, bipartite=True)


def _bands(theta: np.ndarray, kappa: np.ndarray) -> list[_Band]:
    band = (np.log(kappa / kappa.min()) / _BAND_WIDTH).astype(np.int16)
    members = np.split(np.argsort(band, kind="stable"), np.cumsum(np.bincount(band))[:-1])
    by_angle = (ids[np.argsort(theta[ids])] for ids in members if len(ids))
    return [_Band(ids, theta[ids], 1 / kappa[ids]) for ids in by_angle]


@lru_cache(maxsize=16)
def _bounds(beta: float) -> tuple[np.ndarray, np.ndarray]:
    """The largest p in each slot, and the mean number of nodes that a walk skips under it."""
    chi = ((np.arange(_SLOTS + 1) + _FIRST_SLOT) << _SLOT_SHIFT).view(np.float64)
    ceiling = special.expit(-beta * np.log(chi))
    ceiling[0], ceiling[-1] = 1, 0  # the outer slots take all χ beyond the table
    with np.errstate(divide="ignore", over="ignore"):
        return ceiling, np.abs(1 / np.log1p(-ceiling))


def _sample(
    pairs: Iterable[tuple[_Band, _Band]],
    nodes: int,
    beta: float,
    mu: float,
    rng: np.random.Generator,
    bipartite: bool,
) -> np.ndarray:
    model = (beta, nodes / TWO_PI / mu, *_bounds(beta))
    keys = np.empty(16 * nodes, np.int64)
    count = 0
    for left, right in pairs:
        # Each walk has a fixed cost, so the smaller band does the walking.
        flipped = len(right.ids) < len(left.ids)
        walkers, band = (right, left) if flipped else (left, right)
        order = _SMALLER_FIRST if not bipartite else _BAND_FIRST if flipped else _WALKER_FIRST
        done = 0
        while done < len(walkers.ids):
            if len(keys) - count < len(band.ids):
                keys = np.concatenate([keys[:count], np.empty(count + len(band.ids), np.int64)])
            done, count = _walk(
                *walkers, *band, left is right, order, *model, rng, keys, done, count
            )
    keys = keys[:count]
    keys.sort()
    return keys


@kernel
def _slot(chi: float) -> int:
    leading_bits = int(np.float64(chi).view(np.int64) >> _SLOT_SHIFT)
    return min(max(leading_bits - _FIRST_SLOT, 0), _SLOTS - 1)


@kernel
def _walk(
    walker_ids: np.ndarray,
    walker_theta: np.ndarray,
    walker_inverse_kappa: np.ndarray,
    ids: np.ndarray,
    theta: np.ndarray,
    inverse_kappa: np.ndarray,
    same_band: bool,
    order: int,
    beta: float,
    radius_over_mu: float,
    ceiling: np.ndarray,
    mean_skip: np.ndarray,
    rng: np.random.Generator,
    keys: np.ndarray,
    done: int,
    count: int,
) -> tuple[int, int]:
    """Add the links of walkers from `done` on, for as long as `keys` is sure to have room."""
    size = len(ids)
    most_popular = inverse_kappa.min()
    ahead = 0
    while done < len(walker_ids) and count + size <= len(keys):
        angle, stretch = walker_theta[done], radius_over_mu * walker_inverse_kappa[done]
        if same_band:
            ahead = done + 1
        while not same_band and ahead < size and theta[ahead] < angle:
            ahead += 1
        # Within a band, each pair is less than half a turn ahead of exactly one of its ends.
        for direction in range(1, -1 if same_band else -2, -2):
            position = ahead if direction == 1 else ahead - 1
            left = size - 1 if same_band else size
            bound = 0
            while True:
                skip = rng.standard_exponential() * mean_skip[bound] if bound else 0.0
                if not skip < left:
                    break
                left -= int(skip) + 1
                position += direction * int(skip)
                laps = (position >= size) - (position < 0)
                other = position - laps * size
                gap = direction * (theta[other] + laps * TWO_PI - angle)
                if gap > math.pi or (gap == math.pi and direction == -1):
                    break
                chi = gap * stretch * inverse_kappa[other]
                slot, draw = _slot(chi), rng.random() * ceiling[bound]
                if draw < ceiling[slot] and (
                    draw < ceiling[slot + 1] or draw * (1 + chi**beta) < 1
                ):
                    a, b = walker_ids[done], ids[other]
                    if order == _BAND_FIRST or (order == _SMALLER_FIRST and b < a):
                        a, b = b, a
                    keys[count] = (a << 32) | b
                    count += 1
                bound = _slot(gap * stretch * most_popular)
                position += direction
        done += 1
    return done, count
