"""A click or a search acts on what the user saw, and a panel says what the picture said."""

import json
import re
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from streamlit.proto.WidgetStates_pb2 import WidgetStates
from streamlit.testing.v1 import AppTest

import gibcore
from gibcore.graph.graph import Graph
from gibcore.graph.names import Names
from gibcore.ui.common import pickers
from tests.app.test_pages import button, checked, opened
from tests.helpers import ROOT, make_graph


def click_row(app, table, row):
    """Send what the browser sends for a button of `table`, which may be from an earlier drawing."""
    states = WidgetStates()
    click = states.widgets.add(id=table.proto.button_click_widgets["action"])
    click.string_trigger_value.data = json.dumps({"row": row, "label": ""})
    return app._run(states)


def picture(app):
    (chart,) = app.get("echarts_chart")
    return json.loads(chart.proto.spec)["series"][0]


def test_a_late_click_never_acts_on_the_row_that_has_taken_its_place():
    def script():
        import pandas as pd
        import streamlit as st

        from gibcore.ui.common import widgets

        left = st.session_state.setdefault("left", [*"abcd"])
        if (row := widgets.table(pd.DataFrame({"id": left}), {"id": "Id"}, "table", "Remove")) is not None:
            del left[row]
            st.rerun()

    app = AppTest.from_function(script, default_timeout=60).run()
    seen = app.dataframe[0]
    click_row(app, seen, 0)
    click_row(app, seen, 2)  # meant for c, where d now stands
    assert app.session_state["left"] == [*"bcd"]
    click_row(app, app.dataframe[0], 1)
    assert app.session_state["left"] == [*"bd"]


def test_nodes_of_one_name_are_told_apart_in_a_select_box():
    names = pd.DataFrame({"name": ["twin", "twin", "other"], "aliases": "", "description": ""})
    graph = replace(Graph.build([*"abc"], [[0, 1]], None, np.eye(3, 1)), names=Names(names))
    assert pickers.node_titles(graph, [2, 1, 0]) == {2: "other", 1: "twin (b)", 0: "twin (a)"}


def test_a_search_opens_only_the_node_that_it_names():
    run = gibcore.train(make_graph(names=["STP22"]), "vote")
    app = opened("edges", run=run.id, node="node 5")
    app.text_input("node_search").set_value("STP2")
    assert checked(app).header[0].value == "node 5"
    assert any("No node is called “STP2”" in caption.value for caption in app.caption)
    button(app, "STP22").click()
    assert checked(app).header[0].value == "STP22"
    app.text_input("node_search").set_value("NODE 14")
    assert checked(app).header[0].value == "node 14"


def test_no_edge_between_two_neighbours_covers_an_arrow_into_the_centre():
    pairs = [(a, b) for a in range(7) for b in range(a)]  # so that each neighbour has one opposite
    run = gibcore.train(Graph.build(range(7), pairs, np.eye(7), np.zeros((7, 0), bool)), "sgib", epochs=1)
    series = picture(opened("edges", run=run.id, node="0", hops="2"))
    into_centre = [link["target"] == 0 for link in series["links"]]
    assert into_centre == [False] * 36 + [True] * 6  # the last lie on top

    xy, t = np.array([(node["x"], node["y"]) for node in series["data"]]), np.linspace(0, 1, 51)[:, None]
    middles = []
    for link in (link for link in series["links"] if link["source"] and link["target"]):
        start, end = xy[[link["source"], link["target"]]]
        dx, dy = (end - start) * link["lineStyle"]["curveness"]
        control = (start + end) / 2 + (dy, -dx)  # of ECharts' quadratic curve
        curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end
        assert np.hypot(*curve.T).min() > 40
        middles.append(tuple(curve[25].round()))
    assert len(set(middles)) == 30


def test_an_outer_edge_has_the_same_values_in_its_tooltip_and_its_panel():
    run = gibcore.train(graph := make_graph(), epochs=8)
    # An unlabelled neighbour is predicted in another pass than a labelled centre.
    centre = np.argmax(graph.labelled * (graph.adjacency @ ~graph.labelled * 1))
    view = {"run": run.id, "node": graph.node_ids[centre], "hops": "2"}
    pattern = r"(.+) → (.+?)(?:,.*)?<br>contribution (\S+), probability (\S+),"
    links = picture(opened("edges", **view))["links"]
    tooltips = [re.match(pattern, link["tooltip"]["formatter"]) for link in links if link["target"]]

    def gap_to_stored(tooltip):
        position = graph.position(graph.find(tooltip[1]), graph.find(tooltip[2]))
        return np.abs(run.array("probability")[:, position] / float(tooltip[4]) - 1).min()

    tooltip = max(filter(None, tooltips), key=gap_to_stored)
    assert gap_to_stored(tooltip) > 0.02
    source, target, contribution, probability = tooltip.groups()
    app = opened("edges", **view, source=source, target=target)
    (table,) = (table.value for table in app.dataframe if "uniform" in table.value)
    assert table["probability"].tolist() == pytest.approx([float(probability)], rel=0.006)
    assert any(f"It adds {contribution}" in text.value for text in app.markdown)


def test_no_later_streamlit_than_the_tested_one_is_installed():
    """The address handling, the server's start and the style sheet lean on its internals."""
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    (allowed,) = (Requirement(line).specifier for line in lines if line.startswith("streamlit"))
    tested = Version(version("streamlit"))
    assert tested in allowed
    assert f"{tested.major}.{tested.minor + 1}" not in allowed
