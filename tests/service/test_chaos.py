"""The short form of `python -m benchmarks chaos`."""

import pytest

from tests.support.chaos import run_chaos
from tests.support.fixtures import require_program


@pytest.mark.parametrize("cluster", [False, True], ids=["embedded", "cluster"])
def test_every_accepted_submission_is_scored_once_and_rightly(deployment, tiny, cluster):
    if cluster:
        require_program("redis-server")
        require_program("initdb")
    outcome = run_chaos(deployment, tiny, cluster, clients=5, each=5, rounds=1)
    assert outcome.accepted == outcome.right == outcome.stored == outcome.scorings == 25
