"""`--revises`: a corrected static graph, split as an earlier version was.

A new split would publish the old one's hidden answers. New negatives would too, since the queries
that two versions share would then be the links.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from ...errors import InputError
from ...packs.manifest import SPLITS, Openness, Split
from ...packs.pack import Pack
from ...packs.pairs import key_pairs, pair_keys, sorted_distinct
from ...packs.tasks.records import OFFICIAL, Shares
from ..static.drafts import SplitDraft
from .nodes import Nodes
from .renumbering import Renumbered
from .static_graph import StaticGraph

if TYPE_CHECKING:
    from .options import ImportOptions


def inherit(options: "ImportOptions", old: Pack) -> "ImportOptions":
    """What the host has not said is as it was in `old`."""
    manifest, origin = old.manifest, old.manifest.provenance
    if origin.kind != "import" or manifest.task_record.streams or OFFICIAL in manifest.tracks:
        raise InputError(
            f"--revises keeps the split of an imported link or node pack with drawn negatives, and "
            f"{old.ref} is not one. Leave it out; a stream keeps its split with --cut-offs."
        )
    if not old.store.has("nodes"):
        raise InputError(
            f"This copy of {old.ref} lacks its nodes' names. Give --revises the folder that "
            "`import` wrote, with both public/ and sealed/; or NAME@VERSION with --home."
        )
    if options.task not in (None, old.task):
        raise InputError(
            f"{old.ref} is a {old.task} pack, so its revision is too. Leave out --task."
        )
    seeded = options.seed is not None
    return replace(
        options,
        task=old.task,
        name=options.name or old.name,
        answers=options.answers or (None if seeded else cast(Openness, manifest.answers)),
        shares=options.shares or cast(Shares, tuple(origin.settings["split"])),
        description=options.description or manifest.description,
        licence=options.licence or origin.licence,
        credit=options.credit or origin.credit,
    )


class Revision:
    """An earlier pack's items, which are links or nodes, in the ids of the corrected `graph`."""

    def __init__(self, old: Pack, graph: StaticGraph) -> None:
        if graph.held_out or graph.parts is not None:
            raise InputError(
                "--revises keeps an earlier split, and these files bring one of their own. Leave "
                "out --revises, or drop their split."
            )
        two_kinds = graph.sources is not None
        if (graph.directed, two_kinds) != (old.manifest.directed, old.manifest.bipartite):
            raise InputError(
                f"This graph and {old.ref} differ in being directed or bipartite, so their links "
                "cannot be matched. Pass --directed and --bipartite as you did for that version."
            )
        nodes = Nodes(graph.names, graph.sources).table()
        renumbered = Renumbered(old, nodes, symmetric=not graph.directed)
        self._ref, self.notes = old.ref, cast(list[str], [])
        self._answers = {split: _keyed(renumbered.answers(split)) for split in SPLITS}
        training = "labels" if "node" in self._answers["test"] else "edges"
        self._train = _keyed(renumbered.table(training))["key"]

    def split(
        self, items: np.ndarray, shares: Shares, what: str, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """As `random_split`, but only new items are drawn."""
        side = np.full(len(items), -1)
        for number, keys in enumerate([self._train, *(self._answers[s]["key"] for s in SPLITS)]):
            side[np.isin(items, keys)] = number
        new = side < 0
        if new.all():
            raise InputError(
                f"None of these {what} is in {self._ref}. Is that the right pack, and do both name "
                "the nodes in the same way?"
            )
        side[new] = rng.choice(3, new.sum(), p=np.divide(shares, sum(shares)))
        self.notes.append(
            f"Kept {(~new).sum():,} {what} where {self._ref} has them, and split {new.sum():,} new."
        )
        return [items[side == number] for number in range(3)]

    def keep_negatives(
        self, split: Split, fresh: SplitDraft, links: np.ndarray, rng: np.random.Generator
    ) -> SplitDraft:
        """`fresh` with the earlier negatives. Each new link gets a new one, to hide among."""
        keys, old = pair_keys(**fresh.queries), self._answers[split]
        elsewhere = self._answers["val" if split == "test" else "test"]["key"]
        members = {}
        for track, used in fresh.tracks.items():
            positives = keys[used & (fresh.labels == 1)]
            earlier = old["key"][(old["track"] == track) & (old["label"] == 0)].to_numpy()
            earlier = rng.permutation(earlier[~np.isin(earlier, links)])
            drawn = keys[used & (fresh.labels == 0) & ~np.isin(keys, elsewhere)]
            kept = np.isin(positives, old["key"]).sum()
            offered = np.concatenate([earlier[:kept], rng.permutation(drawn), earlier[kept:]])
            members[track] = np.concatenate([positives, pd.unique(offered)[: len(positives)]])
        keys = sorted_distinct(np.concatenate(list(members.values())))
        return replace(
            fresh,
            queries=dict(zip(("src", "dst"), key_pairs(keys), strict=True)),
            labels=np.isin(keys, links).astype(np.int8),
            tracks={track: np.isin(keys, own) for track, own in members.items()},
        )

    def keep_parts(self, test: SplitDraft) -> None:
        if "part" in (old := self._answers["test"]):
            keys = _keyed(pd.DataFrame(test.queries))["key"]
            private = (old["part"] == "private").groupby(old["key"]).first().astype(int)
            test.parts = private.reindex(keys, fill_value=-1).to_numpy()


def _keyed(table: pd.DataFrame) -> pd.DataFrame:
    """With one number for each row's node or pair."""
    if "node" in table:
        return table.assign(key=table["node"].astype(np.int64))
    return table.assign(key=pair_keys(table["src"].to_numpy(), table["dst"].to_numpy()))
