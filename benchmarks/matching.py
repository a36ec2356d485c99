"""How closely `linkboard match` recovers the parameters of generated graphs, and fits Cora."""

from itertools import product

import numpy as np

import linkboard
from linkboard.generators.imports.graphs import read_graph
from linkboard.generators.matching.fit import fit_model
from linkboard.generators.matching.sample import Sample
from linkboard.generators.matching.twins import compare_twins

from .harness import DATA, needed, show, show_table

GRAPHS = 10
# The corners and the middle of the region where clustering fixes β, then two cells beyond it.
WITHIN = [*product((1.1, 3), (2.5, 3.5), (10, 30)), (2, 2.7, 10)]
BEYOND = [(3, 2.1, 3), (8, 3.5, 10)]


def main() -> None:
    errors = {cell: recover(*cell) for cell in WITHIN + BEYOND}
    rows = [
        [*cell, f"{degree:.1%}", f"{gamma:.2f}", f"{beta:.1%}", f"{covered} of {GRAPHS}"]
        for cell, (degree, gamma, beta, covered) in errors.items()
    ]
    show_table(["β", "γ", "Mean degree", "Its error", "γ's", "β's", "β within its range"], rows)
    worst = np.max([errors[cell] for cell in WITHIN], axis=0)
    for name, error, limit in zip(
        ("mean degree", "γ", "β"), worst, (0.05, 0.3, 0.15), strict=False
    ):
        show(f"worst median error of {name}", f"{error:.3f}", str(limit), error <= limit)
    fit = fit_model(Sample.of(read_graph(needed(DATA / "cora" / "edges.csv"))[0]))
    found = compare_twins(fit, list(fit.twins(20)))
    for name, limit in (("mean_degree", 0.1 * fit.real.mean_degree), ("clustering", 0.03)):
        real, twins = found[name]["graph"], found[name]["twins"]
        measured = f"{real:.3f}, and its twins' {twins:.3f}"
        show(f"Cora's {name}", measured, f"within {limit:.2f}", abs(real - twins) <= limit)


def recover(beta: float, gamma: float, degree: float) -> tuple[float, float, float, int]:
    """The median errors, and how many of the ranges hold the true β."""
    errors, covered = [], 0
    for seed in range(GRAPHS):
        graph = linkboard.hypnf(nodes=5000, beta=beta, gamma=gamma, mean_degree=degree, seed=seed)
        fit = fit_model(Sample(graph.num_nodes, graph.edges, None, None), seed=100 + seed)
        found = [fit.parameters[name] for name in ("mean_degree", "gamma", "beta")]
        errors.append([found[0] / degree - 1, found[1] - gamma, found[2] / beta - 1])
        covered += fit.ranges["beta"][0] <= beta <= fit.ranges["beta"][1]
    print(f"  matched {GRAPHS} graphs of β {beta}, γ {gamma}, mean degree {degree}", flush=True)
    return (*np.median(np.abs(errors), axis=0), covered)
