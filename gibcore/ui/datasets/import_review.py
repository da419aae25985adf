"""What the importer made of a form's files: its report or its question, and the options that correct it."""

from collections.abc import Callable, Mapping
from dataclasses import Field, fields
from typing import Any

import pandas as pd
import streamlit as st

from gibcore.errors import GibError
from gibcore.figures.text import clipped
from gibcore.importer import Imported, Options, Question, Report
from gibcore.importer.options import NONE
from gibcore.ui.common.text import plain
from gibcore.ui.datasets.import_files import ROLES, Attempt, Form

_OPTIONS = {option.name: option for option in fields(Options)}
_MAY_BE_NONE = ("weight_column", "type_column", "name_column", "alias_columns", "description_column")


def attempt(form: Form, read: Callable[..., Imported]) -> Attempt:
    """Read the form's files, unless neither they nor the options have changed."""
    inputs = (
        {role: [file.file_id for file in files] for role, files in form.files.items()},
        {part: dict(values) for part, values in form.chosen.items() if values},
    )
    if form.attempt is None or form.attempt.inputs != inputs:
        report = Report()
        if form.attempt:  # a refusal may come before the later files are read, and they must stay in view
            report.previews = {p: t for p, t in form.attempt.report.previews.items() if p != "attributes"}
        outcome: Imported | GibError
        try:
            with st.spinner("Reading the files…"), form.paths() as paths:
                outcome = read(**paths, options=form.options(), report=report)
        except GibError as error:
            outcome = error.with_traceback(None)
        form.attempt = Attempt(inputs, report, outcome)
    return form.attempt


def refusal(form: Form, error: GibError) -> None:
    if not isinstance(error, Question):
        st.error(plain(error), icon=":material/error:")
        return

    def answer(values: Mapping[str, str]) -> None:
        for option, value in values.items():
            about = _OPTIONS[option].metadata["about"]
            form.choose(
                form.networks.index(error.network or "") if about == "edges" else about, option, value
            )

    with st.container(border=True, key=f"{form.key}_question"):
        st.markdown(f":material/help: **Which is right?** {plain(error.doubt)}")
        with st.container(horizontal=True):
            for number, (title, values) in enumerate(error.answers.items()):
                st.button(plain(title), key=f"{form.key}_answer_{number}", on_click=answer, args=(values,))


def summary(report: Report) -> None:
    """What was used, then the warnings. `notes` has the rest."""
    st.markdown(_listed(report.used))
    if report.warnings:
        st.warning(
            _listed(report.warnings) if report.warnings[1:] else plain(report.warnings[0]),
            icon=":material/warning:",
        )


def notes(report: Report) -> None:
    st.markdown(_listed(report.notes))


def corrections(form: Form, report: Report) -> None:
    """A tab for each file, with its first rows and its options."""
    attributes = report.previews.get("attributes")
    tabs: dict[str | int, tuple[str, str]] = {}  # each one's title, and its part of the report
    for position, name in enumerate(form.networks):
        title = f"Edges: {plain(clipped(name, 20))}" if len(form.networks) > 1 else "Edges preview"
        tabs[position] = title, f"edges:{name}"
    for role in list(ROLES)[1:]:
        from_attributes = attributes is not None and role in ("labels", "features")
        if role == "ontology" and role not in report.previews:
            continue  # an OBO file has neither rows nor options
        if role in form.files or from_attributes or form.chosen[role]:
            tabs[role] = f"{role.capitalize()} preview", role
    tabs["files"] = "File format", "files"
    places = st.tabs([title for title, _ in tabs.values()])
    for place, (part, (_, key)) in zip(places, tabs.items(), strict=True):
        is_file = isinstance(part, int) or part in form.files
        preview = report.previews.get(key) if is_file else None if part == "files" else attributes
        with place:
            if preview is not None:
                st.dataframe(preview)
            elif part != "files":
                st.caption("No table was read from this file.")
            grid = st.grid(4, min_column_width=180, vertical_alignment="bottom")
            for option in _offered(form, part, attributes is not None):
                table = attributes if option.name == "id_attribute" else preview
                with grid.container():
                    _widget(form, part, option, table, report.found.get(key, {}).get(option.name))


def _listed(sentences: list[str]) -> str:
    return "\n".join(f"- {plain(sentence)}" for sentence in sentences)


def _offered(form: Form, part: str | int, has_attributes: bool) -> list[Field]:
    about = "edges" if isinstance(part, int) else part
    names = [name for name, option in _OPTIONS.items() if option.metadata["about"] == about]
    if about != "files" and about not in form.files:  # attributes have neither a header nor a column of ids
        names = [name for name in names if not name.endswith(("_header", "_node_column"))]
    if "edges" not in form.files:
        names = [
            name
            for name in names
            if name not in ("keep_unmatched", "first_id", "decimal", "node_type_column")
        ]
    names = [name for name in names if name != "id_attribute" or has_attributes]
    return [_OPTIONS[name] for name in dict.fromkeys([*names, *form.chosen[part]])]


def _widget(
    form: Form, part: str | int, option: Field, table: pd.DataFrame | None, found: str | None
) -> None:
    name, key = option.name, f"{form.key}_{option.name}_{part}"
    label, value = name.replace("_", " ").capitalize(), form.chosen[part].get(name, option.default)
    common: dict[str, Any] = {
        "key": key,
        "help": plain(option.metadata["help"]),
        "on_change": lambda: form.choose(part, name, st.session_state[key]),
    }
    automatic = f"{clipped(found, 40)} (automatic)" if found else "Automatic"
    columns = [*([] if table is None else table), *[NONE] * name.endswith(_MAY_BE_NONE)]
    several = name.endswith("_columns") or name == "weight_column"
    if several:
        value = [] if value is None else [value] if value in columns else value.split(",")
    st.session_state[key] = value
    if isinstance(option.default, bool):
        st.checkbox(label, **common)
    elif isinstance(option.default, int):
        st.number_input(label, min_value=0, **common)
    elif isinstance(option.default, float):
        st.number_input(label, 0.0, 1.0, step=0.05, **common)
    elif name == "min_weight":
        st.number_input(label, value=None, step=0.05, format="%g", placeholder="Keep all edges", **common)
    elif several:
        st.multiselect(label, dict.fromkeys([*columns, *value]), placeholder=automatic, **common)
    elif name.endswith(("_column", "_attribute")) or option.metadata["choices"]:
        every = [*(option.metadata["choices"] or columns), value]
        st.selectbox(label, dict.fromkeys(filter(None, every)), None, placeholder=automatic, **common)
    else:
        st.text_input(label, None, placeholder="None" if name == "missing_label" else automatic, **common)
