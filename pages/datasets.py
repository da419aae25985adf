from pathlib import Path

import streamlit as st

from gibcore.data import catalogue, store
from gibcore.importer import Report
from gibcore.runs import deletion
from gibcore.ui.common import pickers, shell, url, widgets
from gibcore.ui.common.text import plain
from gibcore.ui.datasets import dataset_view, import_review, upload

shell.begin("Datasets", "Look at a graph before you train on it, or bring your own.")
tab, place = shell.tabs({"browse": "Browse", "upload": "Upload your own"})

if tab == "upload":
    with place:
        if saved := upload.upload_form():
            url.put(tab=None, dataset=saved)
            st.rerun()
    st.stop()

with place:
    titles = pickers.dataset_titles()
    url.gone("dataset", titles)
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    name = url.choice(bar.selectbox, "Dataset", "dataset", list(titles), format_func=titles.get, width=360)
    row = next(row for row in catalogue.listing() if row.name == name)
    if entry := catalogue.CATALOGUE.get(name):
        st.markdown(f"{plain(entry.about)}  \n:gray[:small[Credit: {plain(entry.credit)}.]]")

    if row.state != "ready":
        dataset_view.counts(row.counts)
        archive = ""
        if row.state == "manual":
            st.markdown(f"[Download the zip]({catalogue.DELVE_PAGE}) to the machine that runs this app.")
            archive = st.text_input("Path of the zip").strip()
        manual = row.state == "manual"
        if not st.button("Load" if manual else "Download", type="primary", disabled=manual and not archive):
            st.stop()
        with st.spinner("Fetching and checking the files…"):
            catalogue.fingerprint(
                name, pickers.download_progress(), Path(archive).expanduser() if archive else None
            )
        st.rerun()

    with bar:
        if st.button("Train on this graph", type="primary", icon=":material/play_arrow:"):
            shell.go("train", dataset=name)
        if row.imported and widgets.confirmed("Delete", "Delete this dataset? Its runs keep working.", name):
            deletion.delete_dataset(name)
            url.forget("dataset")
            st.rerun()
    with st.spinner("Reading the graph…"):
        fingerprint = catalogue.fingerprint(name)
    details = dataset_view.show(name, fingerprint)
    if stored := store.index()[name]["report"]:
        with details.expander("How the files were read"):
            import_review.summary(report := Report.from_dict(stored))
            import_review.notes(report)
    with details.expander("Name the nodes or describe the labels"):
        if upload.naming_form(name, fingerprint):
            st.rerun()
