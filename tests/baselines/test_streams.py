"""The temporal heuristics, against loops over Python containers and the authors' figures."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.edgebank import FILES, mean_scores, tolerance
from linkboard.baselines.registry import run_baseline
from linkboard.generators.temporal import build
from tests.generators.making import imported, pairs, random_events, stream_of

MODELS = ("edgebank", "edgebank-tw", "recency", "poptrack")
KINDS = {
    "forecast": {"window": 9, "negatives": 4},
    "undirected": {"window": 9, "negatives": 4, "undirected": True},
    "bipartite": {"window": 9, "negatives": 4, "undirected": True, "bipartite": True},
    "paper": {"protocol": "paper"},
}


@pytest.fixture(scope="module", params=KINDS)
def pack(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "_CHUNK_ROWS", 3000)  # several row groups, as in a long stream
        events = random_events(1, events=3000, nodes=60)
        return stream_of(events, tmp_path_factory.mktemp("stream"), **KINDS[request.param])


def by_hand(pack, split):
    """Each model's scores, from a memory that is read afresh at every step."""
    memory = pd.concat(map(pack.events, ["train", "val"] if split == "test" else ["train"]))
    both_ends = not pack.manifest.directed and not pack.manifest.bipartite
    rows = []
    for step in pack.stream(split):
        last = dict(zip(pairs(memory), memory["time"], strict=True))
        recent = set(pairs(memory[memory["time"] >= np.quantile(memory["time"], 0.85)]))
        popularity = np.zeros(pack.num_nodes)
        for age, (u, v) in enumerate(reversed(pairs(memory)), start=1):
            for node in (u, v) if both_ends else (v,):
                popularity[node] += 0.96 ** (age / 200)
        for (u, v), time in zip(pairs(step.queries), step.queries["time"], strict=True):
            recency = 1 / (1 + time - last[u, v]) if (u, v) in last else 0
            popular = popularity[v] * (popularity[u] if both_ends else 1)
            rows.append(((u, v) in last, (u, v) in recent, recency, popular))
        memory = pd.concat([memory, step.events])
    return dict(zip(MODELS, np.transpose(rows), strict=True))


@pytest.mark.parametrize("split", ["val", "test"])
def test_scores_equal_a_plain_loop(pack, split):
    for model, expected in by_hand(pack, split).items():
        np.testing.assert_allclose(run_baseline(model, pack, split), expected, err_msg=model)


def check_blind_to_the_future(pack, monkeypatch, models):
    """Rewire every event from the middle step on, and leave steps and queries as they are."""
    events, read = pack.store.read("events/test"), type(pack.store).read
    steps = events["step"].to_numpy()
    cut, rng = steps.max() // 2, np.random.default_rng(0)
    for end in ("src", "dst"):
        nodes = events[end].to_numpy()
        rewired = np.where(steps >= cut, rng.permutation(nodes), nodes)
        events = events.set_column(events.column_names.index(end), end, [rewired])

    def read_rewired(store, table, columns=None):
        if table == "events/test":
            return events.select(columns or events.column_names)
        return read(store, table, columns)

    original = {model: run_baseline(model, pack) for model in models}
    monkeypatch.setattr(type(pack.store), "read", read_rewired)
    earlier = pack.queries()["step"].to_numpy() <= cut
    for model in models:
        changed = run_baseline(model, pack) != original[model]
        assert not changed[earlier].any(), model
        assert changed[~earlier].any() or earlier.all(), model


def test_later_events_never_change_an_earlier_score(pack, monkeypatch):
    check_blind_to_the_future(pack, monkeypatch, MODELS)


@pytest.mark.parametrize("file", ["enron.zip", "USLegis.zip"])
def test_nor_do_they_in_real_streams(data, tmp_path, monkeypatch, file):
    check_blind_to_the_future(imported(data / file, tmp_path), monkeypatch, MODELS)


def test_nor_do_they_change_the_oracles(stream_pack, monkeypatch):
    check_blind_to_the_future(stream_pack, monkeypatch, ["oracle"])


@pytest.mark.parametrize("dataset", FILES)
def test_edgebank_agrees_with_the_authors_program(data, dataset):
    reference = pd.read_csv(data.parent / "reference" / "edgebank.csv")
    rows, ours = reference[reference["dataset"] == dataset], mean_scores(data / FILES[dataset])
    assert len(rows) == 6
    for _, model, track, *theirs in rows.itertuples(index=False):
        allowed = tolerance(dataset, model, track)
        assert ours[model, track] == pytest.approx(theirs, abs=allowed), (model, track)
