"""Stream a model through a temporal pack, and submit: python stream.py hypnf-temporal-mini@1

It needs LINKBOARD_SERVER, and the token that `linkboard signup` keeps.
"""

import sys
from collections import Counter

import pandas as pd

import linkboard


class PairCounts:
    """A pair is likelier the more often it has occurred."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[int, int]] = Counter()

    def predict(self, queries: pd.DataFrame) -> list[int]:
        return [self.counts[pair] for pair in zip(queries["src"], queries["dst"], strict=True)]

    def update(self, events: pd.DataFrame) -> None:
        self.counts.update(zip(events["src"], events["dst"], strict=True))


pack = linkboard.load(sys.argv[1] if sys.argv[1:] else sys.exit(__doc__))
linkboard.check_causal(pack, PairCounts)  # raises if a score depends on other queries

model, scores = PairCounts(), []
model.update(pack.events("train"))
model.update(pack.events("val"))
for step in pack.stream("test"):
    scores += model.predict(step.queries)  # predict first,
    model.update(step.events)  # then learn

entry = linkboard.Client().submit(pack, scores, method="Example pair counts")
print(f"Headline AU-ROC on {pack.ref}: {entry.report.headline.value:.4f}")
