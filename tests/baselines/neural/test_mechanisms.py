"""Each model's defining mechanism, shown on a few events, and shown to go when it is removed."""

from functools import partial

import numpy as np
import pytest
import torch

from linkboard.baselines.neural.temporal.cawn import Cawn
from linkboard.baselines.neural.temporal.config import Config
from linkboard.baselines.neural.temporal.loop import replay_until, score_step
from linkboard.baselines.neural.temporal.memory import DyRep, Jodie, MemoryModel, Tgn
from linkboard.baselines.neural.temporal.tgat import Tgat
from linkboard.baselines.neural.temporal.timeline import Timeline


def score(kind, steps, query, changed=None, later=1, times=None):
    """An untrained model's score after `steps`, with the feature of one event `changed`."""
    src, dst = np.array([event for step in steps for event in step]).T
    features = np.zeros((len(src), 1), np.float32)
    if changed is not None:
        features[changed] = 5
    bounds = {"train": np.cumsum([0, *map(len, steps)])}
    nothing = np.empty((10, 0), np.float32)
    times = np.arange(len(src)) if times is None else np.array(times)
    timeline = Timeline(src, dst, times, 10, False, bounds, features, nothing)
    torch.manual_seed(0)
    model = kind(timeline, Config(neighbours=2))
    replay_until(model, "val")
    return score_step(model, *np.array([[*query, len(src) + later]]).T)[0]


def matters(kind, steps, event):
    return abs(score(kind, steps, (0, 9), event) - score(kind, steps, (0, 9))) > 1e-6


class JodieWithoutProjection(Jodie):
    embed = MemoryModel.embed


class DyRepWithoutAttention(DyRep):
    message = MemoryModel.message


class TgnWithoutAttention(Tgn):
    embed = MemoryModel.embed


def forgetful(kind):
    class Forgetful(kind):
        def observe(self, stop):
            super().observe(stop)
            self.memory.zero_()
            self.partner_memory.zero_()

    return Forgetful


class CawnWithoutCounts(Cawn):
    def anonymise(self, visited):
        return 0 * super().anonymise(visited)


def projects_in_time(kind):
    return score(kind, [[(0, 1), (2, 3)]], (0, 1)) != score(
        kind, [[(0, 1), (2, 3)]], (0, 1), later=9
    )


def remembers_past_its_latest_contacts(kind):
    return matters(kind, [[(0, 1)], [(0, 2)], [(0, 3)]], event=0)


def takes_in_its_partners_memory(kind):
    return matters(kind, [[(1, 2)], [(0, 1)]], event=0)


def hears_its_partners_neighbourhood(kind):
    # Node 1's first event is in no memory of node 1: its second takes the place of that message.
    return matters(kind, [[(1, 2), (1, 3)], [(0, 1)]], event=0)


def hears_its_neighbours_news(kind):
    return matters(kind, [[(0, 1)], [(1, 2)]], event=1)


def reaches_two_hops_back_in_time(kind):
    steps = [[(2, 3), (1, 2), (0, 1), (1, 4)]]
    return [matters(kind, steps, event) for event in range(4)] == [False, True, True, False]


def sees_a_shared_neighbour(kind):
    # Node 9 wrote to 1 in one stream and to 2 in the other. Only the names differ in its walks.
    closing, apart = (score(kind, [[(0, 1), (9, to)]], (0, 9), times=[0, 0]) for to in (1, 2))
    return abs(closing - apart) > 1e-6


@pytest.mark.parametrize(
    ("mechanism", "model", "without"),
    [
        (projects_in_time, Jodie, JodieWithoutProjection),
        (remembers_past_its_latest_contacts, Jodie, forgetful(Jodie)),
        (takes_in_its_partners_memory, Jodie, forgetful(Jodie)),
        (hears_its_partners_neighbourhood, DyRep, DyRepWithoutAttention),
        (reaches_two_hops_back_in_time, Tgat, partial(Tgat, layers=1)),
        (remembers_past_its_latest_contacts, Tgn, forgetful(Tgn)),
        (hears_its_neighbours_news, Tgn, TgnWithoutAttention),
        (sees_a_shared_neighbour, Cawn, CawnWithoutCounts),
    ],
)
def test_mechanism(mechanism, model, without):
    assert mechanism(model)
    assert not mechanism(without)


def test_cawn_ignores_names_and_walks_only_back_in_time():
    steps, renamed = [[(2, 3), (1, 2), (0, 1), (9, 1)]], [[(7, 5), (4, 7), (8, 4), (3, 4)]]
    assert score(Cawn, steps, (0, 9)) == pytest.approx(score(Cawn, renamed, (8, 3)), abs=1e-7)
    assert reaches_two_hops_back_in_time(Cawn)
