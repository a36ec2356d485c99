"""`--revises`, checked by the nodes' names."""

import numpy as np
import pytest

import linkboard
from tests.support.packs import imported_pack, some_links


def places(pack):
    """For each link, negative or labelled node by name: its split, part and label."""
    names = pack.table("nodes")["name"].to_numpy()
    ends = ["node"] if pack.task == "node" else ["src", "dst"]
    order = tuple if pack.manifest.directed else frozenset
    training = pack.table("labels" if pack.task == "node" else "edges")
    tables = {"train": training.assign(label=training.get("label", 1))}
    tables |= {s: pack.answers(s).merge(pack.queries(s)) for s in ("val", "test")}
    return {
        order(names[[row[end] for end in ends]]): (split, row.get("part"), row["label"])
        for split, table in tables.items()
        for row in table.to_dict("records")
    }


@pytest.mark.parametrize(("task", "directed"), [("link", False), ("link", True), ("node", False)])
def test_surviving_items_keep_their_side_and_part(tmp_path, task, directed):
    links = some_links(300, 2400)
    old = imported_pack(tmp_path / "1", task, links[:2000], directed=directed, description="Mail")
    corrected = np.vstack([links[60:], [(0, 300), (1, 301)]])
    corrected = corrected[(corrected != 7).all(axis=1)][::-1]  # without a node, in another order
    new = imported_pack(tmp_path / "2", task, corrected, directed=directed, version=2, revises=old)
    before, after = places(old), places(new)
    tested = [item for item, place in after.items() if place[0] == "test"]
    for item in before.keys() & after.keys():
        if task == "node" or after[item][2] == 1 or before[item][0] == after[item][0] == "test":
            assert after[item][:2] == before[item][:2], item
    assert new.manifest.description == "Mail"
    assert sum(item in before for item in tested) > 0.7 * len(tested)
    if task == "link":
        # Whether the earlier version has a query says little about whether it is a link.
        shared = np.mean([after[item][2] for item in tested if item in before])
        assert shared == pytest.approx(np.mean([after[item][2] for item in tested]), abs=0.03)
        answers = new.answers("test")
        assert (answers.groupby(["track", "block", "part"])["label"].nunique() == 2).all()


def test_revising_with_the_same_graph_changes_no_item(tmp_path):
    old = imported_pack(tmp_path / "1")
    assert places(imported_pack(tmp_path / "2", revises=old)) == places(old)


def test_what_cannot_be_revised_is_explained(tmp_path, stream_pack):
    old = imported_pack(tmp_path / "1")
    cases = {
        "lacks its nodes' names": {"revises": old.public_view()},
        "is not one": {"revises": stream_pack},
        "Leave out --task": {"revises": old, "task": "node"},
        "Pass --directed": {"revises": old, "directed": True},
        "None of these links": {"revises": old, "links": some_links() + 1000},
    }
    for message, options in cases.items():
        with pytest.raises(linkboard.LinkboardError, match=message):
            imported_pack(tmp_path / "2", **options)
