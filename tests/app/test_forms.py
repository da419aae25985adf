"""The forms that train a run and apply one."""

from dataclasses import replace

import gibcore
from gibcore.data import store
from tests.app.test_pages import button, checked, opened, said


def field(fields, label):
    return next(field for field in fields if field.label == label)


def test_a_setting_that_is_put_back_follows_the_preset_again():
    app = opened("train")
    usual = field(app.number_input, "Epochs").value
    field(app.number_input, "Epochs").set_value(usual + 1)
    assert f"epochs={usual + 1}" in checked(app).code[0].value
    field(app.number_input, "Epochs").set_value(usual)
    checked(app)
    app.query_params["preset"] = "paper"
    assert checked(app).code[0].value == "gibcore train demo --method mlgib --preset paper"


def test_no_graph_is_chosen_for_the_user_and_a_choice_shows_what_does_not_match(graph):
    store.register("other", replace(graph, node_ids="other " + graph.node_ids))
    app = opened("results", run=gibcore.train(graph, epochs=1).id, tab="apply")
    assert field(app.selectbox, "Graph").value is None
    assert button(app, "Apply").disabled
    field(app.selectbox, "Graph").set_value("other")
    assert "0 of this graph's 150 nodes" in said(checked(app))
    assert not button(app, "Apply").disabled
