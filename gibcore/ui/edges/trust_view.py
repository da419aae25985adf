"""Whether a run's edge probabilities deserve a look, in plain words."""

import streamlit as st

from gibcore.evaluation import trust
from gibcore.runs.results import Run
from gibcore.runs.store import abilities
from gibcore.ui.common import shell
from gibcore.ui.common.text import plain
from gibcore.ui.edges import explanation_view

COLOURS = {"good": "green", "mixed": "orange", "bad": "red", "unknown": "gray"}


def no_weights(run: Run) -> None:
    st.info(
        f"{plain(abilities.kind(run.record).title)} learns no weight for each edge, so this page shows only "
        "who is next to whom. MLGIB, GAT and GIB do learn them."
    )


def graph_helps(run: Run) -> None:
    """The card that both Results and the trust tab lead with."""
    check = _graph_check(run)
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{check.question}** &nbsp; {_verdict(check)}", help=check.cutoffs or None)
        st.caption(check.finding)


def warning(run: Run) -> None:
    if _graph_check(run).grade == "nothing":
        st.warning(
            "This run does not clearly beat a control that uses no edges, so its edge values may mean "
            "nothing. The checks on the Edges page say more."
        )
    elif failed := [check.title.lower() for check in _checks(run) if check.grade == "chance"]:
        st.warning(
            f"Read this run's edge values with care. These checks are no better than chance: "
            f"{', '.join(failed)}. The checks on the Edges page say more."
        )


def show(run: Run) -> None:
    graph_helps(run)
    grid = st.grid(2 if len(_checks(run)) == 4 else 3, min_column_width=300)
    for check in _checks(run):
        with grid.card(check.question, border=True):
            st.markdown(_verdict(check))
            st.write(check.finding)
            if check.cutoffs:
                st.caption(check.cutoffs)
            elif check.title == "Noise rejection" and not run.spec.source:
                shell.link("train", "Repeat this run with added edges", repeat=run.id, added_edges=1)
    st.caption(
        "These use the last layer and the test nodes, with only the training labels as inputs. "
        "The probabilities are those that the model used. They "
        "show what it listened to, which is not proof that two nodes affect each other."
    )
    if run.has("variance"):
        st.caption(explanation_view.variance_means(run))
    shell.link("studies", "Test a method on a graph with added random edges", tab="new", kind="noise")


def _verdict(check: trust.Check) -> str:
    label, tone = trust.ANSWERS[check.grade]
    figure = f" &nbsp; {check.title}: **{check.figure}**" * (check.grade != "unknown")
    return f":{COLOURS[tone]}-badge[**{label}**]{figure}"


def _graph_check(run: Run) -> trust.Check:
    return trust.graph_helps(run.metrics["test"], same_model="explanations" in run.kind.abilities)


def _checks(run: Run) -> list[trust.Check]:
    return trust.in_words(run.metrics["test"] | run.summary["facts"])
