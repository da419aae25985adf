"""The form that turns uploaded files into a dataset."""

import tempfile
from dataclasses import Field, dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from gibcore.data import store
from gibcore.errors import GibError
from gibcore.importer import Imported, Options, Report, read_graph, save_dataset
from gibcore.ui import dataset_view
from gibcore.ui.shell import ASSETS
from gibcore.ui.text import plain

ROLES = {
    "edges": "A row for each edge: CSV or other text (also .gz), Excel or Parquet. Or SIF, GraphML or GEXF.",
    "labels": "Optional. A row for each node and label, a list in a cell, a column for each label, or one "
    "class column. Nodes with no entry are unlabelled, and get predictions.",
    "features": "Optional. A table of numbers with a column of node ids, or a .npy or .npz file.",
    "split": "Optional. The columns node and split, with train, val or test.",
}


@dataclass(frozen=True)
class _Attempt:
    """The outcome of reading one choice of files with one choice of options."""

    uploads: dict[str, str]  # the id of the upload in each role
    options: Options
    report: Report
    outcome: Imported | str  # a string says why the files were refused


def upload_form() -> str | None:
    """Draw the form. Returns the dataset's name in the run in which it is saved."""
    uploads = _uploaders()
    if "edges" not in uploads:
        st.session_state.pop("upload_attempt", None)
        if uploads:
            st.info("Add a file of edges to go on.")
        return None
    attempt = _attempt(uploads)
    # The places are the same with and without an error, so that the open tab stays open.
    verdict, reading, saving = st.container(), st.container(), st.container()
    with reading:
        _previews(attempt)
    if isinstance(attempt.outcome, str):
        verdict.error(plain(attempt.outcome))
        return None
    with verdict:
        dataset_view.counts(attempt.report.counts)
    with saving:
        st.markdown("**Report**\n" + "".join(f"\n- {plain(note)}" for note in attempt.report.notes))
        return _save(attempt.outcome)


def _uploaders() -> dict[str, Any]:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Only the edges are required. For files too big to upload, use `gibcore import`.")
        with st.popover("Sample files", icon=":material/download:"):
            st.caption("Synthetic data. The edges, labels, features and split belong together.")
            for path in sorted((ASSETS / "samples").iterdir(), key=lambda path: (path.suffix, path.stem)):
                if path.suffix != ".md":
                    st.download_button(
                        path.name, path.read_bytes, path.name, type="tertiary", on_click="ignore"
                    )
    places = [*st.columns(2), *st.columns(2)]
    uploads = {
        role: place.file_uploader(role.capitalize(), help=text, key=f"upload_{role}")
        for place, (role, text) in zip(places, ROLES.items(), strict=True)
    }
    return {role: upload for role, upload in uploads.items() if upload is not None}


def _key(option: Field, uploads: dict[str, str]) -> str:
    """A correction belongs to one upload, and goes with it. Attributes come with the edges."""
    return f"upload_{option.name}_{uploads.get(option.metadata['about'], uploads['edges'])}"


def _attempt(uploads: dict[str, Any]) -> _Attempt:
    ids = {role: upload.file_id for role, upload in uploads.items()}
    values = {option.name: st.session_state.get(_key(option, ids)) for option in fields(Options)}
    chosen: dict[str, Any] = {
        name: ",".join(value) if isinstance(value, list) else value
        for name, value in values.items()
        if value not in (None, "", [])
    }
    last: _Attempt | None = st.session_state.get("upload_attempt")
    report, options = Report(), Options()
    if last:  # a refusal may come before the later files are read, and their corrections must stay in view
        report.previews = {
            role: preview
            for role, preview in last.report.previews.items()
            if ids.get(role, ids["edges"]) == last.uploads.get(role, last.uploads["edges"])
        }
    outcome: Imported | str
    try:
        options = Options(**chosen)
    except GibError as error:
        return _Attempt(ids, options, report, str(error))
    if last and (last.uploads, last.options) == (ids, options):
        return last
    try:
        with st.spinner("Reading the files…"):
            outcome = _read(uploads, options, report)
    except GibError as error:
        outcome = str(error)
    attempt = st.session_state["upload_attempt"] = _Attempt(ids, options, report, outcome)
    return attempt


def _read(uploads: dict[str, Any], options: Options, report: Report) -> Imported:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        # Each file keeps its name, which gives its format and appears in messages.
        paths = {role: Path(scratch, role, Path(upload.name).name) for role, upload in uploads.items()}
        for role, path in paths.items():
            try:
                path.parent.mkdir()
                path.write_bytes(uploads[role].getbuffer())
            except OSError as error:
                raise GibError(
                    f"Cannot store {path.name}: {error.strerror}. Rename it or free space."
                ) from error
        return read_graph(**paths, options=options, report=report)


def _previews(attempt: _Attempt) -> None:
    previews = attempt.report.previews
    roles = [r for r in ROLES if r in attempt.uploads or (r != "split" and "attributes" in previews)]
    *tabs, last = st.tabs([*(f"{role.capitalize()} preview" for role in roles), "File format"])
    for tab, role in zip(tabs, roles, strict=True):
        with tab:
            preview = previews.get(role if role in attempt.uploads else "attributes")
            if preview is None:
                st.caption("No table was read from this file.")
            else:
                st.dataframe(preview)
            _corrections(role, preview, attempt)
    with last:
        _corrections("files", None, attempt)


def _corrections(about: str, preview: pd.DataFrame | None, attempt: _Attempt) -> None:
    attributes = attempt.report.previews.get("attributes")
    options = [option for option in fields(Options) if option.metadata["about"] == about]
    if attributes is None:
        options = [option for option in options if option.name != "id_attribute"]
    elif about not in attempt.uploads:  # attributes have neither a header nor a column of ids
        options = [option for option in options if not option.name.endswith(("_header", "_node_column"))]
    for start in range(0, len(options), 4):
        for place, option in zip(st.columns(4, vertical_alignment="bottom"), options[start:], strict=False):
            table = attributes if option.name == "id_attribute" else preview
            with place:
                _widget(option, [] if table is None else list(table), attempt)


def _widget(option: Field, columns: list[str], attempt: _Attempt) -> None:
    label, key = option.name.replace("_", " ").capitalize(), _key(option, attempt.uploads)
    common: dict[str, Any] = {"key": key, "help": plain(option.metadata["help"])}
    found = attempt.report.columns.get(option.name)
    automatic = f"{found} (automatic)" if found else "Automatic"
    if isinstance(option.default, bool):
        st.checkbox(label, option.default, **common)
    elif isinstance(option.default, int):
        st.number_input(label, min_value=0, value=option.default, **common)
    elif option.name == "min_weight":
        st.number_input(label, value=None, step=0.05, format="%g", placeholder="Keep all edges", **common)
    elif option.name.endswith("_columns"):
        choices = dict.fromkeys([*columns, *st.session_state.get(key, [])])
        st.multiselect(label, choices, placeholder=automatic, **common)
    elif option.name.endswith(("_column", "_attribute")) or option.metadata["choices"]:
        every = [*(option.metadata["choices"] or columns), st.session_state.get(key)]
        st.selectbox(label, dict.fromkeys(filter(None, every)), None, placeholder=automatic, **common)
    else:
        st.text_input(label, placeholder="None" if option.name == "missing_label" else automatic, **common)


def _save(imported: Imported) -> str | None:
    name = st.text_input("Dataset name", max_chars=64, key="upload_name", width=400).strip()
    taken = store.index().get(name, {}).get("report") is not None
    question = "Replace the dataset of this name. Earlier runs keep their own graph."
    replace = taken and st.checkbox(question, key=f"upload_replace_{name}")
    if not st.button("Save dataset", type="primary", key="upload_save"):
        return None
    try:
        save_dataset(name, imported, replace)
    except GibError as error:
        st.error(plain(error))
        return None
    return name
