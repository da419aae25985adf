"""Small pieces that several pages use: scores, tables and downloads."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from gibcore.evaluation.glossary import METRICS
from gibcore.exports import tables
from gibcore.ui.common import states

FORMAT_NAMES = {
    ".csv": "CSV",
    ".parquet": "Parquet",
    ".xlsx": "Excel",
    ".html": "Report",
    ".npz": "NPZ",
    ".zip": "Projector TSV",
    ".txt": "Text",
    ".md": "Markdown",
    ".tex": "LaTeX",
    ".json": "JSON",
    ".safetensors": "Safetensors",
}
CLEAR = (
    "A win or a loss is clear when the 95% interval of the difference in test AUC leaves out 0, and that of "
    "the winner's AUC lies above 0.5. Anything less is a tie."
)
SHORT_TEXT = 10  # characters
WIDEST = 330  # pixels
ROW = 33  # pixels


def scores(values: Mapping[str, float | None], names: Iterable[str]) -> None:
    row = st.container(horizontal=True, gap="medium")
    for name in (name for name in names if name in values):
        shown = "undefined" if values[name] is None else f"{values[name]:.3f}"
        row.metric(METRICS[name].title, shown, help=METRICS[name].about, width="content")


def verdicts(column: pd.Series) -> str:
    """Wins, ties and losses over labels, in words."""
    words = {
        "win": ("clear win", "clear wins"),
        "tie": ("tie", "ties"),
        "loss": ("clear loss", "clear losses"),
    }
    counts = {verdict: int((column == verdict).sum()) for verdict in words}
    wins, ties, losses = (f"**{n} {words[verdict][n != 1]}**" for verdict, n in counts.items())
    return f"{wins}, {ties} and {losses} over the labels"


def number(label: str, about: str | None = None, form: str = "%.3f") -> Any:
    return st.column_config.NumberColumn(label, help=about, format=form)


def probability(label: str) -> Any:
    return st.column_config.ProgressColumn(label, min_value=0, max_value=1, format="%.2f")


def layer_switch(layers: int) -> int:
    """The layer whose edge values are shown; at first the last."""
    if layers < 2:
        return 1
    state = states.Edges.read().among("layer", options := range(1, layers + 1), layers)
    about = "Each layer chooses neighbours anew. The last one's choice bears most directly on the prediction."
    widget = partial(st.segmented_control, required=True) if layers < 5 else partial(st.selectbox, width=90)
    widget("Layer", options, help=about, **state.bind("layer"))
    return state.layer


def score_columns(table: pd.DataFrame) -> dict[str, Any]:
    """Column settings that explain the metrics among a table's headings."""
    return {
        term.title: number(term.title, term.about, "%.1f" if name == "seconds" else "%.3f")
        if pd.api.types.is_numeric_dtype(table[term.title])
        else st.column_config.TextColumn(help=term.about)
        for name, term in METRICS.items()
        if term.title in table
    }


def table(
    rows: pd.DataFrame, columns: Mapping[str, Any], key: str, action: str = "", most: int = 10
) -> int | None:
    """A sortable table of the named columns, `most` rows high. Returns the row whose button was clicked."""
    shown = rows[list(columns)]
    narrow = narrowed(shown.iloc[:, :-1])
    columns = {
        name: narrow[name] | {"label": setting} if name in narrow and isinstance(setting, str) else setting
        for name, setting in columns.items()
    }
    clicks = key
    if action:
        clicks = key_for(key, shown)
        shown = shown.assign(action=action)
        columns["action"] = buttons(clicks)
    st.container(key=key).dataframe(
        shown,
        hide_index=True,
        column_config=columns,
        key=key,
        placeholder="–",
        height=height(len(rows), most),
    )
    return clicked(clicks)


def key_for(name: str, rows: pd.DataFrame) -> str:
    """A widget's key that holds only for these rows, with this index, in this order.

    A click comes as a row number, and may come after the rows have changed. Under this key it is then
    dropped, and never acts on the row that has taken its place.
    """
    hashes = pd.util.hash_pandas_object(rows).to_numpy()
    return f"{name}_{hashlib.sha256(hashes.tobytes()).hexdigest()[:16]}"


def ticked(rows: pd.DataFrame, name: str, columns: Mapping[str, Any], most: int) -> list[str]:
    """A table with a box in each row. Returns the ids of the ticked rows, which are its index.

    The boxes are a column, and so move with their rows. Streamlit's own selection stays at its place on
    screen when the rows of a sorted table change.
    """
    session, ids = st.session_state, rows.index
    earlier_key, at_first = session.get(f"{name}_widget", (None, []))
    if earlier_key not in session:  # the page was left, and its widgets forgotten
        session[name] = []
    # Other rows or columns make a new widget. It starts from the ticks so far, and keeps later clicks itself.
    shape = hash((tuple(ids), str(rows.dtypes), session.get(f"{name}_version")))
    if (key := f"{name}_{shape}") not in session:
        at_first = session[name]
    session[f"{name}_widget"] = key, at_first
    boxes = pd.DataFrame({"tick": ids.isin(at_first)}, ids)
    edited = st.data_editor(
        boxes.join(rows).reset_index(drop=True),
        hide_index=True,
        column_config={**columns, "tick": st.column_config.CheckboxColumn("", width=36, pinned=True)},
        disabled=list(rows),
        key=key,
        placeholder="–",
        height=height(len(rows), most),
    )
    session[name] = ids[edited["tick"].eq(True).to_numpy()].tolist()
    return session[name]


def tick(name: str, ids: list[str]) -> None:
    """Tick just these rows of a `ticked` table."""
    st.session_state[name] = ids
    # A new widget, since the old one would lay the user's earlier clicks over these.
    st.session_state[f"{name}_version"] = st.session_state.get(f"{name}_version", 0) + 1


def buttons(key: str) -> Any:
    """The settings of a table's column of buttons. Its key should come from `key_for`."""
    return st.column_config.ButtonColumn("", type="secondary", pinned=True, key=f"{key}_click")


def clicked(key: str) -> int | None:
    click = st.session_state.get(f"{key}_click")
    return click.row if click else None


def narrowed(rows: pd.DataFrame, widest: int = WIDEST) -> dict[str, Any]:
    """Column settings that show long names whole, up to the width at which they would push numbers out.

    A table's own guess goes by its first rows alone.
    """
    texts = [name for name in rows if pd.api.types.is_string_dtype(rows[name])]
    lengths = {name: rows[name].head(1000).str.len().max() for name in texts}
    return {
        name: st.column_config.TextColumn(width=min(round(24 + 6.2 * length), widest))
        for name, length in lengths.items()
        if length > max(len(str(name)), SHORT_TEXT)
    }


def height(rows: int, most: int) -> Any:
    return "content" if rows <= most else round(ROW * (most + 1.5))  # half a row shows that there are more


def jump(label: str, titles: Mapping[int, str], go: Callable[[int], None]) -> None:
    """A select box that acts on a choice and keeps none. It does by keyboard what a table's buttons do."""

    def chosen() -> None:
        if st.session_state[key] is not None:
            go(st.session_state[key])

    st.session_state[key := f"jump_{label}"] = None
    st.selectbox(
        label, list(titles), None, titles.__getitem__, key, on_change=chosen, placeholder="Type or choose"
    )


def downloads(name: str, endings: Iterable[str], content: Callable[[str], bytes], label: str = "") -> None:
    """A button for each format. A file is made only when its button is pressed."""
    with st.container(horizontal=True, vertical_alignment="center"):
        if label:
            st.caption(label, width="content")
        for ending in endings:
            st.download_button(
                FORMAT_NAMES[ending],
                partial(content, ending),
                name + ending,
                key=f"download_{name}{ending}",
                icon=":material/download:",
                on_click="ignore",
            )


def table_downloads(name: str, rows: pd.DataFrame) -> None:
    downloads(name, (".csv", ".md", ".tex"), partial(tables.to_bytes, rows))


def confirmed(label: str, question: str, key: str, disabled: bool = False) -> bool:
    """A button for what cannot be undone, which asks first."""
    with st.popover(label, icon=":material/delete:", disabled=disabled, key=f"ask_{key}"):
        st.write(question)
        return st.button("Yes, delete", type="primary", key=f"confirm_{key}", disabled=disabled)
