from collections import Counter

import numpy as np
import pytest

import linkboard
from linkboard.errors import InputError
from linkboard.evaluation.causal import CausalityError
from tests.generators.making import pairs, random_events, stream_of


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return stream_of(random_events(0), tmp_path_factory.mktemp("stream"), window=10)


class Counts:
    def __init__(self):
        self.seen = Counter()

    def predict(self, queries):
        return np.array([self.seen[pair] for pair in pairs(queries)], float)

    def update(self, events):
        self.seen.update(pairs(events))


class CountsTheStepsSources(Counts):
    def predict(self, queries):
        return queries.groupby("src")["dst"].transform("size")


class NormalisesTheBatch(Counts):
    def predict(self, queries):
        scores = super().predict(queries)
        return (scores - scores.mean()) / scores.std()


class LearnsFromQueries(Counts):
    def predict(self, queries):
        scores = super().predict(queries)
        self.update(queries)
        return scores


class UsesRowPosition(Counts):
    def predict(self, queries):
        return np.arange(len(queries))


class GivesOneScore(Counts):
    def predict(self, queries):
        return 0.5


@pytest.mark.parametrize("split", ["val", "test"])
def test_an_honest_model_passes_every_step(pack, split):
    check = linkboard.check_causal(pack, Counts, split)
    assert check.steps == pack.queries(split)["step"].nunique()
    assert check.queries_compared >= len(pack.queries(split)) / 2
    assert linkboard.check_causal(pack, Counts, split, steps=2).steps == 2


@pytest.mark.parametrize(
    "model", [CountsTheStepsSources, NormalisesTheBatch, LearnsFromQueries, UsesRowPosition]
)
def test_a_model_that_looks_at_other_queries_is_caught(pack, model):
    with pytest.raises(CausalityError, match="changed when other queries were left out"):
        linkboard.check_causal(pack, model)


def test_a_check_that_could_not_fail_is_refused(pack):
    with pytest.raises(InputError, match="one finite score for each"):
        linkboard.check_causal(pack, GivesOneScore)
    with pytest.raises(InputError, match=r"predict\(queries\) and update\(events\)"):
        linkboard.check_causal(pack, dict)
    with pytest.raises(InputError, match="steps must be at least 1"):
        linkboard.check_causal(pack, Counts, steps=0)
