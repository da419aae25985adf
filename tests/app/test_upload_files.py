"""Which files and options the upload form holds, as files come and go."""

from io import BytesIO
from uuid import uuid4

import pytest
import streamlit as st

from gibcore.errors import GibError
from gibcore.importer import read_graph
from gibcore.ui.datasets import column_ticks, import_review
from gibcore.ui.datasets.import_files import Form

SOUND = "source,target,weight\nA,B,1\nB,C,9\n"


@pytest.fixture
def form(monkeypatch):
    monkeypatch.setattr(st, "session_state", {})
    return Form("upload")


def upload(form, role, name, text):
    file = BytesIO(text.encode())
    file.name, file.file_id = name, uuid4()
    form.intake[role] = "drawn"
    st.session_state["uploader"] = [file] if role == "edges" else file
    form._take(role, "uploader")
    return import_review.attempt(form, read_graph).outcome


def test_options_go_with_their_file(form):
    upload(form, "edges", "first.csv", SOUND)
    form.choose(0, "min_weight", 5)
    form.choose("files", "decimal", "comma")
    assert len(upload(form, "edges", "first.csv", SOUND).graph.edges) == 1
    form._remove("edges", 0)
    assert len(upload(form, "edges", "second.csv", SOUND + "C,D,0.5\n").graph.edges) == 3

    upload(form, "labels", "first.csv", "node,label\nA,x\nB,z\n")
    form.choose("labels", "missing_label", "z")
    assert upload(form, "labels", "second.csv", "node,label\nA,x\nB,z\n").graph.label_names == ("x", "z")


def test_a_corrected_file_takes_the_place_of_the_broken_one(form):
    upload(form, "edges", "sound.csv", SOUND)
    assert isinstance(upload(form, "edges", "broken.csv", "source,target\nA,B\nC,\n"), GibError)
    assert len(upload(form, "edges", "mended.csv", "source,target\nA,B\nC,A\n").graph.edges) == 3
    assert form.networks == ["sound", "mended"]


def test_a_file_that_is_asked_about_gives_way_only_to_its_namesake(form):
    upload(form, "edges", "near.csv", "source,target,km\nA,B,2\nB,C,6\n")
    upload(form, "edges", "other.csv", SOUND)
    assert form.networks == ["near", "other"]
    upload(form, "edges", "near (1).csv", SOUND)
    assert form.networks == ["other", "near (1)"]


def test_a_column_is_unticked_and_a_description_is_ticked(form):
    def tick(name, ticked):
        st.session_state["tick"] = ticked
        column_ticks._ticked(form, form.attempt.report, name, "tick")
        return set(import_review.attempt(form, read_graph).outcome.graph.feature_sources)

    upload(form, "edges", "edges.csv", SOUND)
    table = 'node,age,"size, cm",description\nA,1,4,red fox\nB,2,5,red hen\nC,3,7,old hen\n'
    assert set(upload(form, "features", "table.csv", table).graph.feature_sources) == {"age", "size, cm"}
    assert tick("size, cm", False) == {"age"}
    assert tick("description", True) == {"age", "description"}
    assert tick("size, cm", True) == {"age", "size, cm", "description"}
    assert tick("description", False) == {"age", "size, cm"}
    assert form.chosen["features"] == {}
