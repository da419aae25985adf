"""Tables of numbers, categories, Booleans, dates and text."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer
from typer.testing import CliRunner

import gibcore
from gibcore.cli import app
from gibcore.data import catalogue, store
from gibcore.errors import GibError
from gibcore.importer import Question, Report, save_dataset
from gibcore.runs import alignment

N = 60
RNG = np.random.default_rng(0)
IDS = [f"n{i:02}" for i in range(N)]
EDGES = pd.DataFrame({"source": IDS, "target": np.roll(IDS, 1)})
CLASSES = RNG.choice(["red", "green", "blue"], N)
LABELS = pd.DataFrame({"node": IDS, "label": CLASSES})
WORDS = [f"w{i}" for i in range(70)]
TABLE = pd.DataFrame(
    {
        "node": IDS,
        "age": np.where(np.arange(N) % 7 == 0, np.nan, RNG.integers(18, 80, N)),
        "country": np.tile(["US", "DE", "NA"], N // 3),
        "active": np.arange(N) % 4 == 0,
        "joined": pd.Timestamp("2020-01-13") + pd.to_timedelta(np.arange(N) * 7, "D"),
        "page_name": [" ".join(RNG.choice(WORDS, 4)) for _ in IDS],
    }
)


def dense(graph):
    x = graph.features
    return pd.DataFrame(x.toarray() if sp.issparse(x) else x, columns=graph.feature_names)


def with_column(read, name, values, **options):
    """The import of a column, as a CSV file, beside one of numbers."""
    table = TABLE[["node", "age"]].assign(**{name: values})
    return read(EDGES, LABELS, table.to_csv(index=False), **options)


def cycled(*values):
    return [values[i % len(values)] for i in range(N)]


@pytest.mark.parametrize("given", [TABLE, TABLE.to_csv(index=False)], ids=["frame", "csv"])
def test_every_kind_of_column_is_encoded_under_its_name(read, given):
    graph = read(EDGES, LABELS, given).graph
    x = dense(graph)
    assert sp.issparse(graph.features)
    assert x["age"].tolist() == TABLE["age"].fillna(TABLE["age"].median()).tolist()
    for country in ("US", "DE", "NA"):
        assert x[f"country = {country}"].tolist() == (TABLE["country"] == country).tolist()
    assert x["active"].tolist() == TABLE["active"].tolist()
    assert x["joined"].tolist() == list(range(18274, 18274 + 7 * N, 7))
    assert x["joined: month"].tolist() == TABLE["joined"].dt.month.tolist()
    tfidf = TfidfVectorizer(min_df=2, binary=True).fit(TABLE["page_name"])
    words = [f"page_name: {word}" for word in tfidf.get_feature_names_out()]
    np.testing.assert_allclose(x[words], tfidf.transform(TABLE["page_name"]).toarray(), atol=1e-6)
    sources = ["age", *["country"] * 3, "active", "joined", "joined", *["page_name"] * len(words)]
    assert list(graph.feature_sources) == sources


def test_the_original_columns_come_back_from_the_store_with_those_that_were_unticked(read):
    table = TABLE.assign(height=np.arange(N) / 4, serial_id=np.arange(N) * 3).iloc[1:]
    save_dataset("t", read(EDGES, LABELS, table, exclude_columns=["active"]))
    gibcore.name_nodes("t", pd.DataFrame({"id": IDS, "name": [f"Node {i}" for i in IDS]}))
    graph = catalogue.load("t")
    found = graph.node_columns
    assert "active" not in graph.feature_sources
    assert {name: own.dtype.kind for name, own in found.items()} == {
        "age": "f",
        "country": "O",
        "joined": "M",
        "height": "f",
        "active": "b",
    }
    assert found.iloc[0].isna().all()
    pd.testing.assert_frame_equal(
        found.iloc[1:], table[list(found)], check_dtype=False, check_categorical=False
    )
    assert read(EDGES).graph.node_columns.shape == (N, 0)


def test_the_order_of_rows_and_columns_changes_nothing(read):
    graph = read(EDGES, LABELS, TABLE).graph
    shuffled = TABLE.sample(frac=1, random_state=0)
    assert store.save(read(EDGES, LABELS, shuffled.to_csv(index=False)).graph) == store.save(graph)
    pd.testing.assert_frame_equal(
        dense(read(EDGES, LABELS, shuffled.iloc[:, ::-1]).graph), dense(graph), check_like=True
    )


@pytest.mark.parametrize(
    ("name", "values", "features"),
    [
        ("chromosome", cycled(1, 2, 22, "X"), [" = 1", " = 2", " = 22", " = X"]),
        ("sex", cycled("X", "Y"), [" = X", " = Y"]),
        ("smoker", cycled("Yes", "no", ""), [""]),
        ("marked", cycled("x", ""), [" = x"]),
        ("country_id", cycled(49, 1), [" = 1", " = 49"]),
        ("zip", cycled("00501", "10115"), [" = 00501", " = 10115"]),
        ("city", cycled("New York", "San Jose"), [" = New York", " = San Jose"]),
        ("genres", cycled("a|b", "b", "c|a", "d"), [": a", ": b", ": c", ": d"]),
        ("tags", cycled(["a", "b"], [], ["c", "a"]), [": a", ": b", ": c"]),
        ("price", [f"${i},000.50" for i in range(1, N + 1)], [""]),
        ("body_mass_index", cycled(20, 25, 31), [""]),
        ("covid", cycled(0, 1), [""]),
        (
            "title",
            [f"{'新闻' if i % 2 else '足球'}{chr(0x5200 + i)}" for i in range(N)],
            [": 新", ": 球", ": 足", ": 闻"],
        ),
    ],
)
def test_what_a_column_becomes(read, name, values, features):
    assert with_column(read, name, values).graph.feature_names[1:] == tuple(name + end for end in features)


SENTENCES = [" ".join(RNG.choice(WORDS, 15)) for _ in IDS]


@pytest.mark.parametrize(
    ("name", "values", "why"),
    [
        ("facebook_id", np.arange(N) * 104729 + 10**12, "an id"),
        ("userId", np.arange(N) + 500, "an id"),
        ("symbol", [f"HLA-{i}" for i in range(N)], "an id"),
        ("ip", [f"10.0.{i}.1" for i in range(N)], "an id"),
        ("aliases", [f"A{i}|B{i}" for i in range(N)], "an id"),
        ("tax_id", 9606, "uninformative"),
        ("split", cycled("train", "test"), "the split"),
        ("description", TABLE["page_name"], "a description"),
        ("Gene function", TABLE["page_name"], "a description"),
        ("what it does", SENTENCES, "a description"),
        ("outcome", CLASSES, "a copy of the labels"),
        ("outcome", pd.Series(CLASSES).map({"red": "R", "green": "G", "blue": "B"}), "a copy of the labels"),
        ("outcome", pd.Series(CLASSES).map({"red": 7.5, "green": -1, "blue": 2}), "a copy of the labels"),
        ("outcome", np.where(np.arange(N) % 3, CLASSES == "red", np.nan), "a copy of the labels"),
        ("outcome", CLASSES == "blue", "a copy of the labels"),
        ("blurb", TABLE["page_name"] + " is " + CLASSES, "a copy of the labels"),
    ],
)
def test_what_is_left_out_is_said_and_can_be_asked_for(read, name, values, why):
    imported = with_column(read, name, values)
    assert imported.graph.feature_names == ("age",)
    assert imported.report.columns[name].objection == why
    assert any(f"“{name}”" in note and "Left out" in note for note in imported.report.as_dict()["notes"])
    if why not in ("an id", "uninformative"):
        asked = with_column(read, name, values, include_columns=name)
        assert set(asked.graph.feature_sources) == {"age", name}
        assert any("looks like a copy" in warning for warning in asked.report.warnings) == ("copy" in why)


def test_a_telling_column_is_no_copy_and_a_nodes_own_text_is_no_description(read):
    telling = np.where(np.arange(N) % 6, CLASSES, np.roll(CLASSES, 1))
    for name, values in (("guess", telling), ("abstract", SENTENCES)):
        imported = with_column(read, name, values)
        assert (name in imported.graph.feature_sources, imported.report.warnings) == (True, [])


def test_a_table_that_only_names_the_nodes_gives_no_features(read):
    assert read(EDGES, LABELS, nodes=TABLE.rename(columns={"page_name": "name"})).graph.features is None


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%b %d, %Y", "%d-%b-%y", "%Y%m%d"]
)
def test_ways_to_write_dates(read, form):
    graph = with_column(read, "start_date", TABLE["joined"].dt.strftime(form)).graph
    assert graph.node_columns["start_date"].tolist() == TABLE["joined"].tolist()


def test_unclear_and_wrong_dates(read):
    dates = cycled("01/02/2024", "03/04/2024")
    with pytest.raises(Question, match=r"line 2 has “01/02/2024”.*date_order"):
        with_column(read, "seen", dates)
    for order, month in (("day", 2), ("month", 1)):
        assert with_column(read, "seen", dates, date_order=order).graph.node_columns["seen"][0].month == month
    assert with_column(read, "seen", dates, exclude_columns="seen").graph.feature_names == ("age",)
    for wrong in ("soon", "2024-02-30", "02/13/2024"):
        with pytest.raises(GibError, match=f"line 4 has “{wrong}”"):
            with_column(read, "seen", ["13/02/2024"] * 2 + [wrong] + ["14/02/2024"] * (N - 3))


def test_a_column_is_unticked_on_the_command_line_and_in_an_estimator(write):
    files = [
        f"--{role}={write(f'{role}.csv', t.to_csv(index=False))}"
        for role, t in (("edges", EDGES), ("features", TABLE))
    ]
    done = CliRunner().invoke(app, ["import", "t", *files, "--set", "exclude_columns=page_name,joined"])
    assert "as you asked: “joined”, “page_name”" in done.stdout
    assert set(gibcore.load("t").feature_sources) == {"age", "country", "active"}

    frame = TABLE[["country", "age", "active"]].assign(y=CLASSES)  # numbered, as the graph's nodes are
    model = gibcore.MLGIB(epochs=1).fit(nx.cycle_graph(N), frame["y"], frame, exclude_columns=["age"])
    assert set(model.results_.graph.feature_sources) == {"country", "active"}
    with pytest.raises(GibError, match="no column “agee”"):
        gibcore.MLGIB().fit(nx.cycle_graph(N), frame["y"], frame, exclude_columns=["agee"])


def test_another_table_is_encoded_as_the_original_was(read):
    old = read(EDGES, LABELS, TABLE).graph
    few = TABLE.iloc[:3].assign(country=["US", "DE", "FR"], active="no", extra=1.5)
    few.loc[2, "page_name"] += " unheard"
    save_dataset("new", read(EDGES.iloc[1:3], features=few.iloc[::-1, ::-1].to_csv(index=False)))
    new = alignment.with_columns_of(catalogue.load("new"), old, True, Report())
    expected = dense(old).iloc[:3].assign(**{"country = NA": 0, "active": 0})
    pd.testing.assert_frame_equal(dense(new), expected, check_dtype=False)
    assert alignment.with_columns_of(catalogue.load("new"), old, False, Report()).feature_names[-1] == "extra"

    lacking = read(EDGES, features=TABLE, exclude_columns="country").graph
    with pytest.raises(GibError, match="lacks 1 feature of the original graph: “country”"):
        alignment.with_columns_of(lacking, old, True, Report())
    with pytest.raises(GibError, match="“age” must hold numbers, and not “old”"):
        alignment.with_columns_of(read(EDGES, features=TABLE.assign(age="old")).graph, old, True, Report())


@pytest.mark.filterwarnings("ignore:Don't trust")  # the labels are random
def test_predict_gives_the_same_embeddings_for_a_table_with_other_words_and_columns(read):
    save_dataset("old", read(EDGES, LABELS, TABLE))
    other = TABLE.assign(page_name=TABLE["page_name"] + cycled(" aaa", " zzz"), extra=cycled("p", "q"))
    save_dataset("new", read(EDGES, LABELS, other.iloc[::-1, ::-1]))
    run = gibcore.train("old", "sgib", epochs=1, width=16)
    np.testing.assert_allclose(
        run.predict("new").array("embeddings"), run.predict("old").array("embeddings"), atol=1e-5
    )
