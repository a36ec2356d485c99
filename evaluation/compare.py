"""Paired comparison of two sets of predictions, and grouping of many."""

import re
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..packs.load import PackLike, load
from ..packs.pack import Pack
from ..submissions.predictions import PredictionsLike, aligned
from ..submissions.report import Comparison, Difference, Part
from ..submissions.schemas import SUBMISSION_ID_PATTERN
from .blocks import BlockScores
from .intervals import LEVEL, Design
from .scorer import resolve_part, score_blocks
from .summary import Rounding, rounding_for

SIGNIFICANCE = 1 - LEVEL


def compare(
    pack: PackLike,
    a: PredictionsLike,
    b: PredictionsLike,
    split: str = "test",
    part: str = "public",
    *,
    server: str | None = None,
    token: str | None = None,
) -> Comparison:
    """Is `a` better than `b`? Each is predictions, or both are ids of entries on `server`."""
    if _is_entry(a) and _is_entry(b):
        from ..submissions.client import Client

        return Client(server, token).compare(pack, str(a), str(b))
    for given in (a, b):
        if isinstance(given, str) and not Path(given).exists():
            raise InputError(
                f"There is no file {given}. Give two prediction files, or the ids of two entries, "
                "which `linkboard board` shows."
            )
    pack = load(pack, server)
    chosen = resolve_part(pack.manifest, split, part)
    first, second = (
        score_blocks(pack, aligned(pack.manifest, predictions, split), split, [chosen])[chosen]
        for predictions in (a, b)
    )
    return compare_blocks(pack, first, second, chosen)


def compare_blocks(pack: Pack, a: BlockScores, b: BlockScores, part: Part) -> Comparison:
    design, shown, rule = Design.of(pack), rounding_for(part), pack.manifest.headline
    return Comparison(
        pack=pack.ref,
        part=part,
        headline=_difference(
            ("headline", rule.metric), a.headline(rule), b.headline(rule), design, shown
        ),
        tracks=[
            _difference(key, a.units(*key), b.units(*key), design, shown)
            for key in a.measures()
            if key in b.values  # an older scorer measured less
        ],
        conservative=design.conservative,
    )


def tiers(ranked: np.ndarray, design: Design) -> np.ndarray:
    """Group numbers, from 1, for (entries, blocks) values that are sorted best first.

    A group is its leader and the entries that follow, up to the first that a paired test tells
    from the leader. The leader was chosen as the best of all that remain, so the tests are
    Bonferroni-corrected for every pair among those.
    """
    groups = np.zeros(len(ranked), int)
    leader = 0
    while leader < len(ranked):
        remaining = len(ranked) - leader
        threshold = SIGNIFICANCE / max(remaining * (remaining - 1) / 2, 1)
        stop, stride = leader + 1, 4
        while stop < len(ranked):
            gaps = ranked[leader] - ranked[stop : stop + stride]
            apart = design.estimate(gaps).p_value() < threshold
            if apart.any():
                stop += int(apart.argmax())
                break
            stop, stride = stop + len(gaps), 2 * stride
        groups[leader:stop] = groups.max() + 1
        leader = stop
    return groups


def _difference(
    key: tuple[str, str], a_runs: np.ndarray, b_runs: np.ndarray, design: Design, shown: Rounding
) -> Difference:
    a, b = a_runs.mean(axis=0), b_runs.mean(axis=0)
    gap = design.estimate(a - b)
    low, high = (None if bound is None else shown(bound) for bound in gap.bounds(lowest=-1))
    unpaired = np.nan
    if design.cells is not None:
        from scipy.stats import mannwhitneyu  # slow to import

        unpaired = mannwhitneyu(a, b, nan_policy="omit").pvalue
    return Difference(
        track=key[0],
        metric=key[1],
        a=shown(np.nanmean(a)),
        b=shown(np.nanmean(b)),
        difference=shown(float(gap.value)),
        low=low,
        high=high,
        p_value=_two_digits(float(gap.p_value())),
        mann_whitney_p=_two_digits(unpaired),
    )


def _two_digits(p_value: float) -> float | None:
    """More digits mean nothing, and would give back the precision that rounding withholds."""
    return None if np.isnan(p_value) else float(f"{p_value:.2g}")


def _is_entry(value: object) -> bool:
    return (
        isinstance(value, str)
        and bool(re.fullmatch(SUBMISSION_ID_PATTERN, value))
        and not Path(value).exists()
    )
