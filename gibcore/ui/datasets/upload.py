"""The forms that turn uploaded files into a dataset, and that name the nodes of a stored one."""

from functools import partial

import streamlit as st

from gibcore.data import naming, store
from gibcore.errors import GibError
from gibcore.importer import Imported, read_graph, read_names, save_dataset
from gibcore.ui.common.shell import ASSETS
from gibcore.ui.common.text import plain
from gibcore.ui.datasets import column_ticks, dataset_view, import_review
from gibcore.ui.datasets.import_files import ROLES, Form


def upload_form() -> str | None:
    """Draw the form. Returns the dataset's name in the run in which it is saved."""
    form = Form.of_session("upload")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Only the edges are required. For files too big to upload, use `gibcore import`.")
        if form.files:
            st.button("Start again", icon=":material/restart_alt:", on_click=form.clear)
        _samples()
    grid = st.grid(4, min_column_width=230)
    for role in ROLES:
        with grid.container():
            form.uploader(role)
    if "edges" not in form.files:
        if form.files:
            st.info("Add a file of edges to go on.")
        return None
    # The places are the same with and without an error, so that the open tab stays open.
    verdict, ticks, saving, reading = (st.container() for _ in range(4))
    with verdict:
        attempt = import_review.attempt(form, read_graph)
    with ticks:
        column_ticks.show(form, attempt.report)
    with reading:
        import_review.corrections(form, attempt.report)
    with verdict:
        if isinstance(attempt.outcome, GibError):
            import_review.refusal(form, attempt.outcome)
            return None
        dataset_view.counts(attempt.report.counts)
        import_review.summary(attempt.report)
        with st.expander(f"Notes ({len(attempt.report.notes)})"):
            import_review.notes(attempt.report)
    with saving:
        if name := _save(attempt.outcome):
            form.clear()
    return name


def naming_form(dataset: str, fingerprint: str) -> bool:
    """Draw the form. Returns whether new names were saved in this run."""
    form = Form.of_session(f"naming_{fingerprint}_{dataset.encode().hex()}")
    st.caption(
        "Names show in this dataset's runs too, with no new training. A new node table replaces the last."
    )
    for place, role in zip(st.columns(2), ("nodes", "label descriptions"), strict=True):
        with place:
            form.uploader(role)
    if not form.files:
        return False
    verdict = st.container()
    with verdict:
        attempt = import_review.attempt(form, partial(read_names, dataset))
    import_review.corrections(form, attempt.report)
    with verdict:
        if isinstance(attempt.outcome, GibError):
            import_review.refusal(form, attempt.outcome)
            return False
        import_review.summary(attempt.report)
        import_review.notes(attempt.report)
    if saved := st.button("Save names", type="primary"):
        naming.save(attempt.outcome.graph.names, dataset, fingerprint)
        form.clear()
    return saved


def _samples() -> None:
    with st.popover("Sample files", icon=":material/download:"):
        st.caption("Synthetic data. The CSV files belong together.")
        for path in sorted((ASSETS / "samples").iterdir(), key=lambda path: (path.suffix, path.stem)):
            if path.suffix != ".md":
                st.download_button(path.name, path.read_bytes, path.name, type="tertiary", on_click="ignore")


def _save(imported: Imported) -> str | None:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    name = row.text_input(
        "Dataset name", max_chars=64, key="upload_name", width=400, persist_state="session"
    ).strip()
    taken = store.index().get(name, {}).get("report") is not None
    question = "Replace the dataset of this name. Earlier runs keep their own graph."
    replace = taken and st.checkbox(question, key=f"upload_replace_{name}")
    if not row.button("Save dataset", type="primary", key="upload_save"):
        return None
    try:
        save_dataset(name, imported, replace)
    except GibError as error:
        st.error(plain(error))
        return None
    return name
