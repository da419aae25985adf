"""A sampled subgraph, beside the probability and variance of its edges or beside another run's."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gibcore.figures import sampled
from gibcore.figures.figure import Figure
from gibcore.graph.graph import Graph
from gibcore.results import figures
from gibcore.runs.results import Run, open_run
from gibcore.runs.store import records
from gibcore.studies import bottleneck
from gibcore.ui.common import charts, diagram_view, pickers, shell, url, widgets
from gibcore.ui.common.text import in_chart, plain
from gibcore.ui.edges import explanation_view, subgraph_controls, trust_view
from gibcore.ui.edges.subgraph_controls import Choice

HALF_WIDTH, FULL_WIDTH = 620, 1240


def show(run: Run) -> None:
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    choice = subgraph_controls.show(run, bar, st.container())
    if other := _other_run(run, bar):
        _side_by_side(run, other, choice)
    else:
        figure = _figure(run, choice, choice.layout(run))
        left, right = st.columns([2, 1], gap="medium")
        with right:
            chart = _scatter(run, figure, "first", 330)
        with left:
            picture(run.id, run.graph, figure, choice, "first", chart)
        if run.has("probability"):
            with right.container(horizontal=True):
                shell.link("edges", "Can they be trusted?", run=run.id, tab="trust")
                if not bottleneck.obstacle(run.record):
                    shell.link("bottleneck", "What does β do?", **st.query_params.to_dict())


def preview(run: Run, layer: int) -> None:
    """The sample with which the Subgraphs page opens."""
    nodes, title = figures.sample_of(run.graph, figures.USUAL_NODES, seed=0)
    choice = Choice(nodes, title, layer)
    picture(run.id, run.graph, _figure(run, choice, choice.layout(run, FULL_WIDTH)), choice, "first")


def picture(run: str, graph: Graph, figure: Figure, choice: Choice, key: str, chart: str = "") -> None:
    """The figure with its caption. A click opens a node or an edge on the Edges page."""
    with st.container(key=f"subgraph_{key}"):
        click = diagram_view.show(figure, heading=False, opens_edges=True, key=f"diagram_{key}", chart=chart)
    st.caption(f"**{plain(figure.title)}.** {plain(figure.about)} Click a node or an edge to open it.")
    ids = graph.node_ids
    kept = {"run": run, "show": "probability", "layer": choice.layer}
    if choice.label is not None:
        kept["label"] = graph.label_names[choice.label]
    if click.node is not None:
        shell.go("edges", node=ids[click.node], **kept)
    if click.edge:
        source, target = ids[list(click.edge)]
        shell.go("edges", node=target, source=source, target=target, **kept)


def _other_run(run: Run, bar: DeltaGenerator) -> Run | None:
    titles = {
        record.id: pickers.describe(record)
        for record in records.listing()[0]
        if record.has_result and record.id != run.id and record.spec.fingerprint == run.spec.fingerprint
    }
    if not titles:
        return None
    titles = {"": "No other run", **titles}
    about = "Another run on this graph, drawn with the same nodes in the same places."
    chosen = url.choice(
        bar.selectbox, "Beside", "beside", list(titles), format_func=titles.__getitem__, help=about, width=150
    )
    return open_run(chosen) if chosen else None


def _side_by_side(first: Run, second: Run, choice: Choice) -> None:
    placed = choice.layout(first, HALF_WIDTH)
    # Another model's variance is another quantity, and gets its own scale.
    alike = len({(run.method, run.preset, run.edge_values.layers) for run in (first, second)}) == 1
    pairs = {"first": (first, second), "second": (second, first)}
    for column, (key, (run, other)) in zip(st.columns(2, gap="medium"), pairs.items(), strict=True):
        figure = _figure(run, choice, placed, other if alike else None)
        column.markdown(f"**{plain(pickers.describe(run.record))}**")
        above, below = column.container(), column.container()
        with below:
            chart = _scatter(run, figure, key, 280)
        with above:
            picture(run.id, run.graph, figure, choice, key, chart)


def _figure(run: Run, choice: Choice, placed: sampled.Layout, same_scale: Run | None = None) -> Figure:
    values = run.edge_values
    layer = min(choice.layer, max(values.layers, 1))
    others = [same_scale.edge_values] if same_scale else []
    return sampled.figure(values, placed, choice.title, layer, choice.threshold, choice.label, others)


def _scatter(run: Run, figure: Figure, name: str, height: int) -> str:
    """Returns the chart's key, which holds only for these edges."""
    if not run.has("probability"):
        trust_view.no_weights(run)
        return ""
    trust_view.warning(run)
    if figure.edges.empty:
        return ""
    y, title = ("variance", "Variance") if run.has("variance") else ("uniform", "Equal share")
    hint = "Drag a box to pick edges out. Double-click to clear it."
    charts.heading(f"Probability against {title.lower()}", hint)
    names, traces = figure.nodes["name"].map(in_chart), []
    for random, edges in figure.edges.groupby("random"):
        look = {"color": charts.ORANGE, "symbol": "x"} if random else {"color": charts.BLUE}
        ends = zip(names[edges["source"]], names[edges["target"]], strict=True)
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": "Random edges" if random else "Other edges",
                "x": edges["probability"],
                "y": edges[y],
                "marker": {"size": 5, "opacity": 0.6, **look},
                "customdata": diagram_view.edge_ids(edges),
                "hovertext": [f"{source} → {target}" for source, target in ends],
                "hovertemplate": f"%{{hovertext}}<br>probability %{{x:.3g}}, {y} %{{y:.3g}}<extra></extra>",
            }
        )
    decades = figure.edges["probability"].min() < 0.02
    axis = {"type": "log", "dtick": 1 if decades else "D2", "tickformat": "~g"}
    chart = charts.figure(traces, "Probability", title, height, dragmode="select", xaxis=axis)
    key = widgets.key_for(f"edges_{name}", figure.edges[["probability"]])
    charts.show(chart, key, on_select="rerun")
    no_variance = "This model has no variance. An equal share is 1 over the receiver's neighbours and itself."
    means = explanation_view.variance_means(run) if run.has("variance") else no_variance
    st.caption(means + " The model saw most known labels." * run.has("final"))
    return key
