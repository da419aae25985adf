"""A run's projection as a WebGL scatter plot, or its progress while it is being made."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.data import naming
from gibcore.evaluation.labels import label_lists
from gibcore.evaluation.projection import NAMES, Projection
from gibcore.figures.text import clipped, shortened, told_apart
from gibcore.results import embedding
from gibcore.runs import exports
from gibcore.runs.results import Run
from gibcore.runs.store import projections
from gibcore.ui.common import charts, pickers, shell, widgets
from gibcore.ui.common.text import in_chart, plain
from gibcore.ui.embeddings import selection_view
from gibcore.ui.embeddings.colouring import BACKGROUND, NO_VALUE, Colouring
from gibcore.ui.embeddings.selection_view import Selection

MOUSE = {"A node": "pan", "A group": "lasso"}  # Streamlit ignores clicks while the lasso is on
VIRIDIS = ["#46508f", "#2a788e", "#22a884", "#7ad151", "#f0d913"]  # cut at both ends, to show on any page
RED = "#e8262d"
Layer = tuple[np.ndarray, dict[str, Any]]  # rows of the picture, and how they are drawn


def show(
    run: Run,
    how: Projection,
    colours: Colouring,
    selection: Selection | None,
    mouse: str,
    main: bool,
    titled: bool,
) -> None:
    if titled:
        st.markdown(f"**{plain(pickers.describe(run.record))}**")
    picture = (
        projections.compute(run.record, how) if how.kind == "pca" else projections.cached(run.record, how)
    )
    if picture is None:
        _wait(run, how)
        return
    nodes, xy = picture["nodes"], picture["xy"]
    size = float(np.clip(220 / len(nodes) ** 0.5, 3, 10))
    layers = _layers(colours.of(run, nodes), size)
    if selection is not None:
        layers = _highlighted(layers, nodes, selection, size)
    hover = _hover(
        run.spec.fingerprint + naming.stamp(run.spec.dataset, run.spec.fingerprint),
        how.points,
        how.seed,
        run,
        nodes,
    )
    traces = [
        {
            "type": "scattergl",
            "mode": "markers",
            "x": xy[rows, 0],
            "y": xy[rows, 1],
            "hovertext": hover[rows],
            "hoverinfo": "text",
        }
        | look
        for rows, look in layers
    ]
    name, key = NAMES[how.kind], "embedding" if main else "second_embedding"
    bare = {"showticklabels": False, "showgrid": False, "zeroline": False}
    figure = charts.figure(
        traces, f"{name} 1", f"{name} 2", 460, xaxis=bare, yaxis=bare, dragmode=MOUSE[mouse],
        legend={"orientation": "h", "y": -0.09, "yanchor": "top", "itemsizing": "constant", "maxheight": 90},
        uirevision=f"{run.id}{how}",  # the zoom lasts as long as this does
    )  # fmt: skip

    def chosen() -> None:
        state = st.session_state[key]["selection"]
        picked = np.unique([nodes[layers[p["curve_number"]][0][p["point_index"]]] for p in state["points"]])
        if len(picked) and (state["lasso"] or state["box"]):
            selection_view.choose_group(run, picked)
        elif len(picked):
            selection_view.choose_node(run, picked[-1])

    charts.show(figure, key, on_select="ignore" if selection is None else chosen)
    st.caption(plain(embedding.made_of(run)))
    st.caption(_caption(picture, run.graph.num_nodes, how.kind))
    if main:
        settings: dict[str, Any] = how.model_dump() | {"clusters": colours.clusters}
        content = partial(exports.to_bytes, run, "coordinates", **settings)
        widgets.downloads(f"{run.id}-{how.kind}", (".csv", ".parquet"), content, "Coordinates and clusters:")
        content = partial(exports.to_bytes, run, "embeddings")
        widgets.downloads(
            f"{run.id}-embeddings", (".csv", ".parquet", ".npz", ".zip"), content, "Full embeddings:"
        )


def _layers(values: pd.Series, size: float) -> list[Layer]:
    marker, missing = {"size": size, "opacity": 0.8}, values.isna().to_numpy()
    if not isinstance(values.dtype, pd.CategoricalDtype):
        rows = np.argsort(values.to_numpy(), kind="stable")[: (~missing).sum()]  # the highest end up on top
        bar = {"title": {"text": in_chart(shortened(str(values.name), 60)), "side": "right"}, "thickness": 12}
        scale = {"color": values.to_numpy()[rows], "colorscale": VIRIDIS, "colorbar": bar}
        if len(rows) and (ends := np.quantile(scale["color"], [0.01, 0.99])).min() < ends.max():
            scale |= {"cmin": ends[0], "cmax": ends[1]}  # or one outlier would leave all others one colour
        blank = {
            "marker": marker | {"color": charts.GREY, "opacity": BACKGROUND[NO_VALUE]},
            "name": NO_VALUE,
        }
        return [(np.flatnonzero(missing), blank)] * bool(missing.any()) + [
            (rows, {"marker": marker | scale, "showlegend": False, "name": " "})
        ]
    layers, titles = [], told_apart(values.cat.categories, 36)
    for name, rows in values.groupby(values, observed=True).indices.items():
        index = values.cat.categories.get_loc(name)
        look = (
            {"color": charts.GREY, "opacity": BACKGROUND[name]} if name in BACKGROUND else charts.look(index)
        )
        trace = {"name": in_chart(titles[index]), "legendrank": index, "marker": marker | look}
        layers.append((name not in BACKGROUND, rows, trace))
    return [(rows, trace) for _, rows, trace in sorted(layers, key=lambda layer: layer[0])]


def _highlighted(layers: list[Layer], nodes: np.ndarray, selection: Selection, size: float) -> list[Layer]:
    """A star on one node, and rings on its nearest. A group keeps its colours, while all other nodes fade."""
    chosen = np.isin(nodes, selection.members)
    if not chosen.any():
        return layers
    if selection.kind == "node":
        rings = {"symbol": "circle-open", "color": RED, "size": size + 6, "line": {"width": 1.5}}
        star = {"symbol": "star", "color": RED, "size": size + 14, "line": {"width": 1.5, "color": "white"}}
        marks = {"Its nearest": (np.isin(nodes, selection.nearest), rings), "Selected": (chosen, star)}
        return layers + [
            (np.flatnonzero(marked), {"name": name, "legendrank": 5000, "marker": marker})
            for name, (marked, marker) in marks.items()
        ]
    return [
        (rows, look | {"marker": look["marker"] | _stressed(chosen[rows], size)}) for rows, look in layers
    ]


def _stressed(chosen: np.ndarray, size: float) -> dict[str, Any]:
    return {
        "opacity": np.where(chosen, 1, 0.15),
        "size": np.where(chosen, size + 2, size),
        "line": {"width": 0},
    }


@st.cache_resource(max_entries=4, show_spinner=False)
def _hover(content: str, points: int, seed: int, _run: Run, _nodes: np.ndarray) -> np.ndarray:
    graph = _run.graph
    names = [in_chart(name) for name in graph.titles[_nodes].tolist()]
    if graph.num_labels:
        names = [
            f"{name}<br>{in_chart(clipped(known, 80))}"
            for name, known in zip(names, label_lists(graph, _nodes), strict=True)
        ]
    return np.array(names, object)


def _caption(picture: projections.Picture, total: int, kind: str) -> str:
    count, score = len(picture["nodes"]), float(picture["trustworthiness"])
    text = f"All {total:,} nodes." if count == total else f"A random sample: {count:,} of {total:,} nodes."
    if not np.isnan(score):
        text += (
            f" **Trustworthiness {score:.2f}**: at 1, "
            "neighbours in the picture are neighbours in the embedding; 0.5 is chance."
        )
    return text + " Sizes of clusters and the gaps between them mean little." * (kind != "pca")


def _wait(run: Run, how: Projection) -> None:
    state = projections.progress(run.record, how)
    if state and "error" in state:
        st.error(plain(state["error"]))
    elif state:
        _progress(run, how)
        return
    else:
        st.info(
            f"{NAMES[how.kind]} has not been computed with these options. "
            "It runs in the background, and is kept with the run."
        )
    st.button(
        f"Compute {NAMES[how.kind]}",
        type="primary",
        key=f"compute_{run.id}",
        on_click=projections.start,
        args=(run.record, how),
    )


@st.fragment(run_every=1)
def _progress(run: Run, how: Projection) -> None:
    with shell.faults_shown():
        state = projections.progress(run.record, how)
        if not state or "error" in state or projections.cached(run.record, how):
            st.rerun()
        st.progress(min(state["share"], 1.0), f"{NAMES[how.kind]}: {state['stage']}…")
        st.caption("You can leave this page and come back.")
