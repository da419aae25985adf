"""The form that starts a study."""

import shlex

import streamlit as st

from gibcore import storage
from gibcore.data import catalogue
from gibcore.models.registry import METHODS, PRESETS, setting_names
from gibcore.studies import cluster, studies
from gibcore.ui.common import method_list, pickers, shell, states, url


def show() -> studies.Study | None:
    """Returns the study in the run in which it is started."""
    state = _kind(states.NewStudy.read().among("kind", list(studies.KINDS)))
    kind = studies.KINDS[state.kind]
    left, right = st.columns(2, gap="large")
    with left:
        state = _members(state)
    with right:
        grid = _grid(state)
    bar, waiting = st.container(horizontal=True, vertical_alignment="center"), None
    needed = {
        "a dataset": state.datasets,
        "a method": state.methods,
        "a setting": grid or state.kind != "grid",
    }
    if not (missing := [what for what, chosen in needed.items() if not chosen]):
        with shell.faults_shown():
            draft = studies.draft(state.kind, state.datasets, state.methods, state.seeds, grid)
            total, waiting = len({trial.spec.key for trial in draft.trials}), len(draft.to_do())
    with bar:
        refused = waiting is None or storage.read_only()
        pressed = st.button("Start the study", type="primary", icon=":material/play_arrow:", disabled=refused)
        address = ray_address()
        if waiting is None:
            st.caption(f"Choose {' and '.join(missing)}." * bool(missing))
            return None
        reused = f" It reuses {total - waiting:,} with the same settings and code." * (total > waiting)
        reused += " Any that are too large for this machine are left out." * bool(kind.paper)
        st.markdown(f"This queues **{waiting:,} run{'s' * (waiting != 1)}**.{reused}")
    whole = kind.paper and tuple(state.methods) == kind.methods
    words = [state.kind, *state.datasets, *["--method", ",".join(state.methods)] * (not whole)]
    words += ["--seeds", str(state.seeds)]
    words += [word for key, values in grid.items() for word in ("--grid", f"{key}={','.join(values)}")]
    st.caption("The same from the command line:")
    st.code(
        shlex.join(["gibcore", "study", *words, *["--ray", address] * bool(address)]), "bash", wrap_lines=True
    )
    if not pressed:
        return None
    if address:
        cluster.require_ray()
    with st.spinner("Loading the graphs…"):
        for dataset in state.datasets:
            catalogue.fingerprint(dataset, pickers.download_progress())
        with storage.lock("starting"):  # so that a double click finds the first one's study
            study = studies.plan(
                state.kind, state.datasets, state.methods, state.seeds, None, grid, state.name
            )
            for remark in studies.ignored_notes(study, list(grid)):
                st.toast(remark, duration="long")
            return cluster.start(study, address)


def ray_address() -> str:
    """The address of a Ray cluster, if the user asks for one."""
    if not st.toggle("On a Ray cluster", key="on_ray", persist_state="session"):
        return ""
    about = (
        "The head's address, as host:6379 or ray://host:10001. "
        "The cluster needs the same version of GIB Studio."
    )
    return st.text_input(
        "Its address",
        placeholder="ray://host:10001",
        help=about,
        key="ray",
        persist_state="session",
        width=240,
    ).strip()


def _kind(state: states.NewStudy) -> states.NewStudy:
    kinds, bound = studies.KINDS, state.bind("kind")

    def chosen() -> None:  # each kind has its own methods and values
        kept = {name: st.query_params.get_all(name) or None for name in ("tab", "datasets", "seeds", "name")}
        url.replace(kind=st.session_state[bound["key"]], **kept)

    st.segmented_control(
        "Kind", list(kinds), format_func=lambda k: kinds[k].title, required=True, key=bound["key"],
        on_change=chosen,
    )  # fmt: skip
    st.caption(kinds[state.kind].about)
    return state


def _members(state: states.NewStudy) -> states.NewStudy:
    titles = pickers.dataset_titles()
    variants = {
        name + f":{preset}" * (preset != "default"): method.title + f" ({preset})" * (preset != "default")
        for preset in PRESETS
        for name, method in METHODS.items()
        if state.kind != "ablation" or name in studies.ABLATIONS
    }
    kind = studies.KINDS[state.kind]
    state = state.among("datasets", list(titles), kind.datasets or list(titles)[:1])
    state = state.among("methods", list(variants), kind.methods)
    names = method_list.offered([variant.partition(":")[0] for variant in (*state.methods, *kind.methods)])
    listed = [variant for variant in variants if variant.partition(":")[0] in names]
    st.multiselect("Datasets", list(titles), format_func=titles.__getitem__, **state.bind("datasets"))
    about = (
        "A method marked (paper) is as published, on the raw features. The others get our default's inputs."
    )
    st.multiselect(
        "Methods", listed, format_func=variants.__getitem__, help=about, wrap=True, **state.bind("methods")
    )
    if state.kind != "ablation":
        method_list.switch()
    with st.container(horizontal=True):
        about = "Each seed gives another split and another start."
        st.number_input("Seeds", 1, states.MOST_SEEDS, help=about, width=140, **state.bind("seeds"))
        st.text_input("Name", placeholder="Optional", max_chars=100, **state.bind("name"))
    return state


def _grid(state: states.NewStudy) -> dict[str, list[str]]:
    """The values of what this kind of study always varies, and of any further settings."""
    sweep, grid = studies.KINDS[state.kind].sweep, {}
    fields = [key for m in state.methods for key in sorted(setting_names(m.partition(":")[0]))]
    further = [key for key in dict.fromkeys(fields) if key not in sweep]
    state = state.among("vary", further, [])
    about = "Every combination of the values is run. Give a single value to fix a setting for all runs."
    label = f"{'Further settings' if sweep else 'Settings'} to vary or fix"
    own = st.container() if sweep else st
    st.multiselect(label, further, help=about, **state.bind("vary"))
    for key in [*sweep, *state.vary]:
        text = st.query_params.get(f"values.{key}", ", ".join(f"{value:g}" for value in sweep.get(key, ())))
        (own if key in sweep else st).text_input(
            f"Values of `{key}`", placeholder="With commas between", **url.linked(f"values.{key}", text)
        )
        grid[key] = [value.strip() for value in text.split(",") if value.strip()]
    return grid
