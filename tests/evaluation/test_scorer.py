import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest

import linkboard
from linkboard.errors import InputError, SealedError
from linkboard.evaluation.blocks import BlockScores
from linkboard.evaluation.scorer import score_blocks
from linkboard.generators.hypnf.build import generate
from tests.evaluation.references import binary_reference, ranking_reference
from tests.generators.making import random_events, spec, stream_of
from tests.support.peers import ogb_evaluator

evaluator = cache(ogb_evaluator)


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    return stream_of(random_events(0, events=7000, nodes=150), tmp_path_factory.mktemp("stream"))


def noise(pack, *runs):
    return np.random.default_rng(0).normal(size=(len(pack.queries()), *runs)).round(1)


def scored(pack, scores):
    return pack.answers("test").merge(pack.queries()[["query_id"]].assign(score=scores))


def reference(track, rows):
    columns = [rows[name].to_numpy() for name in ("score", "label", "block")]
    if track == "ranking":
        return ranking_reference(*columns, rows["group"].to_numpy())
    return binary_reference(*columns).drop(columns="ties")


def ogb_hits(rows):
    scores = {"y_pred_pos": rows["score"][rows["label"] == 1].to_numpy()}
    scores["y_pred_neg"] = rows["score"][rows["label"] == 0].to_numpy()
    graphs = {"hits@20": "ogbl-ddi", "hits@50": "ogbl-collab", "hits@100": "ogbl-ppa"}
    return pd.Series({name: evaluator(graph).eval(scores)[name] for name, graph in graphs.items()})


@pytest.mark.parametrize(("part", "precision"), [("public", 5.1e-5), ("private", 1e-12)])
def test_each_part_of_a_hidden_pack_equals_scikit_learn(link_pack, part, precision):
    report = linkboard.evaluate(link_pack, noise(link_pack), part=part)
    for track, rows in scored(link_pack, noise(link_pack)).query("part == @part").groupby("track"):
        expected = dict(reference(track, rows).mean())
        if track == "random":
            expected |= dict(rows.groupby("block").apply(ogb_hits).mean())
        assert report.tracks[track] == pytest.approx(expected, abs=precision)
    assert report.headline.value == report.tracks["random"]["auroc"]
    assert (report.headline.value == round(report.headline.value, 4)) == (part == "public")


@pytest.mark.parametrize(
    ("part", "precision"), [("public", 5.1e-5), ("private", 1e-12), ("all", 1e-12)]
)
def test_hits_on_one_graph_is_ogbs_over_all_the_rows_of_a_part(tmp_path, part, precision):
    pack = generate(spec(nodes=1111), tmp_path)
    runs = noise(pack, 2) + pack.graph(0).targets("test")[:, None]
    report, expected = linkboard.evaluate(pack, runs, part=part), []
    for run in runs.T:
        rows = scored(pack, run).query("track == 'random'")
        rows = rows if part == "all" else rows[rows["part"] == part]
        assert rows["block"].nunique() == 20
        expected.append({**reference("random", rows).mean(), **ogb_hits(rows)})
    expected = dict(pd.DataFrame(expected).mean())
    assert report.tracks["random"] == pytest.approx(expected, abs=precision)
    assert 0 < expected["hits@20"] < expected["hits@100"] < 1


def test_node_accuracy_is_the_mean_over_graphs(node_pack):
    labels = np.arange(len(node_pack.queries())) % 6
    rows = scored(node_pack, labels)
    expected = (rows["score"] == rows["label"]).groupby(rows["block"]).mean().mean()
    report = linkboard.evaluate(node_pack, labels, part="all")
    assert report.headline.value == pytest.approx(expected)


def test_a_stream_and_its_slices_equal_the_references(stream):
    report, answers = linkboard.evaluate(stream, noise(stream)), scored(stream, noise(stream))
    assert answers["block"].nunique() == 5
    for track, rows in answers.groupby("track"):
        blocks = reference(track, rows)
        assert report.tracks[track] == pytest.approx(dict(blocks.mean()))
        assert report.slices["time_2"][track] == pytest.approx(dict(blocks.iloc[1]))
        for name, chosen in (("new", ~rows["repeated"]), ("repeated", rows["repeated"])):
            expected = dict(reference(track, rows[chosen]).mean())
            assert report.slices[name][track] == pytest.approx(expected)
    three = [report.tracks[track]["auroc"] for track in ("random", "historical", "inductive")]
    assert report.headline.value == pytest.approx(np.mean(three))


def test_constant_scores_are_at_chance_and_all_tied(stream):
    report = linkboard.evaluate(stream, np.zeros(len(stream.queries())))
    assert report.headline.value == 0.5
    assert report.tracks["ranking"] == pytest.approx({"mrr": 1 / 11, "hits@10": 0})
    assert set(report.ties.values()) == {1}


def test_runs_are_averaged_and_their_spread_is_shown_apart(stream):
    runs = noise(stream, 3)
    alone = [linkboard.evaluate(stream, run).headline for run in runs.T]
    together = linkboard.evaluate(stream, runs).headline
    assert together.value == pytest.approx(np.mean([one.value for one in alone]))
    assert together.run_sd == pytest.approx(np.std([one.value for one in alone], ddof=1))
    assert alone[0].run_sd is None


def test_the_private_part_does_not_move_the_public_report(link_pack):
    before = noise(link_pack)
    private = link_pack.answers("test").groupby("query_id")["part"].first() == "private"
    after = np.where(private, -before, before)
    assert linkboard.evaluate(link_pack, after) == linkboard.evaluate(link_pack, before)
    moved = [linkboard.evaluate(link_pack, scores, part="private") for scores in (before, after)]
    assert moved[0].headline.value == pytest.approx(1 - moved[1].headline.value)


def test_a_researcher_scores_only_what_is_open(link_pack, stream):
    with pytest.raises(SealedError, match="--split val"):
        linkboard.evaluate(link_pack.public_view(), noise(link_pack))
    with pytest.raises(InputError, match="no private part"):
        linkboard.evaluate(stream, noise(stream), part="private")


def test_block_values_survive_storage(stream):
    scores = score_blocks(stream, noise(stream, 2).T, "test", ["all"])["all"]
    np.testing.assert_equal(BlockScores.from_bytes(scores.to_bytes()).values, scores.values)


def test_scoring_needs_no_extra(stream):
    program = (
        "import sys, linkboard; pack = linkboard.load(sys.argv[1]);"
        "print(linkboard.evaluate(pack, [0] * len(pack.queries())).headline.value,"
        "{'torch', 'numba', 'flask', 'matplotlib'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, stream.store.public])
    assert printed.split() == [b"0.5", b"set()"]
