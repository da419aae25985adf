import streamlit as st

from gibcore.errors import GibError
from gibcore.studies import cluster, studies
from gibcore.ui.common import shell, url
from gibcore.ui.common.text import plain
from gibcore.ui.studies import study_form, study_view

shell.begin("Studies", "A set of runs over methods, settings and seeds, summed up in a table and a plot.")
url.keep_choices("studies")
found, unreadable = studies.listing()
for message in unreadable.values():
    st.warning(plain(message))

tab, container = shell.tabs(
    {"results": "Your studies", "new": "New study"} if found else {"new": "New study"}
)
with container:
    if tab == "new":
        if study := study_form.show():
            url.replace(study=study.id)
            st.rerun()
    else:
        known = {study.id: study for study in found}
        url.gone("study", known)
        bar = st.container(horizontal=True, vertical_alignment="bottom")
        chosen = url.choice(
            bar.selectbox, "Study", "study", list(known), format_func=lambda s: f"{known[s].name} · {s}"
        )
        try:
            cluster.require_methods(known[chosen])
        except GibError as error:
            st.warning(plain(error))
        study_view.show(known[chosen], bar)
