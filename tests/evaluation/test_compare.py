import numpy as np
import pytest
from scipy import stats

import linkboard
from linkboard.evaluation.compare import tiers
from linkboard.evaluation.intervals import Design
from linkboard.evaluation.scorer import score_blocks
from tests.generators.making import generated


def model(pack, skill, seed):
    labels = np.concatenate([graph.targets("test") for graph in pack.graphs()])
    return np.random.default_rng(seed).normal(skill * labels)


def test_a_comparison_equals_scipys_tests(tmp_path):
    pack = generated(tmp_path, realisations=12)
    a, b = model(pack, 1.2, 0), model(pack, 1, 1)
    blocks = score_blocks(pack, np.array([a, b]), "test", ["all"])["all"].values["random", "auroc"]
    found, paired = linkboard.compare(pack, a, b).headline, stats.ttest_rel(*blocks)
    assert found.difference == pytest.approx(blocks[0].mean() - blocks[1].mean())
    assert (found.low, found.high) == pytest.approx(tuple(paired.confidence_interval()))
    assert found.p_value == float(f"{paired.pvalue:.2g}")
    assert found.mann_whitney_p == float(f"{stats.mannwhitneyu(*blocks).pvalue:.2g}")


def test_a_model_is_no_different_from_itself(tmp_path):
    pack = generated(tmp_path)
    found = linkboard.compare(pack, model(pack, 1, 0), 2 * model(pack, 1, 0)).headline
    assert (found.difference, found.p_value, found.mann_whitney_p) == (0, 1, None)


def ranked(rng, means):
    values = rng.normal(np.array(means)[:, None], 0.01, (len(means), 20))
    return values[np.argsort(-values.mean(axis=1))]


def test_tiers_part_where_entries_really_differ():
    means = [0.9] * 2 + [0.8] * 15 + [0.7] + [0.6] * 3
    groups = tiers(ranked(np.random.default_rng(0), means), Design())
    assert groups.tolist() == [1] * 2 + [2] * 15 + [3] + [4] * 3


@pytest.mark.parametrize("entries", [2, 30])
def test_equal_entries_are_rarely_parted_however_many(entries):
    rng = np.random.default_rng(0)
    parted = [tiers(ranked(rng, [0.8] * entries), Design()).max() > 1 for _ in range(500)]
    assert np.mean(parted) <= 0.07
