"""The form that starts a run."""

import time
from collections.abc import Mapping
from typing import Any

import streamlit as st

from gibcore import storage
from gibcore.data import store
from gibcore.models.registry import METHODS, PRESETS, settings_for, stored_preset
from gibcore.runs import control
from gibcore.runs.store.records import Record, Spec
from gibcore.training.settings import TASK, Settings
from gibcore.ui.common import method_list, monitor, pickers, settings_form, shell, states, url
from gibcore.ui.common.text import plain

PRESS_SECONDS = 2


def show(known: Mapping[str, Record]) -> None:
    state, titles = states.Train.read(), pickers.dataset_titles()
    earlier = known[state.repeat].spec if state.repeat in known else None
    stored = {name: (name, entry["fingerprint"]) for name, entry in store.index().items()}
    usual = earlier and earlier.dataset
    if earlier:
        st.info(plain(f"The choices start from {pickers.describe(known[state.repeat])}."))
        if stored.get(earlier.dataset) != (own := (earlier.dataset, earlier.fingerprint)):
            usual = f"#{earlier.fingerprint}"  # replaced or deleted since; no dataset can have this name
            titles[usual], stored[usual] = f"{earlier.dataset}, as that run had it", own
    gone = url.gone("dataset", titles)
    state = _choices(state.among("dataset", list(titles), usual), titles, earlier)
    start = _start(state, earlier)
    values = settings_form.read(start, state.method, TASK)
    action = st.container()
    _more(state, start, values)

    choices = (state.method, state.preset, values, state.seed, state.device)
    with action:
        button, spec, ready = st.empty(), None, False
        with shell.faults_shown():
            settings_for(state.method, state.preset, values)
            if state.dataset in stored:  # any other is checked once it has been fetched
                name, fingerprint = stored[state.dataset]
                spec = control.specify_stored(name, fingerprint, *choices)
            ready = not storage.read_only()
        busy = bool(spec and monitor.under_way(spec))
        pressed = button.button(
            "Training…" if busy else "Train", key="train", type="primary", icon=":material/play_arrow:",
            width="stretch", disabled=busy or not ready,
        )  # fmt: skip
        # A second click ends this script wherever it is, so the next one goes on with what this began.
        if pressed:
            st.session_state["pressed"] = (state.dataset, choices), time.monotonic()
        asked, when = st.session_state.get("pressed", (None, 0))
        if (
            asked == (state.dataset, choices)
            and time.monotonic() - when < PRESS_SECONDS
            and ready
            and not gone
        ):
            with shell.faults_shown(), st.spinner("Loading the graph…"):
                spec = spec or control.specify(state.dataset, *choices, pickers.download_progress())
                url.put(run=monitor.start(spec, state.name).id, name=None)
                st.session_state.pop("pressed", None)
                st.rerun()
    if ready and not state.dataset.startswith("#"):
        st.caption("The same from the command line:")
        st.code(control.command_line(state.dataset, *choices), "bash", wrap_lines=True)
    if set(st.query_params) - {"run"}:
        st.button(
            "Reset the choices", type="tertiary", icon=":material/restart_alt:", on_click=url.replace,
            kwargs={"run": st.query_params.get("run")},
        )  # fmt: skip


def _choices(state: states.Train, titles: dict[str, str], earlier: Spec | None) -> states.Train:
    entry = store.index().get(state.dataset)
    suited = "sgib" if entry and entry["counts"]["labels"] == 0 else "mlgib"
    state = state.among("method", list(METHODS), earlier.method if earlier else suited)
    state = state.among("preset", list(PRESETS), earlier and _preset_of(earlier))
    if earlier and "seed" not in state.model_fields_set:
        state = state.model_copy(update={"seed": earlier.seed})
    st.selectbox("Dataset", list(titles), format_func=titles.__getitem__, **state.bind("dataset"))
    listed = method_list.offered([state.method])
    st.selectbox("Method", listed, format_func=lambda m: METHODS[m].title, **state.bind("method"))
    st.caption(plain(METHODS[state.method].about))
    method_list.switch()
    with st.container(horizontal=True):
        about = "\n\n".join(f"**{name}**: {about}" for name, about in PRESETS.items())
        st.segmented_control("Preset", list(PRESETS), required=True, help=about, **state.bind("preset"))
        about = "Decides the split into training, validation and test nodes, and every random draw."
        st.number_input("Seed", 0, states.MOST_SEED, help=about, **state.bind("seed"))
    return state


def _start(state: states.Train, earlier: Spec | None) -> Settings:
    """The preset, with a repeated run's own changes. Another method or preset takes only its task."""
    kept = control.own_changes(earlier) if earlier else {}
    if earlier and (earlier.method, _preset_of(earlier)) != (state.method, state.preset):
        kept = {key: value for key, value in kept.items() if key in TASK}
    return settings_for(state.method, state.preset, kept)


def _more(state: states.Train, start: Settings, values: dict[str, Any]) -> None:
    with st.expander("More settings"):
        st.text_input("Name of the run", placeholder="Optional", max_chars=100, **state.bind("name"))
        about = "auto takes a CUDA GPU if there is one. Type cuda:1 for another GPU."
        devices = list(dict.fromkeys(["auto", "cpu", "cuda", state.device]))
        st.selectbox("Device", devices, accept_new_options=True, help=about, **state.bind("device"))
        st.caption("The task, which stays when you change the method")
        settings_form.show(start, values, TASK, state.method, TASK)
        st.caption(plain(f"{METHODS[state.method].title}'s own settings"))
        unused = start.model_copy(update=values).unused()
        values |= {name: getattr(start, name) for name in unused}  # what is not shown does not count
        settings_form.show(start, values, [n for n in values if n not in {*TASK, *unused}], state.method)


def _preset_of(run: Spec) -> str:
    return stored_preset(run.method, run.preset, run.settings)
