"""How many of one import's hidden answers anyone can read in another."""

import pandas as pd

from ...packs.pack import Pack
from .renumbering import Renumbered


def given_away(hidden: Pack, other: Pack, with_test: bool) -> tuple[int, int]:
    """That count, and how many there are. `with_test`: whether `other`'s test is public too."""
    nodes, symmetric = hidden.table("nodes"), hidden.manifest.symmetric
    secrets = _facts(hidden, Renumbered(hidden, nodes, symmetric), ["test"])[0]
    columns = [name for name in ("node", "src", "dst", "time") if name in secrets]
    splits = ["train", "val", *["test"] * with_test]
    public = _facts(other, Renumbered(other, nodes, symmetric), splits)
    alike = [table[columns] for table in public if set(columns) <= set(table)]
    wanted = secrets[columns].drop_duplicates()
    return len(wanted.merge(pd.concat(alike).drop_duplicates())) if alike else 0, len(wanted)


def _facts(pack: Pack, renumbered: Renumbered, splits: list[str]) -> list[pd.DataFrame]:
    """Tables of the events, links or labelled nodes of these splits."""
    if pack.manifest.task_record.streams:
        return [renumbered.rows(pack.events(split)) for split in splits]
    tables = []
    for split in splits:
        if split == "train":
            tables += [renumbered.table(t) for t in ("edges", "labels") if pack.store.has(t)]
        else:
            answers = renumbered.answers(split)
            tables.append(answers if "node" in answers else answers[answers["label"] == 1])
    return tables
