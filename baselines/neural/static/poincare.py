"""The Poincaré ball of curvature -c (Ganea et al. 2018). Points and tangent vectors are rows."""

import math

import torch
from torch import Tensor

from .pairs import squared_gaps

RIM = 1 - 4e-3
"""Points stay within this share of the radius; nearer the boundary, float32 cannot place them."""
_LONGEST_TANGENT = math.atanh(RIM)
_TINY = 1e-12


def exp0(tangent: Tensor, c: Tensor) -> Tensor:
    length = _length(tangent, c)
    return tangent * (length.clamp(max=_LONGEST_TANGENT).tanh() / length)


def log0(point: Tensor, c: Tensor) -> Tensor:
    length = _length(point, c)
    return point * (length.clamp(max=RIM).atanh() / length)


def mobius_add(points: Tensor, offset: Tensor, c: Tensor) -> Tensor:
    """x ⊕ y for each row x and the one point y."""
    xx, yy = c * _squared(points), c * _squared(offset)
    shared = 1 + 2 * c * (points @ offset)[:, None]
    below = (shared + xx * yy).clamp(min=_TINY)
    return torch.addcmul(points * ((shared + yy) / below), (1 - xx) / below, offset)


def squared_distances(points: Tensor, pairs: Tensor, c: Tensor) -> Tensor:
    """For each pair (u, v), by sinh²(√c·d / 2) = c|u - v|² / (1 - c|u|²)(1 - c|v|²)."""
    stretch = c.sqrt() / (1 - c * _squared(points)[:, 0])
    ends = stretch.index_select(0, pairs[0]) * stretch.index_select(0, pairs[1])
    sinh_squared = (squared_gaps(points, pairs) * ends).clamp(min=_TINY)
    # cosh(√c·d) = 1 + 2 sinh², and its inverse in a form that is exact near zero
    root = (sinh_squared * (1 + sinh_squared)).sqrt()
    return (2 * (sinh_squared + root)).log1p().square() / c


def _squared(rows: Tensor) -> Tensor:
    return torch.linalg.vecdot(rows, rows)[..., None]


def _length(rows: Tensor, c: Tensor) -> Tensor:
    """√c·|x|, kept above zero, where its gradient is infinite."""
    return (c * _squared(rows)).clamp(min=_TINY).sqrt()
