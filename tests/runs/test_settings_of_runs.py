import shutil
from dataclasses import replace

import numpy as np
import pytest

import gibcore
from gibcore import storage
from gibcore.data import store
from gibcore.runs import control
from gibcore.runs.store import code
from gibcore.runs.store.records import Record
from gibcore.studies import studies
from tests.helpers import cli, make_graph


@pytest.fixture(autouse=True)
def small():
    store.register("small", make_graph(60))


def test_an_ignored_setting_is_named_once_and_not_recorded():
    with pytest.warns(UserWarning, match="MLGIB ignores.*: message_width") as caught:
        run = gibcore.train("small", epochs=1, message_width=3)
    assert (len(caught), run.spec.changes) == (1, "epochs=1")
    with pytest.warns(UserWarning, match="ignores.*: samples"):
        gibcore.MLGIB(epochs=1, aib=False, samples=3).fit(gibcore.load("small"))
    assert cli("train", "small", "--method", "vote", "--set", "epochs=2").stderr.count("ignores") == 1


def test_a_study_gives_each_mlgib_its_own_settings_and_names_the_others():
    study = studies.plan("grid", ["small"], ["mlgib", "mlgib:paper"], 1, grid={"message_width": [4, 8]})
    assert [trial.point for trial in study.trials] == [{}, {"message_width": 4}, {"message_width": 8}]
    assert [trial.spec.settings.get("message_width") for trial in study.trials] == [None, 4, 8]
    (note,) = studies.ignored_notes(study, ["message_width"])
    assert note.startswith("MLGIB ignores")


def test_the_list_of_settings_has_both_mlgibs():
    rows = {line.split()[0]: line.split()[1:3] for line in cli("settings", "mlgib").stdout.splitlines()}
    assert (rows["vote"], rows["message_width"]) == (["True", "–"], ["–", "16"])


def test_a_run_of_the_published_model_is_repeated_as_that_model():
    spec = control.specify("small", preset="paper", changes={"message_width": 4, "inputs": "rich"})
    assert control.own_changes(spec) == {"message_width": 4, "inputs": "rich"}
    settings = spec.settings | {"scoring": "dictionary", "vote": True}  # as formats 1 to 3 could ask for it
    old = replace(spec, preset="default", settings=settings, changes="scoring=dictionary, message_width=4")
    assert control.again(Record("old", old, "stopped", 0)) == spec


def test_comments_and_docstrings_are_no_part_of_the_codes_digest(tmp_path, monkeypatch):
    shutil.copytree(code.PACKAGE / "ops", tmp_path / "ops")
    monkeypatch.setattr(code, "PACKAGE", tmp_path)

    def digest(source):
        (tmp_path / "ops" / "extra.py").write_text(source, encoding="utf-8")
        return code.digest()

    source = '"""About."""\ndef f():\n    """Old."""\n    return "#a"  # why\n'
    before = digest(source)
    for old, new in (("About", "More\n\nlines"), ("Old", 'New "words"'), ("why", "it's so\n\n    # and so")):
        assert digest(source.replace(old, new)) == before
    for old, new in (("#a", "#b"), ("return", "yield")):
        assert digest(source.replace(old, new)) != before


@pytest.mark.parametrize("may_map", [True, False])
def test_stored_files_are_mapped_only_where_they_may_be(may_map, monkeypatch):
    run = gibcore.train("small", epochs=1)
    monkeypatch.setattr(storage, "may_map", lambda: may_map)
    assert isinstance(run.array("embeddings").base, np.memmap) == may_map
    if not may_map:
        monkeypatch.setattr("safetensors.torch.load_file", None)  # it maps the file
    assert (run.explain(run.graph.node_ids[0], "Label 0")["part"] == "neighbour").sum() == run.graph.degree[0]
