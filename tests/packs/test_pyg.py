import numpy as np
import pytest

import linkboard
from tests.generators.making import FEATURES, LABELS, NETWORK, random_events, stream_of

# PyTorch Geometric's own use of torch.jit.
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script")


def test_a_link_graph_holds_both_directions_and_no_test_label(link_pack):
    graph = link_pack.public_view().graph(2)
    data = graph.to_pyg()
    assert data.validate()
    assert data.is_undirected()
    assert np.array_equal(data.edge_index[:, : len(graph.edges)].T, graph.edges)
    assert np.array_equal(data.x, graph.features.toarray())
    assert np.array_equal(graph.to_pyg(sparse=True).x.to_dense(), data.x)
    assert np.array_equal(data.test_query_index.T, graph.queries("test")[["src", "dst"]])
    assert np.array_equal(data.val_y, graph.targets("val"))
    assert "test_y" not in data


def test_a_node_graph_hides_test_labels_even_from_the_host(node_pack):
    graph = node_pack.graph(2)
    data, truth = graph.to_pyg(), graph.table("coordinates")["label"].to_numpy()
    assert (data.train_mask.int() + data.val_mask + data.test_mask == 1).all()
    assert np.array_equal(np.flatnonzero(data.test_mask), graph.queries("test")["node"])
    assert np.array_equal(data.y, np.where(data.test_mask, -1, truth))


def test_a_pack_is_a_dataset_that_batches(link_pack):
    from torch_geometric.loader import DataLoader

    dataset = link_pack.to_pyg()
    assert len(dataset) == 16
    batch = next(iter(DataLoader(dataset, batch_size=2)))
    first, second = link_pack.graph(0), link_pack.graph(1)
    assert batch.num_nodes == first.num_nodes + second.num_nodes
    assert batch.test_query_index[0, -1] == first.num_nodes + second.queries()["src"].iloc[-1]


def test_a_stream_is_temporal_data(tmp_path):
    events = random_events(0).assign(weight=lambda frame: frame.index / 4)
    pack = stream_of(events, tmp_path)
    data = pack.to_pyg()
    assert np.array_equal(np.column_stack([data.src, data.dst, data.t, data.msg]), events)
    assert np.array_equal(data.step[data.test_mask], pack.events("test")["step"])
    assert (data.step[data.train_mask] == -1).all()


def test_a_drawn_graph_converts_too():
    graph = linkboard.hypnf(**NETWORK, **FEATURES, **LABELS, seed=0)
    data = graph.to_pyg()
    assert data.num_edges == 2 * len(graph.edges)
    assert np.array_equal(data.x, graph.features.toarray())
    assert np.array_equal(data.y, graph.labels)
