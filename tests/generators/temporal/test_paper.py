import numpy as np
import pytest

from tests.generators.making import answered, imported, pairs, random_events, stream_of

from . import rules


@pytest.fixture(scope="module", params=[False, True], ids=["directed", "undirected"])
def pack(request, tmp_path_factory):
    events, folder = random_events(0, events=6000, nodes=70), tmp_path_factory.mktemp("paper")
    return stream_of(events, folder, protocol="paper", undirected=request.param)


@pytest.mark.parametrize("split", ["val", "test"])
def test_a_step_is_a_block_of_200_events_with_its_own_pools(pack, split):
    steps, answers = pack.events(split)["step"], answered(pack, split)
    assert np.array_equal(steps, np.arange(len(steps)) // 200)
    assert np.array_equal(answers["block"], answers["step"])
    assert pack.manifest.tracks == ["random", "historical", "inductive"]
    rules.check_positives(pack, split)
    rules.check_pools(pack, split)
    rules.check_fill_shares(pack, split)


def test_random_negatives_are_unchecked_and_keep_an_end(pack):
    rows = answered(pack).query("track == 'random'").sort_values("group")
    positives, negatives = (rows[rows["label"] == label] for label in (1, 0))
    assert set(positives["query_id"]) & set(negatives["query_id"])
    for positive, negative in zip(pairs(positives), pairs(negatives), strict=True):
        assert negative[0] == positive[0] if pack.manifest.directed else {*negative} & {*positive}


def test_training_lacks_exactly_the_events_of_a_tenth_of_the_nodes(pack):
    events = pack.events()
    train, withheld = (events[events["split"] == name] for name in ("train", "withheld"))
    hidden = {*withheld["src"], *withheld["dst"]} - {*train["src"], *train["dst"]}
    assert len(hidden) == 7
    assert (withheld["src"].isin(hidden) | withheld["dst"].isin(hidden)).all()
    assert np.array_equal(events["event"], np.arange(6000))
    assert pairs(pack.events("train")) == pairs(train)


@pytest.mark.parametrize(
    ("file", "share"), [("ml_uci.csv", 0.04), ("enron.zip", 0.2), ("USLegis.zip", 1)]
)
def test_real_streams_have_the_known_share_of_inductive_fill(data, tmp_path, file, share):
    pack = imported(data / file, tmp_path, protocol="paper")
    assert pack.manifest.splits["test"].fill["inductive"] == pytest.approx(share, abs=0.01)
    rules.check_pools(pack, "test")
