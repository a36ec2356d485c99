import numpy as np
import pytest
from scipy import stats

from benchmarks.coverage import CASES, meets_target
from linkboard.evaluation.intervals import Design

VALUES = np.random.default_rng(0).normal(0.7, 0.05, 20)


def t_interval(units):
    return tuple(stats.ttest_1samp(units, 0).confidence_interval())


def test_blocks_of_one_graph_give_students_interval():
    assert Design().estimate(VALUES).bounds() == pytest.approx(t_interval(VALUES))


def test_a_stream_uses_five_consecutive_runs():
    means = VALUES.reshape(5, 4).mean(axis=1)
    assert Design(stream=True).estimate(VALUES).bounds() == pytest.approx(t_interval(means))


def test_a_grid_uses_the_variance_within_cells():
    first, second = VALUES[:10] - 0.3, VALUES[10:]
    estimate = Design(cells=np.repeat([0, 1], 10)).estimate(np.append(first, second))
    welch = stats.ttest_ind(first, -second, equal_var=False).confidence_interval()
    assert estimate.bounds() == pytest.approx((welch.low / 2, welch.high / 2))


def test_one_graph_a_cell_is_called_conservative():
    design = Design(cells=np.arange(20))
    assert design.conservative
    assert design.estimate(VALUES).bounds() == pytest.approx(t_interval(VALUES))


def test_blocks_without_a_value_are_left_out_and_one_block_has_no_interval():
    holed = np.append(np.nan, VALUES)
    assert Design().estimate(holed).bounds() == pytest.approx(t_interval(VALUES))
    assert Design().estimate(holed[:2]).bounds() == (None, None)


@pytest.mark.parametrize("name", CASES)
def test_intervals_cover_the_truth_and_equal_models_are_rarely_told_apart(name, tmp_path):
    outcome = CASES[name](tmp_path, trials=500)
    assert meets_target(name, outcome), outcome
