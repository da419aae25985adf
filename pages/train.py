import streamlit as st

from gibcore.data import store
from gibcore.methods.registry import METHODS, PRESETS, settings_for
from gibcore.methods.settings import TASK
from gibcore.runs import control, records
from gibcore.ui import monitor, pickers, shell, url, widgets
from gibcore.ui.text import plain

shell.begin("Train", "Pick a graph and a method. The defaults suit most graphs.")
known = {record.id: record for record in records.listing()[0]}
form, live = st.columns([2, 3], gap="large")

with form:
    titles, stored = pickers.dataset_titles(), store.index()
    earlier = known[st.query_params["repeat"]].spec if st.query_params.get("repeat") in known else None
    usual = earlier.dataset if earlier else None
    if earlier and stored.get(earlier.dataset, {}).get("fingerprint") != earlier.fingerprint:
        usual = f"#{earlier.fingerprint}"  # replaced or deleted since; no dataset can have this name
        titles[usual] = f"{earlier.dataset}, as that run had it"
    if earlier:
        st.info(plain(f"The choices start from run {st.query_params['repeat']}."))
    gone = url.gone("dataset", titles)
    dataset = url.choice(st.selectbox, "Dataset", "dataset", list(titles), usual, format_func=titles.get)
    unlabelled = dataset in stored and stored[dataset]["counts"]["labels"] == 0
    method = url.choice(
        st.selectbox, "Method", "method", list(METHODS),
        earlier.method if earlier else "sgib" if unlabelled else "mlgib",
        format_func=lambda name: METHODS[name].title,
    )  # fmt: skip
    st.caption(METHODS[method].about)
    with st.container(horizontal=True):
        preset = url.choice(
            st.segmented_control, "Preset", "preset", list(PRESETS), earlier.preset if earlier else None,
            required=True, help="\n\n".join(f"**{name}**: {about}" for name, about in PRESETS.items()),
        )  # fmt: skip
        about = "Decides the split into training, validation and test nodes, and every random draw."
        seed = url.whole("Seed", "seed", earlier.seed if earlier else 0, 0, 2**31 - 1, help=about)
    kept = control.own_changes(earlier) if earlier else {}
    if earlier and (earlier.method, earlier.preset) != (method, preset):
        kept = {key: value for key, value in kept.items() if key in TASK}
    start = settings_for(method, preset, kept)
    pressed = st.button("Train", type="primary", icon=":material/play_arrow:", width="stretch") and not gone
    verdict = st.container()
    with st.expander("More settings"):
        name = st.text_input("Name of the run", placeholder="Optional", max_chars=100)
        about = "auto takes a CUDA GPU if there is one. Type cuda:1 for another GPU."
        device = st.selectbox("Device", ["auto", "cpu", "cuda"], accept_new_options=True, help=about)
        key = f"train_{st.query_params.get('repeat')}_{method}_{preset}"
        scoring = (
            {"scoring": st.session_state[f"{key}_scoring"]} if f"{key}_scoring" in st.session_state else {}
        )
        unused = start.model_copy(update=scoring).unused()
        values = kept | widgets.settings_form(
            start, key, [n for n in type(start).model_fields if n not in unused]
        )

with verdict, shell.faults_shown():
    values = settings_for(method, preset, values).model_dump()
    if not dataset.startswith("#"):
        form.caption("The same from the command line:")
        form.code(
            control.command_line(dataset, method, preset, values, seed, device), "bash", wrap_lines=True
        )
    if pressed:
        with st.spinner("Loading the graph…"):
            graph = store.load(earlier.fingerprint) if earlier and dataset.startswith("#") else dataset
            spec = control.specify(graph, method, preset, values, seed, device, pickers.download_progress())
        pickers.remember(control.submit(spec, name).id)
        st.rerun()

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
    monitor.show(record, columns=2)
