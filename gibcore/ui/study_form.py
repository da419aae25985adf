"""The form that starts a study."""

import shlex

import streamlit as st

from gibcore.methods.registry import METHODS, PRESETS
from gibcore.studies import cluster, studies
from gibcore.ui import pickers, url


def show() -> studies.Study | None:
    """Returns the study in the run in which it is started."""
    kinds = studies.KINDS
    kind = url.choice(
        st.segmented_control, "Kind", "kind", list(kinds), format_func=lambda k: kinds[k].title, required=True
    )
    st.caption(kinds[kind].about)
    titles = pickers.dataset_titles()
    variants = {
        name + f":{preset}" * (preset != "default"): method.title + f" ({preset})" * (preset != "default")
        for preset in PRESETS
        for name, method in METHODS.items()
        if kind != "ablation" or name in studies.ABLATIONS
    }
    left, right = st.columns(2, gap="large")
    with left:
        datasets = st.multiselect("Datasets", list(titles), next(iter(titles)), titles.__getitem__)
        about = (
            "A method marked (paper) is as published, on the raw features. "
            "The others get our default's inputs."
        )
        methods = st.multiselect(
            "Methods",
            list(variants),
            kinds[kind].methods,
            variants.__getitem__,
            help=about,
            key=f"methods_{kind}",
        )
        seeds = st.number_input("Seeds", 1, 100, 3, help="Each seed gives another split and another start.")
        name = st.text_input("Name", placeholder="Optional", max_chars=100)
    with right:
        known = list(
            dict.fromkeys(key for m in methods for key in METHODS[m.partition(":")[0]].settings.model_fields)
        )
        usual = [key for key in kinds[kind].sweep if key in known]
        about = "Every combination of the values is run. Give a single value to fix a setting for all runs."
        grid = {}
        for key in st.multiselect("Settings to vary or fix", known, usual, help=about, key=f"vary_{kind}"):
            values = ", ".join(f"{value:g}" for value in kinds[kind].sweep.get(key, ()))
            text = st.text_input(
                f"Values of `{key}`", values, placeholder="With commas between", key=f"values_{kind}_{key}"
            )
            grid[key] = [value.strip() for value in text.split(",") if value.strip()]
        address = ray_address()
    words = [kind, *datasets, "--method", ",".join(methods), "--seeds", str(seeds)]
    words += [word for key, values in grid.items() for word in ("--grid", f"{key}={','.join(values)}")]
    pressed = st.button(
        "Start the study", type="primary", icon=":material/play_arrow:", disabled=not (datasets and methods)
    )
    st.caption("Finished runs with the same settings and code are reused. The same from the command line:")
    st.code(
        shlex.join(["gibcore", "study", *words, *["--ray", address] * bool(address)]), "bash", wrap_lines=True
    )
    if not pressed:
        return None
    if address:
        cluster.require_ray()
    with st.spinner("Loading the graphs…"):
        study = studies.plan(
            kind, datasets, methods, seeds, None, grid, name, progress=pickers.download_progress()
        )
        cluster.start(study, address)
    return study


def ray_address() -> str:
    about = (
        "Leave it empty to train on this machine. Give the head's address, as host:6379 or ray://host:10001. "
        "The cluster needs the same version of GIB Studio."
    )
    return st.text_input(
        "Ray cluster",
        placeholder="Optional: ray://host:10001",
        help=about,
        key="ray",
        persist_state="session",
    ).strip()
