"""Any value of a run's or study's file, replaced by one of another type."""

import copy
import json

import pytest

import gibcore
from gibcore.data import store
from gibcore.runs import control
from gibcore.runs.store import records
from gibcore.studies import studies, study_tables
from tests.helpers import make_graph

WRONG = ["text", 7, None, [[1]], {"a": [1]}, float("nan")]


@pytest.fixture(autouse=True)
def small():
    store.register("small", make_graph(40))


def damaged(content):
    """Each place, the wrong value put there, and the content with it."""
    for key in content if isinstance(content, dict) else range(len(content)):
        changes = [((key,), wrong, wrong) for wrong in WRONG if type(wrong) is not type(content[key])]
        if isinstance(content[key], dict | list):
            changes += [((key, *place), wrong, whole) for place, wrong, whole in damaged(content[key])]
        for place, wrong, value in changes:
            changed = copy.copy(content)
            changed[key] = value
            yield place, wrong, changed


def test_a_run_with_a_wrong_type_is_one_unreadable_entry():
    broken, sound = (gibcore.train("small", "vote", seed=seed).record for seed in range(2))
    path = broken.folder / "run.json"
    for place, wrong, content in damaged(json.loads(path.read_text())):
        path.write_text(json.dumps(content))
        found, unreadable = records.listing()
        assert {record.row()["run"] for record in found} | set(unreadable) == {broken.id, sound.id}
        assert sound in found
        free_form = {"settings", "facts"} & set(place[:-1])
        if isinstance(wrong, list | str) and not free_form:
            assert "damaged" in unreadable[broken.id], place


def test_a_study_with_a_wrong_type_is_one_unreadable_entry(home):
    broken, sound = (studies.plan("methods", ["small"], ["vote"], 1, {"label_rate": 0.5}) for _ in range(2))
    path = home / "studies" / f"{broken.id}.json"
    for place, wrong, content in damaged(json.loads(path.read_text())):
        path.write_text(json.dumps(content))
        found, unreadable = studies.listing()
        assert sound in found
        assert broken.id in unreadable or not isinstance(wrong, list), place
        if broken.id not in unreadable:
            assert len(study_tables.results(studies.find(broken.id))) == 1


def test_damaged_progress_is_as_none():
    record = control.submit(control.specify("small"), wake=False)
    record.report(stage="Training", history=7)
    assert record.progress()["history"] == []
