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


class LooksTestEventsUp(Counts):
    def __init__(self, pack):
        events = pack.events("test")
        self.happened = set(zip(pairs(events), events["time"], strict=True))

    def predict(self, queries):
        return [key in self.happened for key in zip(pairs(queries), queries["time"], strict=True)]

    def update(self, events):
        pass


class ReadsTheAnswers(LooksTestEventsUp):
    def __init__(self, pack):
        self.labels = pack.answers("test").groupby("query_id")["label"].max()

    def predict(self, queries):
        return self.labels.reindex(queries["query_id"], fill_value=0)


class Index(LooksTestEventsUp):
    """Counts a pair's events before the query's time, from an index of the whole stream."""

    side = "left"

    def __init__(self, pack):
        self.times = pack.events().groupby(["src", "dst"])["time"].agg(list).to_dict()

    def predict(self, queries):
        asked = zip(pairs(queries), queries["time"], strict=True)
        return [np.searchsorted(self.times.get(pair, []), time, self.side) for pair, time in asked]


class IndexOffByOne(Index):
    side = "right"


@pytest.fixture(scope="module", params=["temporal", "next-link"])
def by_event(request, tmp_path_factory):
    events = random_events(0, events=600, times=100)
    return stream_of(events, tmp_path_factory.mktemp("event"), task=request.param, window="event")


@pytest.mark.parametrize("model", [LooksTestEventsUp, IndexOffByOne])
def test_a_model_that_reads_the_future_from_its_pack_is_caught(by_event, model):
    with pytest.raises(CausalityError, match="when the test events from step 0 on were changed"):
        linkboard.check_causal(by_event, model)


def test_so_is_one_that_reads_the_answers_or_its_own_window(pack):
    for model in (ReadsTheAnswers, Index):
        with pytest.raises(CausalityError, match="--window event"):
            linkboard.check_causal(pack, model)


def test_an_honest_index_of_the_whole_stream_passes(by_event):
    assert "future of the test split was changed" in str(linkboard.check_causal(by_event, Index))


def test_the_result_says_when_the_future_was_not_checked(by_event):
    check = linkboard.check_causal(by_event, Counts)
    assert not check.future_checked
    assert "takes no `pack`" in str(check)


def test_where_the_test_is_hidden_the_future_of_validation_is_changed(tmp_path):
    hidden = stream_of(random_events(0), tmp_path, task="next-link", answers="hidden")
    assert linkboard.check_causal(hidden, Index).future_split == "val"
    with pytest.raises(CausalityError, match="val events"):
        linkboard.check_causal(hidden, lambda pack: _primed(pack.events("val")))


def _primed(events):
    (model := Counts()).update(events)
    return model
