"""Forecast whom each node links to next, and submit: python stream.py hypnf-next-mini@1

The same model runs on a temporal pack. It needs LINKBOARD_SERVER, and the token that
`linkboard signup` keeps.
"""

import sys
from collections import Counter

import pandas as pd

import linkboard


class PairCounts:
    """A pair is likelier the more often it has occurred, in either direction."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[int, int]] = Counter()

    def update(self, events: pd.DataFrame) -> None:
        self.counts.update(zip(events["src"], events["dst"], strict=True))
        self.counts.update(zip(events["dst"], events["src"], strict=True))

    def predict(self, queries: pd.DataFrame) -> list[int]:
        return [self.counts[pair] for pair in zip(queries["src"], queries["dst"], strict=True)]


pack = linkboard.load(sys.argv[1] if sys.argv[1:] else sys.exit(__doc__))
print(linkboard.check_causal(pack, PairCounts, steps=2))  # raises if a score breaks the rules
predictions = linkboard.run(pack, PairCounts)
entry = linkboard.Client().submit(pack, predictions, method="Example pair counts")
print(f"On {pack.ref}: {entry.report.headline}")
