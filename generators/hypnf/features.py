"""The graph between nodes and their features, and the weights of its links."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse as sp
from scipy import special

from ...packs.graph import feature_matrix
from ...packs.pairs import key_pairs
from .angles import draw_angles
from .geometry import angular_distance, hidden_degrees, solve_mu, solve_mu_at_angles
from .parameters import Parameters
from .sampler import sample_bipartite

WEIGHT_NOISE = 0.5
"""The standard deviation of the logarithm of a weight's noise."""


@dataclass(frozen=True)
class FeatureSpace:
    """The hidden variables of Equation 5."""

    node_kappa: np.ndarray
    theta: np.ndarray
    kappa: np.ndarray
    mu: float


def draw_features(
    params: Parameters, node_theta: np.ndarray, rng: np.random.Generator
) -> tuple[sp.csr_array, FeatureSpace | None]:
    count = len(node_theta)
    shape = (count, params.features)
    if not count:
        return sp.csr_array(shape, dtype=np.float32), None
    node_kappa = hidden_degrees(count, params.gamma_n, params.mean_features, rng)
    mean_nodes = params.mean_features * count / params.features
    kappa = hidden_degrees(params.features, params.gamma_f, mean_nodes, rng)
    theta, _ = draw_angles(params.features, params, rng)
    nodes, features = (node_theta, node_kappa), (theta, kappa)
    if params.communities:
        mu = solve_mu_at_angles(nodes, features, params.beta_b, params.mean_features)
    else:
        mu = solve_mu(node_kappa, kappa, params.beta_b, params.mean_features)
    node, feature = key_pairs(sample_bipartite(nodes, features, params.beta_b, mu, rng))
    weights = None
    if params.feature_coupling is not None and len(node):
        # R is left out of the distance, as scaling to mean 1 cancels it.
        gap = np.maximum(angular_distance(node_theta[node], theta[feature]), np.finfo(float).eps)
        log_closeness = np.log(node_kappa[node] * kappa[feature] / gap)
        log_noise = rng.normal(0, WEIGHT_NOISE, len(node))
        weights = len(node) * special.softmax(log_noise + params.feature_coupling * log_closeness)
    return feature_matrix(node, feature, shape, weights), FeatureSpace(node_kappa, *features, mu)
