"""Small pieces that several pages use: settings forms, scores, tables and downloads."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, get_args

import pandas as pd
import streamlit as st
from pydantic import BaseModel
from streamlit.delta_generator import DeltaGenerator

from gibcore.evaluation.glossary import METRICS
from gibcore.exports import tables
from gibcore.ui import url

FORMAT_NAMES = {
    ".csv": "CSV",
    ".parquet": "Parquet",
    ".npz": "NPZ",
    ".zip": "Projector TSV",
    ".md": "Markdown",
    ".tex": "LaTeX",
    ".json": "JSON",
    ".safetensors": "Safetensors",
}
CLEAR = (
    "A win or a loss needs the paired 95% interval of the difference in test AUC to exclude 0, and the "
    "winner to be clearly above chance. Anything less is a tie."
)
PAGE_ROWS = 15
LONG_TEXT = 22
ROW = 33  # pixels


def settings_form(
    start: BaseModel, key: str, names: Iterable[str] | None = None, columns: int = 2
) -> dict[str, Any]:
    """A widget for each setting, with its description as help. The caller checks the values."""
    fields, grid = (
        type(start).model_fields,
        st.grid(columns, min_column_width=120, vertical_alignment="bottom"),
    )
    values: dict[str, Any] = {}
    for name in fields if names is None else names:
        value, field = getattr(start, name), fields[name]
        label = name.upper() if name in ("aib", "hib") else name.replace("_", " ").capitalize()
        common: dict[str, Any] = {"key": f"{key}_{name}", "help": field.description}
        if field.annotation is bool:
            values[name] = grid.toggle(label, value, **common)
        elif choices := get_args(field.annotation):
            values[name] = grid.selectbox(label, choices, choices.index(value), **common)
        elif field.annotation is int:
            values[name] = grid.number_input(label, value=value, **common)
        else:
            step = 0.1 if value == 0 or value >= 0.1 else value / 2
            values[name] = grid.number_input(
                label, value=float(value), step=float(step), format="%g", **common
            )
    return values


def scores(values: Mapping[str, float | None], names: Iterable[str]) -> None:
    present = [name for name in names if name in values]
    grid = st.grid(
        max(len(present), 3) if len(present) < 8 else (len(present) + 1) // 2, min_column_width=140
    )
    for name in present:
        shown = "undefined" if values[name] is None else f"{values[name]:.3f}"
        grid.metric(METRICS[name].title, shown, help=METRICS[name].about, border=True)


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


def layer_switch(place: DeltaGenerator, layers: int) -> int:
    """The layer whose edge values are shown; at first the last."""
    if layers < 2:
        return 1
    about = "Each layer chooses neighbours anew. The last one's choice bears most directly on the prediction."
    widget = (
        partial(place.segmented_control, required=True) if layers < 5 else partial(place.selectbox, width=90)
    )
    return url.choice(widget, "Layer", "layer", range(1, layers + 1), layers, help=about)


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
        name: narrow[name] | {"label": given} if name in narrow else given for name, given in columns.items()
    }
    if action:
        shown = shown.assign(action=action)
        columns["action"] = st.column_config.ButtonColumn(
            "", type="secondary", pinned=True, key=f"{key}_click"
        )
    st.container(key=key).dataframe(
        shown,
        hide_index=True,
        column_config=columns,
        key=key,
        placeholder="–",
        height=height(len(rows), most),
    )
    click = st.session_state.get(f"{key}_click")
    return click.row if click else None


def narrowed(rows: pd.DataFrame) -> dict[str, Any]:
    """Column settings that keep long names from pushing the numbers out of view."""
    texts = [name for name in rows if pd.api.types.is_string_dtype(rows[name])]
    long = [name for name in texts if rows[name].head(1000).str.len().max() > LONG_TEXT]
    return {name: st.column_config.TextColumn(width=150) for name in long}


def height(rows: int, most: int) -> Any:
    return "content" if rows <= most else round(ROW * (most + 1.5))  # half a row shows that there are more


def paged(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """As many rows as one chart can hold, with a way to the others."""
    pages = -(-len(rows) // PAGE_ROWS)
    page = st.pagination(pages, key=f"{key}_{pages}") if pages > 1 else 1
    return rows.iloc[(page - 1) * PAGE_ROWS : page * PAGE_ROWS]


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
