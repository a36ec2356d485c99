import pytest

import linkboard
from linkboard.generators.matching.cells import nearest_region
from tests.generators.making import COMMUNITIES, generated

GRAPH = {"nodes": 900, "beta": 1.9, "gamma": 2.3, "mean_degree": 8}


def test_the_nearest_value_is_taken_on_each_parameters_own_scale(link_pack):
    region, notes = nearest_region(GRAPH, link_pack.manifest, fewest_graphs=1)
    assert region == {"beta": 3, "mean_degree": 3, "gamma": 2.1}
    assert not any("outside" in note for note in notes)


def test_only_as_many_parameters_are_fixed_as_leave_enough_graphs(link_pack):
    region, notes = nearest_region(GRAPH | {"mean_degree": 90}, link_pack.manifest, 8)
    assert region == {"beta": 3}
    assert "mean_degree = 90 lies outside the grid, which has 3, 30." in notes
    assert any("Every value of mean_degree, gamma" in note for note in notes)


def test_parameters_that_are_never_fitted_are_named(tmp_path):
    _, notes = nearest_region(GRAPH, generated(tmp_path, **COMMUNITIES).manifest, 8)
    assert any("communities, community_spread, which are not fitted" in note for note in notes)


def test_a_pack_without_cells_is_refused(stream_pack):
    with pytest.raises(linkboard.LinkboardError, match="no cells to match"):
        nearest_region(GRAPH, stream_pack.manifest, 8)
