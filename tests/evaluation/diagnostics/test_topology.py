from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy import sparse as sp

import linkboard
from linkboard.evaluation.diagnostics import topology
from linkboard.packs.graph import adjacency_matrix
from tests.generators.making import FEATURES, LABELS, NETWORK


@pytest.fixture(scope="module")
def graph():
    return linkboard.hypnf(**NETWORK, **FEATURES, **LABELS, seed=0)


def test_network_measures_equal_networkx(graph):
    network, nodes = nx.Graph(graph.edges.tolist()), range(graph.num_nodes)
    clustering, neighbours = nx.clustering(network), nx.average_neighbor_degree(network)
    assert topology.clustering(graph.edges, len(nodes)) == pytest.approx(
        [clustering[n] for n in nodes]
    )
    adjacency = adjacency_matrix(graph.edges, len(nodes))
    assert topology.neighbour_degree(adjacency) == pytest.approx([neighbours[n] for n in nodes])
    alike = [np.mean(graph.labels[list(network[n])] == graph.labels[n]) for n in nodes]
    assert topology.homophily(graph.edges, graph.labels) == pytest.approx(np.mean(alike))


def by_definition(dense):
    shared = dense.T @ dense
    met = [[shared[pair] > 1 for pair in combinations(np.flatnonzero(row), 2)] for row in dense]
    return [np.mean(own or [0]) for own in met]


def test_bipartite_clustering_follows_its_definition(graph):
    expected = by_definition(graph.features.toarray())
    assert topology.bipartite_clustering(graph.features) == pytest.approx(expected)


def test_long_rows_are_estimated_closely():
    dense = (np.random.default_rng(0).random((8, 400)) < 0.3).astype(float)
    estimate = topology.bipartite_clustering(sp.csr_array(dense))
    assert estimate == pytest.approx(by_definition(dense), abs=0.04)
