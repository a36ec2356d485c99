"""One HypNF network on one thread, beside NetworKit's HyperbolicGenerator.

Mean degree 10, γ = 2.7 and β = 2, which is NetworKit's T = 0.5. Its T = 0 is a plain threshold.
"""

import networkit

import linkboard

from .harness import best_of, show

MEAN_DEGREE, GAMMA = 10, 2.7


def main() -> None:
    networkit.setNumberOfThreads(1)
    ours(1000)  # loads the compiled kernels
    small, large = ours(100_000), ours(1_000_000)
    warm, cold = theirs(100_000, 0.5, repeats=1), theirs(1_000_000, 0, repeats=3)
    measured = f"{small:.3f} s, NetworKit at T = 0.5 {warm:.1f} s: {warm / small:.0f} times as fast"
    show("100,000 nodes", measured, "100 times", warm >= 100 * small)
    measured = f"{large:.2f} s, NetworKit at T = 0 {cold:.2f} s"
    show("1,000,000 nodes", measured, "no slower", large <= cold)
    show("ten times the nodes", f"{large / small:.1f} times the time", "13", large <= 13 * small)


def ours(nodes: int) -> float:
    """All of `linkboard.hypnf`: coordinates, solving for μ, links, and dropping unlinked nodes."""
    model = {"nodes": nodes, "beta": 2, "gamma": GAMMA, "mean_degree": MEAN_DEGREE}
    return best_of(3, lambda: linkboard.hypnf(**model, seed=0))


def theirs(nodes: int, temperature: float, repeats: int) -> float:
    model = (nodes, MEAN_DEGREE, GAMMA, temperature)
    return best_of(repeats, lambda: networkit.generators.HyperbolicGenerator(*model).generate())
