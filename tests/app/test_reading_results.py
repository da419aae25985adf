"""How Results, Edges and Embeddings read a run: types, columns and plain words."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import gibcore
from gibcore.evaluation.clusters import unit_rows
from gibcore.graph.graph import Graph
from gibcore.results import embedding, model, what_if
from gibcore.ui.common import label_charts
from gibcore.ui.edges import edge_view, subgraph_link
from tests.app.test_clicks import picture
from tests.app.test_pages import button, checked, opened
from tests.app.test_views import figures, numbers
from tests.evaluation.two_mode import FILMS, USERS, films_and_users
from tests.helpers import make_graph


def table_with(app, column):
    return next(table.value for table in app.dataframe if column in table.value)


def group_sizes(app):
    return {trace["name"].strip(): len(numbers(trace["x"])) for trace in figures(app)[0]["data"]}


def test_the_pages_of_a_two_mode_graph():
    run = gibcore.train(films_and_users(), epochs=3)
    app = opened("edges", run=run.id, node="film 135", label="Horror")
    outer = picture(app).query("target != 135")
    assert len(outer) > 10 and set(outer["source"]) <= set(range(0, 135, 3))
    first = table_with(app, "leading").iloc[0]
    assert first["through"].startswith("user")
    assert all(int(film.split()[1]) % 3 == 0 for film in first["leading"].split("; "))
    assert any("no candidate" in part.value for part in opened("edges", run=run.id, node="user 0").markdown)

    app = opened("results", run=run.id, tab="candidates", label="Horror")
    assert table_with(app, "chance")["node"].str.startswith("film").all()
    assert "best_rank" not in table_with(app, "chance") and not [*run.folder.glob("*repeats*")]
    app.toggle[0].set_value(True)
    assert "rank ranges took" in checked(app).toast[0].value
    listed = table_with(app, "chance")
    assert listed[["best_rank", "worst_rank"]].dtypes.map(pd.api.types.is_integer_dtype).all()

    app = opened("embeddings", run=run.id, colour="Node type")
    assert group_sizes(app) == {"film": FILMS, "user": USERS}
    nearest = table_with(opened("embeddings", run=run.id, node="user 0"), "similarity")
    assert nearest["node"].str.startswith("user").all()


def test_embeddings_are_coloured_by_any_kind_of_column(monkeypatch):
    run, rows = gibcore.train(make_graph(), "vote"), np.arange(150)
    columns = {
        "age": np.where(rows < 10, np.nan, rows),
        "town": pd.Categorical(["<b>"] * 100 + [f"town {i}" for i in range(49)] + [None]),
        "views": [9] * 140 + [999_999] * 5 + [0] * 5,
        "pays": rows < 50,
        "joined": pd.to_datetime(["2020-01-01", "2021-07-02 12:00", None] * 50, format="mixed"),
    }
    monkeypatch.setattr(Graph, "node_columns", pd.DataFrame(columns))
    shown = {name: opened("embeddings", run=run.id, colour=f"Column: {name}") for name in columns}
    colours = {
        name: figures(shown[name])[0]["data"][-1]["marker"]["color"] for name in ("age", "joined", "views")
    }
    assert numbers(colours["age"]).tolist() == list(range(10, 150))
    assert set(numbers(colours["joined"])) == {2020, 2021.5}
    assert set(numbers(colours["views"]).round(6)) == {0, 1, 6}
    assert group_sizes(shown["pays"]) == {"True": 50, "False": 100}
    towns = group_sizes(shown["town"])
    assert (towns["&lt;b&gt;"], towns["Other values"], towns["No value"]) == (100, 30, 1)


@pytest.mark.parametrize(
    ("method", "changes", "width", "said", "unsaid"),
    [
        ("vote", {}, 4, "probability of each label, and nothing else", "hidden"),
        ("gcn", {"epochs": 1, "width": 8}, 8 + 4, "hidden state, beside its predicted", "components"),
        ("gcn", {"epochs": 1, "width": 8, "inputs": "raw"}, 8, "hidden state", "predicted"),
        ("sgib", {"epochs": 1, "width": 8, "preset": "paper"}, 8, "No label has shaped it", "averaged"),
        ("sgib", {"epochs": 1}, "", "wider region and its own features", "predicted"),
        ("spectral", {}, "", "eigenvectors", "encoder"),
        ("deepwalk", {"epochs": 1, "width": 8}, 8, "random walks", "encoder"),
        ("mlgib", {"epochs": 1}, "", "no hidden layer", "hidden state"),
    ],
)
def test_an_embedding_says_what_it_is_made_of(graph, method, changes, width, said, unsaid):
    sentence = embedding.made_of(gibcore.train(graph, method, **changes))
    assert f"{width} numbers" in sentence and said in sentence and unsaid not in sentence


def test_a_cluster_opens_as_a_subgraph(graph, monkeypatch):
    went = []
    monkeypatch.setattr("gibcore.ui.common.shell.go", lambda page, **query: went.append(query))
    run = gibcore.train(graph, "vote")
    app = opened("embeddings", run=run.id, clusters="3", cluster="1")
    assert any("embedding has 4 numbers" in caption.value for caption in app.caption)
    button(app, "Draw as a subgraph").click()
    checked(app)
    members = np.flatnonzero(run.coordinates(clusters=3)["cluster"] == 1)
    assert subgraph_link.unpack(went[0]["group"], 150).tolist() == members.tolist()


def test_with_many_labels_an_edge_is_left_out_for_the_chosen_one_first(monkeypatch):
    graph = make_graph(labels=6)
    run, (source, target) = gibcore.train(graph, epochs=2), graph.edges[20]
    expected = model.without_edge(run, source, target)
    assert np.abs(expected - run.probabilities(target)).max() > 1e-3
    each = [what_if.logit_without_edge(run, source, target, label) for label in range(6)]
    assert expit(each) == pytest.approx(expected, abs=1e-5)

    monkeypatch.setattr(edge_view, "MANY_LABELS", 5)
    ends = {"source": graph.node_ids[source], "target": graph.node_ids[target]}
    app = opened("edges", run=run.id, node=ends["target"], label="Label 2", **ends)
    assert table_with(app, "without")["without"].tolist() == pytest.approx([expected[2]], abs=1e-5)
    button(app, "Show all 6 labels").click()
    assert len(table_with(checked(app), "without")) == 6


def test_the_column_that_decides_a_label_leads_for_a_node_and_for_the_label():
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame({"noise": rng.normal(size=300), "town": rng.choice(["Leeds", "York", "Hull"], 300)})
    edges = pd.DataFrame(rng.integers(0, 300, (900, 2)), columns=["source", "target"])
    labels = pd.Series(np.where((nodes["town"] == "York") ^ (rng.random(300) < 0.1), "pays", "free"))
    gibcore.import_graph("towns", edges, labels, nodes.rename_axis("id").reset_index())
    run, node = gibcore.train("towns", epochs=2), (nodes["town"] == "York").idxmax()

    app = opened("edges", run=run.id, node=str(node), label="pays")
    own = table_with(app, "value")
    assert own.iloc[0][["column", "value"]].tolist() == ["town", "York"] and own["contribution"].iloc[0] > 0.5
    assert float(own["value"].iloc[1]) == pytest.approx(nodes["noise"][node], rel=1e-3)
    neighbours = table_with(app, "variance").set_index("name")["contribution"]
    assert own["contribution"].sum() == pytest.approx(neighbours["(itself)"])
    prior = run.explain(node, "pays").query("part == 'prior'")["contribution"].item()
    probability = run.predictions("all").set_index("node").at[str(node), "pays"]
    assert expit(prior + neighbours.sum()) == pytest.approx(probability, abs=1e-4)

    town, noise = table_with(
        opened("results", run=run.id, tab="columns", label="pays"), "others"
    ).itertuples()
    assert town.column == "town" and town.members > 0 > town.others and town.importance > 3 * noise.importance


def test_a_link_in_the_candidates_figure_is_as_wide_as_its_contribution(graph):
    run = gibcore.train(graph, epochs=2)
    view = {"tab": "candidates", "label": "Label 1", "view": "Figure", "links": "Contribution"}
    listed = run.candidates("Label 1", 20).index
    edges = picture(opened("results", run=run.id, **view))
    links = edges[edges["source"].isin(listed) & ~edges["target"].isin(listed)]
    parts = (
        run.explanations("Label 1").query("part == 'neighbour'").set_index(["node", "source"])["contribution"]
    )
    expected = [parts[tuple(graph.node_ids[ends])] for ends in links[["source", "target"]].to_numpy()]
    shown = [float(tooltip.split()[-1]) for tooltip in links["tooltip"]]
    assert len(shown) > 5 and shown == pytest.approx(expected, rel=0.01, abs=1e-4)


def test_the_label_dictionary_has_whole_names_with_alike_labels_together():
    names = [f"regulation of the metabolic process, kind {i % 2}{i}" for i in range(6)]
    vectors = np.eye(2)[np.arange(6) % 2] + np.random.default_rng(0).normal(0, 0.05, (6, 2))
    layout = label_charts.similarities(unit_rows(vectors), names).layout
    rows = [text.split("  <b>")[0] for text in layout.yaxis.ticktext]
    assert sorted(rows) == sorted(names) and len({name[-2] for name in rows[:3]}) == 1
    assert layout.xaxis.ticktext == tuple("123456")
