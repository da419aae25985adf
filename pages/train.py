import streamlit as st

from gibcore.models.extensions import outside
from gibcore.runs.store import abilities, records
from gibcore.ui.common import monitor, pickers, shell, url, widgets
from gibcore.ui.common.text import plain
from gibcore.ui.train import train_form

shell.begin("Train", "Pick a graph and a method. The defaults suit most graphs.")
known = {record.id: record for record in records.listing()[0]}
repeated = known.get(st.query_params.get("repeat", ""))
if repeated and (why := abilities.unrepeatable(repeated.spec)):
    st.warning(plain(f"Run {repeated.id} cannot be repeated. {why}"))
    shell.link("train", "Train with another method", dataset=repeated.spec.dataset)
    st.stop()
url.keep_choices("train", but=("run",))
form, live = st.columns([2, 3], gap="large")
with form:
    train_form.show(known)
    for fault in outside.faults():
        st.warning(plain(fault))

with live:
    record = known.get(pickers.remembered())
    if record is None:
        st.info("Press **Train**, and the learning curves appear here.")
        st.stop()
    pickers.remember(record.id)
    st.subheader(plain(record.title), anchor=False)
    if record.has_result:
        st.success(
            f"The run {'finished' if record.status == 'finished' else 'was stopped'} after "
            f"{record.summary['seconds']:.1f} s."
        )
        widgets.scores(record.scores(), ("macro_auc", "macro_ap", "accuracy", "nmi"))
        with st.container(horizontal=True, vertical_alignment="center"):
            if record.status == "stopped":
                monitor.resume_button(record)
            for page in ("results", "edges", "embeddings", "export"):
                shell.link(page, f"Open {page}", run=record.id)
    monitor.show(record, columns=3)
