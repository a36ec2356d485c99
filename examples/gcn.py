"""Train a GCN on each graph of a node pack, and submit: python gcn.py hypnf-nc-mini@1

It needs the `models` extra, LINKBOARD_SERVER, and the token that `linkboard signup` keeps.
"""

import sys

import torch
from torch.nn.functional import cross_entropy
from torch_geometric.nn.models import GCN

import linkboard


def classify(graph: linkboard.Graph) -> torch.Tensor:
    """The test nodes' classes, from the epoch that did best on validation."""
    data = graph.to_pyg()
    model = GCN(data.num_features, 32, 2, graph.num_classes, dropout=0.2, cached=True)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    epochs = []
    for _ in range(60):
        optimiser.zero_grad()
        logits = model.train()(data.x, data.edge_index)
        cross_entropy(logits[data.train_mask], data.y[data.train_mask]).backward()
        optimiser.step()
        epochs.append(model.eval()(data.x, data.edge_index).argmax(dim=1))
    best = max(epochs, key=lambda classes: (classes == data.y)[data.val_mask].sum().item())
    return best[data.test_mask]  # queries are in the order of node ids


torch.manual_seed(0)
pack = linkboard.load(sys.argv[1] if sys.argv[1:] else sys.exit(__doc__))
predictions = torch.cat([classify(graph) for graph in pack.graphs()])
entry = linkboard.Client().submit(pack, predictions, method="Example GCN")
print(f"Test accuracy on {pack.ref}: {entry.report.headline.value:.4f}")
