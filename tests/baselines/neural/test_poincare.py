import numpy as np
import pytest
import torch

from linkboard.baselines.neural.static import poincare

CASES = [(seed, c) for seed, c in enumerate([0.05, 0.5, 1.0, 3.0, 20.0])]


def tangents(seed, c, longest=2.5):
    rng = np.random.default_rng(seed)
    directions = rng.normal(size=(200, 16))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    lengths = np.exp(rng.uniform(-9, np.log(longest), (200, 1))) / np.sqrt(c)
    pairs = torch.from_numpy(rng.integers(200, size=(2, 500)))
    return torch.from_numpy(directions * lengths), torch.tensor(c).double(), pairs


@pytest.mark.parametrize(("seed", "c"), CASES)
def test_exp_and_log_invert_each_other(seed, c):
    v, c, _ = tangents(seed, c)
    points = poincare.exp0(v, c)
    torch.testing.assert_close(poincare.log0(points, c), v)
    torch.testing.assert_close(poincare.exp0(poincare.log0(points, c), c), points)


@pytest.mark.parametrize(("seed", "c"), CASES)
def test_distance_is_symmetric_and_equals_its_definition_by_mobius_addition(seed, c):
    v, c, pairs = tangents(seed, c)
    points = poincare.exp0(v, c)
    squared = poincare.squared_distances(points, pairs, c)
    torch.testing.assert_close(squared, poincare.squared_distances(points, pairs.flip(0), c))
    gaps = torch.cat([poincare.mobius_add(-points[[a]], points[b], c) for a, b in pairs.T.tolist()])
    defined = 2 / c.sqrt() * (c.sqrt() * gaps.norm(dim=1)).atanh()
    torch.testing.assert_close(squared, defined.square(), rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(("seed", "c"), CASES)
def test_a_point_is_twice_its_tangent_from_the_origin(seed, c):
    v, c, _ = tangents(seed, c)
    points = poincare.exp0(torch.cat([torch.zeros(1, 16), v]), c)
    pairs = torch.stack([torch.zeros(200, dtype=torch.long), torch.arange(1, 201)])
    distances = poincare.squared_distances(points, pairs, c).sqrt()
    torch.testing.assert_close(distances, 2 * v.norm(dim=1))


@pytest.mark.parametrize("length", [0, 1e-20, 1e-6, 3.1, 50, 1e12])
@pytest.mark.parametrize("curvature", [0.01, 1.0, 100.0])
def test_gradients_are_finite_from_the_origin_to_the_boundary(length, curvature):
    v = (length * torch.cat([torch.eye(4), -torch.eye(4)])).requires_grad_()
    bias = torch.full((4,), float(length), requires_grad=True)
    c = torch.tensor(curvature, requires_grad=True)
    moved = poincare.mobius_add(poincare.exp0(v, c), poincare.exp0(bias, c), c)
    points = poincare.exp0(poincare.log0(moved, c), c)
    every_pair = torch.cartesian_prod(torch.arange(8), torch.arange(8)).T.contiguous()
    squared = poincare.squared_distances(points, every_pair, c)
    squared.sum().backward()
    assert (c * points.square().sum(1) < 1).all()
    assert all(tensor.isfinite().all() for tensor in (squared, v.grad, bias.grad, c.grad))
