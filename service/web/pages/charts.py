"""Axes for the pages' charts. Charts are SVG made by templates, so names in them stay text."""

import math
from collections.abc import Iterable


class Scale:
    """Maps a range that holds `values` onto pixels, with ticks at round steps from `origin`.

    The steps suit a range of at least `span`, so that noise does not fill a chart.
    """

    def __init__(
        self,
        values: Iterable[float | None],
        start: float,
        end: float,
        ticks: int = 4,
        origin: float = 0,
        span: float = 0.004,
    ):
        known = [value - origin for value in values if value is not None] or [0.0, 1.0]
        least = max(max(known) - min(known), span) / ticks
        power = 10 ** math.floor(math.log10(least))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
        first = math.floor(min(known) / step + 1e-9)
        last = max(math.ceil(max(known) / step - 1e-9), first + 1)
        self.ticks = [round(origin + index * step, 10) for index in range(first, last + 1)]
        self._start, self._end = start, end

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self._start + share * (self._end - self._start), 1)
