"""Each model's defining mechanism, shown on a few events, and shown to go when it is removed."""

from dataclasses import replace
from functools import cache, partial
from itertools import permutations

import numpy as np
import pytest
import torch

from linkboard.baselines.neural.temporal.cawn import Cawn
from linkboard.baselines.neural.temporal.config import Config
from linkboard.baselines.neural.temporal.dygformer import DyGFormer
from linkboard.baselines.neural.temporal.loop import replay_until
from linkboard.baselines.neural.temporal.memory import DyRep, Jodie, MemoryModel, Tgn
from linkboard.baselines.neural.temporal.mixer import GraphMixer
from linkboard.baselines.neural.temporal.model import Moments
from linkboard.baselines.neural.temporal.tgat import Tgat
from linkboard.baselines.neural.temporal.timeline import Timeline
from linkboard.baselines.neural.temporal.tpnet import HOPS, TpNet, WalkProjections

from .conftest import score_step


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


class DyGFormerWithoutCounts(DyGFormer):
    def co_occurrences(self, sequences):
        return 0 * super().co_occurrences(sequences)


class TpNetWithoutWalks(TpNet):
    def relate(self, *groups):
        return [0 * features for features in super().relate(*groups)]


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
        (sees_a_shared_neighbour, DyGFormer, DyGFormerWithoutCounts),
        (sees_a_shared_neighbour, TpNet, TpNetWithoutWalks),
    ],
)
def test_mechanism(mechanism, model, without):
    assert mechanism(model)
    assert not mechanism(without)


def test_cawn_ignores_names_and_walks_only_back_in_time():
    steps, renamed = [[(2, 3), (1, 2), (0, 1), (9, 1)]], [[(7, 5), (4, 7), (8, 4), (3, 4)]]
    assert score(Cawn, steps, (0, 9)) == pytest.approx(score(Cawn, renamed, (8, 3)), abs=1e-7)
    assert reaches_two_hops_back_in_time(Cawn)


def test_graphmixer_reads_only_the_latest_contacts_with_a_frozen_clock():
    steps = [[(0, 1)], [(0, 2)], [(3, 4)], [(0, 3)]]
    assert [matters(GraphMixer, steps, event) for event in range(4)] == [False, True, False, True]
    clock = GraphMixer(random_timeline(), Config()).clock
    assert not any(weights.requires_grad for weights in clock.parameters())


def random_timeline(events=120, nodes=9):
    rng = np.random.default_rng(0)
    src, dst = rng.integers(nodes, size=(2, events))
    bounds, nothing = {"train": np.arange(0, events + 1, 10)}, np.empty((events, 0), np.float32)
    time = rng.integers(5, size=events).cumsum()
    return Timeline(src, dst, time, nodes, False, bounds, nothing, nothing[:nodes])


def test_jodie_measures_idle_time_by_the_gaps_between_a_nodes_training_events():
    timeline = replace(random_timeline(), bounds={"train": np.array([0, 80])})
    times = {node: [] for node in range(9)}
    for event in range(80):
        for end in (timeline.src, timeline.dst):
            times[end[event]].append(timeline.time[event])
    gaps = np.concatenate([np.diff(own) for own in times.values()])
    assert timeline.node_gaps == pytest.approx((gaps.mean(), gaps.std()))


@pytest.mark.parametrize("steps", [[[(0, 1), (2, 3)]], [[(0, 1)], [(0, 1)]]])
def test_jodie_scores_where_no_node_returns_or_all_gaps_are_equal(steps):
    assert np.isfinite(score(Jodie, steps, (0, 1)))


def test_dygformer_counts_each_node_in_both_sequences():
    sequences = np.random.default_rng(0).integers(5, size=(8, 6))
    sequences[::3, 4:] = -1
    counts = DyGFormer(random_timeline(), Config()).co_occurrences(sequences)
    for found, within in zip(counts, (sequences, np.roll(sequences, 4, axis=0)), strict=True):
        expected = (sequences[:, :, None] == within[:, None]).sum(axis=2) * (sequences >= 0)
        assert np.array_equal(found, expected)


def test_tpnet_sums_every_walk_back_in_time():
    timeline, rate = random_timeline(), 0.01
    walks = WalkProjections(timeline, rate, torch.eye(9))
    for start in range(0, 120, 10):
        walks.add(slice(start, start + 10))
    faded = np.exp(-rate * (timeline.time[-1] - timeline.time))

    @cache
    def reached(node, hops, before):
        if not hops:
            return np.eye(9)[node]
        return np.zeros(9) + sum(
            faded[event] * reached(other, hops - 1, event // 10 * 10)
            for event in range(before)
            for own, other in permutations((timeline.src[event], timeline.dst[event]))
            if own == node
        )

    expected = [[reached(node, hops, 120) for hops in range(HOPS + 1)] for node in range(9)]
    np.testing.assert_allclose(walks.read(np.arange(9)), expected, rtol=1e-4)


@pytest.mark.parametrize("kind", [Jodie, Tgn])
@torch.no_grad()
def test_a_memory_that_lags_is_read_as_if_it_had_just_observed(kind):
    model, nodes = kind(random_timeline(), Config()).eval(), np.arange(9)

    def embedded(stops, known):
        model.reset()
        for stop in stops:
            model.observe(stop)
        return model.embed(Moments(np.resize(nodes, len(known)), known, np.full(len(known), 80)))

    lagging = embedded([2, 6], np.repeat([6, 8, 30], 9))
    prompt = [embedded(stops, np.full(9, stops[-1])) for stops in ([2, 6], [2, 6, 8], [2, 6, 30])]
    np.testing.assert_allclose(lagging, torch.cat(prompt), atol=1e-6)
