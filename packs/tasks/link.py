"""Static link prediction: tell a graph's held-out links from pairs that are not linked."""

from functools import partial

from ..description import graph_facts
from ..metrics import AP, AUROC
from .records import Code, Task, Track

pair_track = partial(Track, metrics=(AUROC, AP), measure=Code("evaluation.tracks:measure_pairs"))
RANDOM = pair_track("random", "Negatives are random pairs.")
PAIR_AUDIT_NOTE = (
    "An AU-ROC of 0.5 means that one tells nothing. Counting queries can tell something, which is "
    "why the rules forbid it."
)

TASK = Task(
    name="link",
    title="Static link prediction",
    streams=False,
    predictions=Code("submissions.values:Scores"),
    tracks=(
        RANDOM,
        pair_track("degree", "Negatives have the same training degrees as the positives."),
    ),
    baselines=(
        *("adamic-adar", "degree", "common-neighbours", "feature-cosine", "oracle"),
        *("mlp", "hnn", "gcn", "hgcn", "gat"),
    ),
    oracle=Code("baselines.oracle:Links"),
    ceiling="ceiling on random",
    importer=Code("generators.imports.static_packs:import_links"),
    import_options=("--features", "--labels", "--split"),
    generator=Code("generators.hypnf.static_packs:generate_links"),
    expected_queries=lambda nodes, links: 3 * links,
    shares=(0.85, 0.05, 0.10),
    facts=partial(graph_facts, links="Training links"),
    plots=Code("evaluation.diagnostics.graph_plots:graph_figures"),
    audit_note=PAIR_AUDIT_NOTE,
)
