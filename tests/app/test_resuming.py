"""What the pages offer for a run or study that did not finish."""

import shutil

import pytest

import gibcore
from gibcore.data import store
from gibcore.runs.store import records
from gibcore.studies import studies
from tests.app.test_pages import button, checked, opened, said
from tests.helpers import ROOT, make_graph


@pytest.fixture
def released(home, monkeypatch):
    monkeypatch.setattr("gibcore.runs.queue.wake", lambda: None)
    shutil.unpack_archive(ROOT / "tests" / "runs" / "workspace-v1.zip", home)


def test_the_result_from_before_a_killed_resume_is_shown_with_a_warning():
    store.register("small", make_graph())
    record = gibcore.train("small", "vote").record.save(status="running")
    app = opened("results", run=record.id)
    assert "was interrupted" in said(app)
    assert f"{record.summary['metrics']['test']['macro_auc']:.3f}" in [score.value for score in app.metric]
    assert button(app, "Resume")


def test_a_run_of_other_code_leads_to_a_new_run(released):
    app = opened("results", run=records.find("cut short").id)
    button(app, "Train as new").click()
    assert checked(app).query_params["run"] == records.find("cut short (again)").id


def test_a_study_of_other_code_leads_to_a_new_study(released):
    old = studies.find("votes")
    old.runs()[0].save(status="stopped")
    app = opened("studies", study=old.id)
    button(app, "Train as new").click()
    assert checked(app).query_params["study"] == studies.find("votes (again)").id
