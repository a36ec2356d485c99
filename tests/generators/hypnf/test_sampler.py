"""With coordinates fixed, link frequencies agree with Equations 1 and 5 for all pairs."""

from functools import partial

import numpy as np
import pytest
from scipy import special, stats

from linkboard.generators.hypnf import sampler
from linkboard.generators.hypnf.geometry import solve_mu
from linkboard.packs.pairs import key_pairs

NODES, FEATURES, DRAWS = 300, 120, 600
DECADES = np.arange(-8, 0.1, 0.5)


def coordinates(count, seed, clustered=False):
    rng = np.random.default_rng(seed)
    if clustered:  # one of the three communities lies across the angle 0
        theta = rng.vonmises(2 * np.pi * rng.integers(3, size=count) / 3, 100) % (2 * np.pi)
    else:
        theta = 2 * np.pi * rng.random(count)
    return theta, 2 * (1 + rng.pareto(1.5, count))


def probabilities(left, right, beta, mu):
    gap = np.pi - np.abs(np.pi - np.abs(left[0][:, None] - right[0]))
    chi = len(left[0]) / (2 * np.pi) * gap / (mu * left[1][:, None] * right[1])
    with np.errstate(divide="ignore"):
        return special.expit(-beta * np.log(chi))


def experiment(kind, beta, clustered=False):
    """Each pair's probability and how often it was linked."""
    nodes, rng, mu = coordinates(NODES, 0, clustered), np.random.default_rng(0), 0.05
    if kind == "network":
        expected = np.triu(probabilities(nodes, nodes, beta, mu), 1)
        draw = partial(sampler.sample_network, *nodes, beta, mu, rng)
    else:
        features = coordinates(FEATURES, 1, clustered)
        expected = probabilities(nodes, features, beta, mu)
        draw = partial(sampler.sample_bipartite, nodes, features, beta, mu, rng)
    counts = np.zeros_like(expected)
    for _ in range(DRAWS):
        np.add.at(counts, key_pairs(draw()), 1)
    return expected, counts


def disagreements(expected, counts):
    """Which views of the frequencies are too unlikely under the model."""
    mean, variance = DRAWS * expected, DRAWS * expected * (1 - expected)
    row, column = np.indices(expected.shape)
    nearness = np.digitize(np.log10(np.maximum(expected, 1e-300)), DECADES)
    found = []
    for name, groups in {"near to far": nearness, "by row": row, "by column": column}.items():
        excess, spread = (np.bincount(groups.ravel(), v.ravel()) for v in (counts - mean, variance))
        if (np.abs(excess) > 4.5 * np.sqrt(spread) + 2).any():
            found.append(name)
    common = variance > 5
    if stats.chi2.sf(((counts - mean)[common] ** 2 / variance[common]).sum(), common.sum()) < 1e-4:
        found.append("pair by pair")
    return found


@pytest.mark.parametrize("beta", [1.1, 3, 40])
@pytest.mark.parametrize("kind", ["network", "features"])
@pytest.mark.parametrize("milestone", [3, sampler._MILESTONE])  # 3 walks as in a huge graph
def test_frequencies_agree_with_the_equations(kind, beta, milestone, monkeypatch):
    monkeypatch.setattr(sampler, "_MILESTONE", milestone)
    expected, counts = experiment(kind, beta)
    assert disagreements(expected, counts) == []
    assert not counts[expected == 0].any()


@pytest.mark.parametrize(("kind", "beta"), [("network", 1.1), ("network", 3), ("features", 2)])
def test_frequencies_agree_in_tight_communities_too(kind, beta, monkeypatch):
    monkeypatch.setattr(sampler, "_MILESTONE", 3)
    assert disagreements(*experiment(kind, beta, clustered=True)) == []


@pytest.mark.parametrize(("beta", "least"), [(1.1, 3e-3), (3, 1e-4)])
@pytest.mark.parametrize("kind", ["network", "features"])
def test_a_cut_tail_is_noticed(kind, beta, least, monkeypatch):
    ceiling, mean_skip = sampler._bounds(beta)
    cut = np.where(ceiling < least, 0, ceiling), np.where(ceiling < least, np.inf, mean_skip)
    monkeypatch.setattr(sampler, "_bounds", lambda beta: cut)
    assert "near to far" in disagreements(*experiment(kind, beta))


def test_nodes_at_the_same_or_opposite_angles_are_linked_once():
    theta, kappa = np.repeat([0, np.pi], 40), np.tile([1.0, 5.0], 40)
    keys = sampler.sample_network(theta, kappa, 2, 1e9, np.random.default_rng(0))
    assert np.array_equal(key_pairs(keys), np.triu_indices(80, 1))


@pytest.mark.parametrize("beta", [1.0001, 1.1, 3, 1000])
def test_mu_gives_the_mean_degree_summed_over_all_pairs(beta):
    _, kappa = coordinates(40, 0)
    _, other = coordinates(25, 1)
    gaps = (np.arange(2000) + 0.5) * np.pi / 2000

    def expected(products, mu):
        chi = 40 / (2 * np.pi) * gaps / (mu * products[:, None])
        return special.expit(-beta * np.log(chi)).mean(axis=1).sum() / 40

    own = np.outer(kappa, kappa)[~np.eye(40, dtype=bool)]
    assert expected(own, solve_mu(kappa, None, beta, 6)) == pytest.approx(6, rel=0.003)
    across = np.outer(kappa, other).ravel()
    assert expected(across, solve_mu(kappa, other, beta, 6)) == pytest.approx(6, rel=0.003)
