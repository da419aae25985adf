"""What the bottleneck does on one graph: a study that repeats one run with other values of β."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.evaluation.labels import above_chance
from gibcore.models.registry import title_of
from gibcore.results.comparison import Scorer, verdict
from gibcore.results.selection import Curve
from gibcore.runs import control, deletion
from gibcore.runs.store import abilities
from gibcore.runs.store.records import Record, Spec
from gibcore.runs.store.stored import StoredRun
from gibcore.studies import cluster, studies
from gibcore.studies.studies import Study, Trial

NAME = "β sweep of"  # how the names of a sweep and its runs begin
# Each holds its preset's own β, so that a run of the preset is part of its sweep.
BETAS = {
    "default": (1e-4, 0.01, 0.1, 1, 10),
    "paper": (1e-5, 1e-3, 0.01, 0.1, 1),
    "sgib": (0, 0.1, 0.5, 2, 10),
}
TERMS = {"aib": "AIB", "hib": "HIB", "node_node": "the node–node term"}
LEAST_SHIFT, LEAST_BITS = 0.1, 0.01  # a term must move by this share, and by this much, to count
MOST_NODES = 20_000


def sweep(run: StoredRun, on_tick: Callable[[], None] = lambda: None) -> Curve:
    """Train what is left of a run's sweep, wait for it, and return its `curve`."""
    study = find(run.record) or plan(run.record)
    if not any(control.only_here(trial.spec) for trial in study.trials):
        study = start(run.record)
    return curve(cluster.finish(study, None, on_tick))


def obstacle(record: Record) -> str:
    """Why a run's β cannot be swept, if it can't."""
    spec = record.spec
    if spec.source:
        return f"Run {record.id} was applied and not trained. Sweep the run that it came from, {spec.source}."
    if "beta" not in spec.settings or not TERMS.keys() & record.summary["best"].keys():
        return f"Run {record.id} has no bottleneck, and so no β to vary. MLGIB, SGIB and GIB have one."
    return abilities.unrepeatable(spec)


def trials(record: Record) -> list[Trial]:
    """The run under the installed code, with each β."""
    if why := obstacle(record):
        raise GibError(why)
    spec = control.again(record)
    changes, found = control.own_changes(spec), []
    for beta in sorted({*BETAS.get(spec.method, BETAS[spec.preset]), spec.settings["beta"]}):
        point = changes | {"beta": float(beta)}
        varied = control.specify_stored(
            spec.dataset, spec.fingerprint, spec.method, spec.preset, point, spec.seed, spec.device
        )
        found.append(Trial(title_of(spec.method, spec.preset), point, varied))
    return found


def plan(record: Record) -> Study:
    return studies.keep(_name(record.spec), "beta", trials(record))


def find(record: Record) -> Study | None:
    """The newest β study whose runs differ from this one, or from its repeat today, in nothing but β."""
    if obstacle(record):
        return None
    wanted = {_but_for_beta(record.spec), _but_for_beta(control.again(record))}
    for study in studies.listing()[0]:
        if study.kind == "beta" and len(study.trials) > 1:
            found = {_but_for_beta(trial.spec) for trial in study.trials}
            if len(found) == 1 and found <= wanted:
                return study
    return None


def start(record: Record) -> Study:
    """Queue what is left of a run's sweep. Runs that are there already are used as they are."""
    return studies.start(find(record) or plan(record), _run_name)


def made_by_sweep(record: Record) -> bool:
    """Whether a sweep trained this run. Once its user renames it, it is a run like any other."""
    return "beta" in record.spec.settings and record.name == _run_name(record.spec)


def delete(study: Study, keeping: str) -> None:
    """Delete a sweep with the runs that it made, but for the run `keeping` and those of other studies."""
    made = [run for run in study.runs() if run and made_by_sweep(run) and run.id != keeping]
    studies.delete(study)
    wanted = {trial.spec.key for other in studies.listing()[0] for trial in other.trials}
    deletion.delete(*(run.id for run in made if run.spec.key not in wanted))


def finished(study: Study) -> list[Record]:
    """By rising β."""
    done = (run for run in study.runs() if run and run.status == "finished")
    return sorted(done, key=lambda run: run.spec.settings["beta"])


def curve(study: Study) -> Curve:
    """A row for each finished β: its `run`, the `epoch` that was kept, and that epoch's terms in bits.

    With labels, also the test `score`, and its `change` from the first row's with a `margin` and a `verdict`.
    """
    runs = [StoredRun(record) for record in finished(study)]
    if len(runs) < 2:
        errors = " ".join(dict.fromkeys(run.error for run in study.runs() if run and run.error))
        raise GibError(f"Fewer than two of the sweep's runs have finished. {errors}".strip())
    table = pd.DataFrame(
        {"beta": run.settings["beta"], "run": run.id, "epoch": run.summary["best_epoch"]}
        | {term: _in_bits(term, run.summary["best"][term]) for term in TERMS if term in run.summary["best"]}
        for run in runs
    )
    scorer = Scorer.of(runs[0], MOST_NODES)
    if not runs[0].has("predictions") or not scorer.usable:
        return Curve(table, "", finding(table, "", False))
    predictions = [run.array("predictions")[scorer.nodes].astype(np.float32) for run in runs]
    changes = [scorer.difference(each, predictions[0], len(runs) - 1) for each in predictions]
    table = table.assign(
        score=list(map(scorer.score, predictions)),
        change=[change.value for change in changes],
        margin=[change.margin for change in changes],
        verdict=list(map(verdict, changes)),
    )
    learns = any(above_chance(scorer.truth, each) for each in predictions)
    return Curve(table, scorer.metric, finding(table, scorer.metric, learns))


def finding(table: pd.DataFrame, metric: str, learns: bool) -> str:
    """`learns` is whether any of the runs predicts better than chance."""
    if not metric:
        return f"{_shift(table)}, and without test labels there is no score to set against that."
    if not learns:
        return "The bottleneck has nothing to trade here: at no β does the model clearly beat chance."
    clear = table[table["verdict"] != "tie"]
    if clear.empty:
        terms = table[[term for term in TERMS if term in table]]
        moved = (terms - terms.iloc[0]).abs() > np.maximum(LEAST_SHIFT * terms.iloc[0].abs(), LEAST_BITS)
        if len(rows := np.flatnonzero(moved.any(axis=1))):
            return f"{_shift(table[: rows[-1] + 1])}, with no clear change in {metric} at any β."
        return (
            f"β does nothing clear here: from {table['beta'].iloc[0]:g} to {table['beta'].iloc[-1]:g}, "
            f"what the model keeps hardly moves, and {metric} does not clearly change."
        )
    changes = ", ".join(f"{row.change:+.3f} at β = {row.beta:g}" for row in clear.itertuples())
    if len(free := table[table["beta"] < clear["beta"].iloc[0]]) > 1:
        return f"{_shift(free)} with no clear change in {metric}, which then changes by {changes}."
    return f"{_shift(table)}, and {metric} changes clearly by {changes}."


def _shift(table: pd.DataFrame) -> str:
    """How the terms differ between the first row and the last."""
    first, last = table.iloc[0], table.iloc[-1]
    moves = [
        f"{name} goes from {first[term]:.2f} to {last[term]:.2f} bits"
        for term, name in TERMS.items()
        if term in table
    ]
    return f"As β grows from {first['beta']:g} to {last['beta']:g}, {' and '.join(moves)}"


def _in_bits(term: str, nats: float) -> float:
    if term == "node_node":  # it bounds 2 · (the Jensen–Shannon divergence − log 2)
        nats = nats / 2 + np.log(2)
    return float(nats / np.log(2))


def _but_for_beta(spec: Spec) -> str:
    return replace(spec, settings=spec.settings | {"beta": 0}).key


def _name(spec: Spec) -> str:
    return f"{NAME} {Record('', spec, '', 0).title}"


def _run_name(spec: Spec) -> str:
    return f"{_name(spec)}, β = {spec.settings['beta']:g}"
