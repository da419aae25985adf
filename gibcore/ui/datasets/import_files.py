"""Uploaded files and their options, kept in the session.

Streamlit empties an uploader that a rerun does not draw, as when another tab is open. So an uploader here
only takes a file in, and the form holds it from then on.
"""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

import streamlit as st

from gibcore.errors import GibError
from gibcore.figures.text import clipped
from gibcore.importer import Imported, Options, Question, Report, named_networks, options_from
from gibcore.ui.common.text import plain

ROLES = {
    "edges": "A row for each edge, with any weights: CSV or other text (also .gz), Excel or Parquet. Or a "
    "matrix, SIF, GraphML, GEXF, GML, Pajek or CX. Each file is a network on the same nodes.",
    "nodes": "Optional. The nodes' ids with their names, aliases and descriptions. The other files may then "
    "use any of these. To learn from its columns, give it as the features too.",
    "labels": "Optional. A row for each node and label, a list in a cell, a column for each label, one class "
    "column, or a GMT, GMX, GAF or JSON file. Nodes with no entry are unlabelled, and get predictions.",
    "ontology": "Optional. An OBO file such as go-basic.obo, or a table of children and parents. Each node "
    "then also gets the ancestors of its labels.",
    "features": "Optional. A table with a column of node ids and any numbers, categories, Booleans, dates or "
    "text. It may be the file of labels again. Or a .npy or .npz file.",
    "split": "Optional. The columns node and split, with train, val or test.",
    "label descriptions": "Optional. A column of labels and one of descriptions.",
}


@dataclass(frozen=True)
class Attempt:
    """The outcome of reading one choice of files with one choice of options."""

    inputs: object
    report: Report
    outcome: Imported | GibError


@dataclass
class Form:
    key: str
    files: dict[str, list[Any]] = field(default_factory=dict)  # by role; only the edges may have several
    # By role, or by an edge file's position, so that they pass to a corrected file of the same name.
    chosen: dict[str | int, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    # By role. A new value empties that uploader, and leaves an upload under way in another alone.
    intake: dict[str, str] = field(default_factory=lambda: defaultdict(lambda: uuid4().hex))
    attempt: Attempt | None = None
    replaced: str = ""  # says which edge file the last upload took the place of

    @classmethod
    def of_session(cls, key: str) -> "Form":
        form: Form = st.session_state.setdefault(f"{key}_form", cls(key))
        return form

    def clear(self) -> None:
        del st.session_state[f"{self.key}_form"]

    @property
    def networks(self) -> list[str]:
        return (
            list(named_networks([file.name for file in self.files["edges"]])) if "edges" in self.files else []
        )

    def options(self) -> Options:
        own = {name: self.chosen[position] for position, name in enumerate(self.networks)}
        general = [values for part, values in self.chosen.items() if isinstance(part, str)]
        return options_from({k: v for values in general for k, v in values.items()} | {"per_network": own})

    def choose(self, part: str | int, option: str, value: Any) -> None:
        self.chosen[part].pop(option, None)
        if value not in (None, "", []):
            self.chosen[part][option] = ",".join(value) if isinstance(value, list) else value

    def uploader(self, role: str, title: str = "", about: str = "") -> None:
        widget = f"{self.key}_intake_{role}_{self.intake[role]}"
        with st.container(key=f"{self.key}_{role.replace(' ', '_')}", gap="xsmall"):
            st.file_uploader(
                title or role.capitalize(),
                accept_multiple_files=role == "edges",
                help=about or ROLES[role],
                key=widget,
                on_change=self._take,
                args=(role, widget),
            )
            row = st.container(horizontal=True, gap="xsmall")
            for position, file in enumerate(self.files.get(role, ())):
                row.button(
                    plain(clipped(file.name, 40)),
                    key=f"{self.key}_remove_{role}_{position}",
                    help="Remove this file",
                    icon=":material/close:",
                    icon_position="right",
                    on_click=self._remove,
                    args=(role, position),
                )
            if role == "edges" and self.replaced:
                st.caption(plain(self.replaced))

    @contextmanager
    def paths(self) -> Iterator[dict[str, Any]]:
        """The files on disk, as the importer's keywords. Each keeps its name, which gives its format."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            found = {
                role.replace(" ", "_"): [_stored(file, Path(scratch, role)) for file in files]
                for role, files in self.files.items()
            }
            yield {role: paths if role == "edges" else paths[0] for role, paths in found.items()}

    def _take(self, role: str, widget: str) -> None:
        if not (given := st.session_state[widget]):
            return
        del self.intake[role]
        given = given if role == "edges" else [given]
        held = [file.name for file in self.files.get(role, ())]
        if held and not set(held) & {file.name for file in given}:
            position = self._corrected(given[0].name) if role == "edges" else 0
            if position is not None:
                self._remove(role, position)
                if role == "edges":
                    self.replaced = f"{given[0].name} took the place of {held[position]}."
        files = [*self.files.get(role, ()), *given]
        self.files[role] = list({file.name: file for file in files}.values())  # the same name replaces

    def _corrected(self, name: str) -> int | None:
        """The position of the edge file that a new one corrects, while the import is refused."""
        if self.attempt is None or not isinstance(error := self.attempt.outcome, GibError):
            return None
        for position, network in enumerate(self.networks):
            # A file that is only asked about, or whose ids the labels lack, may be sound.
            broken = self.attempt.report.part == f"edges:{network}" and not isinstance(error, Question)
            if broken or re.match(rf"{re.escape(network)}[\W_]", name):
                return position
        return None

    def _remove(self, role: str, position: int) -> None:
        """The file's options go with it, and so do those of the format, which may have been set for it."""
        part = f"edges:{self.networks[position]}" if role == "edges" else role
        if self.attempt:
            self.attempt.report.previews.pop(part, None)
        self.replaced = ""
        self.chosen.pop("files", None)
        del self.files[role][position]
        if role == "edges":
            for later in range(position, len(self.files[role]) + 1):
                self.chosen[later] = self.chosen.pop(later + 1, {})
        # Without a file of their own, labels and features come from the attributes of a graph file.
        for other in ROLES if role == "edges" else [role]:
            if not self.files.get(other):
                self.files.pop(other, None)
                self.chosen.pop(other, None)


def _stored(file: Any, folder: Path) -> Path:
    path = folder / Path(file.name).name
    try:
        folder.mkdir(exist_ok=True)
        path.write_bytes(file.getbuffer())
    except OSError as error:
        raise GibError(f"Cannot store {path.name}: {error.strerror}. Rename it or free space.") from error
    return path
