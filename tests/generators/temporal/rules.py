"""The rules of the temporal tracks, restated with Python sets and checked step by step."""

from collections import Counter, defaultdict

import numpy as np
import pytest

from tests.generators.making import answered, pairs


def steps_of(pack, split):
    """For each step: its answers, the pairs during it, those before it, those before the split."""
    events, own = pack.events(), pack.events(split)
    stream, times = pairs(events), events["time"].to_numpy()
    before_split = set(stream[: own["event"].iloc[0]])
    earlier, read = set(), 0
    answers = answered(pack, split).groupby("step")
    for step, happened in own.groupby("step"):
        first, last = happened["time"].min(), happened["time"].max()
        start, stop = (times < first).sum(), (times <= last).sum()
        earlier.update(stream[read:start])
        read = start
        yield answers.get_group(step), set(stream[start:stop]), earlier, before_split


def check_positives(pack, split):
    """On every track, each event is one positive, and its negatives take its time and block."""
    events = pack.events(split)
    for track, rows in answered(pack, split).groupby("track", observed=True):
        positives = rows[rows["label"] == 1].sort_values("group")
        columns = ["step", "src", "dst", "time"]
        assert np.array_equal(positives[columns], events[columns]), track
        for column in ("step", "time", "block"):
            assert np.array_equal(rows[column], positives[column].to_numpy()[rows["group"]])
        assert track == "ranking" or (np.bincount(rows["group"]) == 2).all()


def check_pools(pack, split):
    """Historical and inductive negatives come from their pool for as long as it lasts."""
    sources, destinations = ends(pack)
    for answers, during, earlier, before_split in steps_of(pack, split):
        positives = set(pairs(answers[answers["label"] == 1]))
        pools = {"historical": earlier - during}
        pools["inductive"] = pools["historical"] - before_split
        negatives = answers[(answers["label"] == 0) & answers["track"].isin(list(pools))]
        for (track, _), rows in negatives.groupby(["track", "block"], observed=True):
            drawn, filled = pairs(rows[~rows["fill"]]), pairs(rows[rows["fill"]])
            assert set(drawn) <= pools[track]
            assert len(set(drawn)) == len(drawn) == min(len(rows), len(pools[track]))
            assert positives.isdisjoint(filled)
            assert all(u in sources and v in destinations and u != v for u, v in filled)


def check_fill_shares(pack, split):
    negatives = pack.answers(split).query("label == 0")
    shares = negatives.groupby("track", observed=True)["fill"].mean().to_dict()
    assert pack.manifest.splits[split].fill == pytest.approx(shares)


def check_forecast_steps(pack, split):
    events, window = pack.events(split), pack.manifest.statistics["window"]
    assert (events.groupby("time")["step"].nunique() == 1).all()
    since = events["time"] - events["time"].iloc[0]
    windows = since // window if window else since
    assert np.array_equal(events["step"], windows.rank(method="dense") - 1)
    for answers, during, earlier, _ in steps_of(pack, split):
        assert during.isdisjoint(pairs(answers[answers["label"] == 0]))
        positives = answers[answers["label"] == 1]
        assert positives["repeated"].tolist() == [pair in earlier for pair in pairs(positives)]


def check_anchored(pack, split, width):
    """Random and ranking negatives keep one end of their positive: if directed, the source."""
    either_end, (_, destinations) = is_symmetric(pack), ends(pack)
    for answers, during, earlier, _ in steps_of(pack, split):
        busy, partners = met_in(during, either_end), met_in(earlier, either_end)
        for track, wanted, most in (("random", 1, 0), ("ranking", width, width // 2)):
            rows = answers[answers["track"] == track]
            groups, fill = defaultdict(list), Counter(rows["group"][rows["fill"]].tolist())
            negatives = rows[rows["label"] == 0]
            for group, pair in zip(negatives["group"].tolist(), pairs(negatives), strict=True):
                groups[group].append(pair)
            positives = rows[rows["label"] == 1]
            for group, positive in zip(positives["group"].tolist(), pairs(positives), strict=True):
                verdicts = []
                for kept in positive if either_end else positive[:1]:
                    free = destinations - busy[kept] - {kept}
                    others = {u + v - kept for u, v in groups[group] if kept in (u, v)}
                    count = min(wanted, len(free))
                    known = min(most, len(partners[kept] & free))
                    verdicts.append(
                        (not free and track == "random" and fill[group] == 1)
                        or (
                            (either_end or all(u == kept for u, _ in groups[group]))
                            and others <= free
                            and len(others) == len(groups[group]) == count
                            and len(others & partners[kept]) >= known
                            and fill[group] == min(most, count) - known
                        )
                    )
                assert any(verdicts), (track, positive, groups[group])


def is_symmetric(pack):
    return not pack.manifest.directed and not pack.manifest.bipartite


def ends(pack):
    """The nodes that may be a source, and those that may be a destination."""
    sources, destinations = (set(pack.events()[end].tolist()) for end in ("src", "dst"))
    return (sources | destinations,) * 2 if is_symmetric(pack) else (sources, destinations)


def met_in(links, either_end):
    met = defaultdict(set)
    for u, v in links:
        met[u].add(v)
        if either_end:
            met[v].add(u)
    return met
