"""A task is one record, and nothing else needs to know its name."""

import ast
from dataclasses import replace
from pathlib import Path

import pytest

import linkboard
from linkboard.baselines.registry import BASELINES
from linkboard.packs.tasks import TASKS
from linkboard.packs.tasks.records import Code
from tests.support.packs import tiny_pack, tiny_spec
from tests.support.site import page_path

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_what_a_record_names_exists(task):
    named = [
        value for record in (task, *task.tracks, *task.official) for value in vars(record).values()
    ]
    assert all(callable(code.load()) for code in named if isinstance(code, Code))
    assert set(task.baselines) <= set(BASELINES)


def test_a_new_record_is_built_scored_and_shown(plain_site, tmp_path, monkeypatch):
    task = replace(TASKS["link"], name="ties", title="Guessing ties")
    monkeypatch.setitem(TASKS, task.name, task)
    pack = tiny_pack(tmp_path / "pack", tiny_spec() | {"task": task.name})
    plain_site.add(pack, keep=["baseline"])
    plain_site.work()
    assert linkboard.load(tmp_path / "pack").task == task.name
    assert "adamic-adar" in plain_site.methods(pack)
    assert task.title in plain_site.get(f"{page_path(pack)}/about").text


def test_no_source_compares_with_the_name_of_a_task():
    folders = ("cli", "service", "baselines", "generators", "evaluation", "submissions", "packs")
    found = [
        f"{path}:{node.lineno}"
        for folder in folders
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Compare) and "task" in ast.unparse(node.left)
        if any(isinstance(part, ast.Constant) and part.value in TASKS for part in ast.walk(node))
    ]
    assert found == []
