"""Which entries of a ranking cannot be told apart, by the very test that compares two of them."""

from collections.abc import Sequence

import numpy as np

from .intervals import Averaged, Design

_ROUNDS_TO_SIGNIFICANCE = 0.0495
"""A p-value is shown to two digits, and what is shown as 0.05 is not below 0.05."""


def is_significant(p_value: np.ndarray | float) -> np.ndarray | bool:
    return p_value < _ROUNDS_TO_SIGNIFICANCE


class PairTests:
    """Paired tests among one ranking's entries. Those that `earlier` made are not made again."""

    def __init__(self, design: Design, earlier: "PairTests | None" = None) -> None:
        self._design = design
        self._earlier = earlier._verdicts if earlier else {}
        self._verdicts: dict[tuple[Averaged, Averaged], bool] = {}

    def apart(self, entry: Averaged, others: Sequence[Averaged]) -> list[bool]:
        """Whether each of `others` can be told from `entry`."""
        verdicts = {other: self._earlier.get((entry, other)) for other in others}
        if untested := [other for other, verdict in verdicts.items() if verdict is None]:
            p_values = self._design.estimate(Averaged.stack(untested) - entry).p_value()
            verdicts |= dict(
                zip(untested, np.asarray(is_significant(p_values)).tolist(), strict=True)
            )
        self._verdicts |= {(entry, other): bool(verdict) for other, verdict in verdicts.items()}
        return [bool(verdicts[other]) for other in others]

    def groups(self, ranked: Sequence[Averaged]) -> list[int]:
        """Numbers from 1, for entries sorted best first. No two of a group can be told apart.

        A group ends before the first entry that differs from any member, so it never depends on
        the entries below it.
        """
        numbers, first = [1] * len(ranked), 0
        for place in range(1, len(ranked)):
            differs = any(self.apart(ranked[place], ranked[first:place]))
            numbers[place], first = numbers[place - 1] + differs, place if differs else first
        return numbers

    def tied_with_best(self, ranked: Sequence[Averaged]) -> list[bool]:
        return [not apart for apart in self.apart(ranked[0], ranked)] if ranked else []
