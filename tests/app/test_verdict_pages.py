"""How the pages word a run's verdicts."""

import re

import pytest

import gibcore
from tests.app.test_pages import opened, said
from tests.evaluation.test_controls import rewired, shuffled
from tests.helpers import make_graph


def text(app):
    return " ".join(part.value for part in (*app.markdown, *app.caption))


def test_with_random_edges_nothing_says_yes():
    run = gibcore.train(rewired(make_graph(600)))
    results, checks = opened("results", run=run.id), opened("edges", run=run.id, tab="trust")
    assert all(
        re.search(r"Does the graph help\?\S+ &nbsp; :red-badge\[\*\*No\*", text(a)) for a in (results, checks)
    )
    assert "neighbour vote: not counted" in text(results)
    assert "Yes" not in text(checks) and "Does not count" in text(checks)
    assert "does not clearly beat a control" in said(checks)


def test_with_planted_edges_the_pages_say_what_they_add():
    run = gibcore.train(make_graph(600))
    results, found = opened("results", run=run.id), run.metrics["test"]
    assert f"**Yes**] &nbsp; Gain in macro-AUC: **{found['macro_auc'] - found['control_auc']:+.3f}" in text(
        results
    )
    assert all(f"{found[name]:.3f}" in text(results) for name in ("missing_ap", "missing_ap_network"))
    assert {"control_auc", "against_control", "missing_ap"} <= set(results.dataframe[0].value)

    hub = run.graph.node_ids[run.graph.degree.argmax()]
    edges, parts = opened("edges", run=run.id, node=hub, label="Label 1"), run.explain(hub, "Label 1")
    adds = edges.dataframe[0].value.set_index("name")["contribution"]
    assert adds["(itself)"] == pytest.approx(
        parts.query("part in ('own', 'feature')")["contribution"].sum(), abs=1e-5
    )
    drawn, rest = re.search(
        r"ones add (\S+) to the logit, and the other \d+ add (\S+\d)", text(edges)
    ).groups()
    received = parts.query("part == 'neighbour'")["contribution"].sum()
    assert float(drawn) + float(rest) == pytest.approx(received, abs=0.011)

    with pytest.warns(UserWarning, match="Don't trust"):
        applied = run.predict(shuffled(make_graph(600)))
    assert "Don't trust" in said(opened("results", run=applied.id))


def test_compare_warns_of_a_stopped_run(graph):
    whole, cut = (gibcore.train(graph, epochs=epochs).record for epochs in (2, 1))
    app = opened("compare", runs=[whole.id, cut.save(status="stopped").id])
    assert "was stopped after" in said(app) and "clear win" not in text(app)
