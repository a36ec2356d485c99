"""Train a GCN on each graph of a link or node pack, and submit: python gcn.py hypnf-nc-mini@1

It needs the `models` extra, LINKBOARD_SERVER, and the token that `linkboard signup` keeps.
"""

import sys

from torch_geometric.nn.models import GCN

import linkboard

pack = linkboard.load(sys.argv[1] if sys.argv[1:] else sys.exit(__doc__))
gcn = linkboard.recipe(lambda inputs, outputs: GCN(inputs, 16, 2, outputs, dropout=0.2))
predictions = linkboard.run(pack, gcn, runs=2, out="gcn.parquet")  # resumes if interrupted
entry = linkboard.Client().submit(pack, predictions, method="Example GCN")
print(f"On {pack.ref}: {entry.report.headline}")
