"""A study is a named list of runs to be had. It finds them by settings and code, and so reuses them."""

import itertools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from gibcore import storage
from gibcore.data import download, store
from gibcore.errors import GibError, unknown
from gibcore.models.capacity import TooLarge
from gibcore.models.registry import (
    ignored,
    ignored_note,
    setting_names,
    settings_for,
    stored_preset,
    title_of,
)
from gibcore.runs import control, queue
from gibcore.runs.queue import stopping
from gibcore.runs.store import code, records, schema
from gibcore.runs.store.records import Record, Spec

MOST_RUNS = 2000
Variant = tuple[str, str, str, dict[str, Any]]  # title, method, preset and ablated settings


@dataclass(frozen=True)
class Kind:
    title: str
    about: str
    methods: tuple[str, ...]
    sweep: dict[str, tuple[float, ...]] = field(default_factory=dict)
    paper: str = ""  # the paper whose tables it builds
    datasets: tuple[str, ...] = ()  # those that the form suggests


def _as_published(names: str) -> tuple[str, ...]:
    return tuple(f"{name}:paper" for name in names.split())


# fmt: off
KINDS = {
    "methods": Kind("Methods", "Methods side by side on the same splits, beside the published figures.",
                    ("mlgib", "gcn", "gat", "vote")),
    "ablation": Kind("Ablation", "MLGIB or SGIB with each part switched off in turn.", ("mlgib",)),
    "noise": Kind("Added edges", "Accuracy and noise rejection as random edges are added.",
                  ("mlgib", "gcn"), {"added_edges": (0, 0.25, 0.5, 0.75, 1)}),
    "beta": Kind("β", "What compression costs in prediction, as its weight β grows.",
                 ("mlgib",), {"beta": (0, 1e-4, 1e-3, 1e-2, 0.1, 1)}),
    "depth": Kind("Depth", "Accuracy as layers are added.",
                  ("mlgib", "gcn"), {"layers": (1, 2, 4, 8, 16, 32)}),
    "label-rate": Kind("Label rate", "Accuracy with only a share of the training labels.",
                       ("mlgib", "sgib", "gcn"), {"label_rate": (0.05, 0.1, 0.25, 0.5, 1)}),
    "grid": Kind("Grid", "Every combination of the values that you list, chosen on validation.", ("mlgib",)),
    "mlgib-paper": Kind(
        "MLGIB paper", "Tables 1 and 2 of the MLGIB paper: each method measured here, beside its published "
        "figures. The paper used DBLP, BlogCatalog, PCG and Delve.",
        (*_as_published("gcn gat gib fosr sdrf borf corgcn mlgib"), "mlgib"),
        paper="mlgib", datasets=("pcg",)),
    "sgib-paper": Kind(
        "SGIB paper", "Tables 2 to 4 of the SGIB paper: each method measured here, beside its published "
        "figures. The paper used Cora, Citeseer, PubMed and the two Coauthor graphs.",
        (*_as_published("mlp logistic propagation chebnet gcn gat monet dgi dgi-dropedge gmi grace gca gic "
                        "mvgrl kmeans spectral deepwalk gae vgae sgib"), "sgib"),
        paper="sgib", datasets=("cora",)),
}
ABLATIONS: dict[str, dict[str, dict[str, Any]]] = {
    "mlgib": {"without AIB": {"aib": False}, "without HIB": {"hib": False}},
    "sgib": {"without bottleneck": {"beta": 0}, "without DropEdge": {"drop_edges": 0}},
}
PRINTED_VARIANTS = {"mlgib": ABLATIONS["mlgib"], "gmi": {"+ DropEdge": {"drop_edges": 0.2}}}
# fmt: on


@dataclass(frozen=True)
class Trial:
    variant: str  # the method, its preset and any ablation, in words
    point: dict[str, Any]  # the settings that the study varies or fixes
    spec: Spec
    refusal: str = ""  # why it is too large to run here


@dataclass(frozen=True)
class Study:
    id: str
    name: str
    kind: str
    created_at: float
    planned: list[Trial]

    @cached_property
    def trials(self) -> list[Trial]:
        """Those that are to be run."""
        return [trial for trial in self.planned if not trial.refusal]

    @property
    def outdated(self) -> bool:
        """Whether it was planned under other code than is installed."""
        return any(spec.outdated for spec in {t.spec.method: t.spec for t in self.trials}.values())

    @property
    def going(self) -> bool:
        """Whether it was started, and has not been stopped since."""
        return _going_mark(self).exists()

    def runs(self) -> list[Record | None]:
        """For each trial the run that stands for it: a finished one, else a live one, else the newest."""
        rank = {"finished": 2, "running": 1, "queued": 1}
        ordered = sorted(
            records.listing()[0], key=lambda record: (rank.get(record.status, 0), record.queued_at)
        )
        found = {record.spec.key: record for record in ordered}
        return [found.get(trial.spec.key) for trial in self.trials]

    def to_do(self) -> list[Spec | Record]:
        """What is neither finished nor under way: new runs, and runs to resume."""
        pairs = zip(self.trials, self.runs(), strict=True)
        work = {
            t.spec.key: run or t.spec for t, run in pairs if run is None or run.status in records.RESUMABLE
        }
        return list(work.values())


def paper_of(kind: str) -> str:
    return KINDS[kind].paper if kind in KINDS else ""


def plan(
    kind: str,
    datasets: Sequence[str],
    methods: Sequence[str] = (),
    seeds: int = 3,
    changes: Mapping[str, Any] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    name: str = "",
    device: str = "auto",
    progress: download.Progress | None = None,
) -> Study:
    """Check and store a study. A method is `name` or `name:preset`; `grid` lists values for settings.

    If the very same study is under way, that one is returned.
    """
    variants, sweep = _design(kind, datasets, methods, seeds, changes, grid)
    graphs = [control.stored(dataset, progress) for dataset in datasets]
    name = (name or "").strip() or f"{KINDS[kind].title}: {', '.join(datasets)}"
    return keep(name, kind, _trials(graphs, range(seeds), variants, sweep, device, kind))


def keep(name: str, kind: str, trials: list[Trial]) -> Study:
    """Store a study of these trials, unless the very same is under way."""
    same = (s for s in listing()[0] if s.going and (s.name, s.planned) == (name, trials))
    return next((study for study in same if stoppable(study)), None) or _store(name, kind, trials)


def ignored_notes(study: Study, asked: Sequence[str]) -> list[str]:
    """A sentence for each method of which no run uses some of the settings that were `asked` for."""
    used: dict[tuple[str, str], set[str]] = {}
    for trial in study.planned:
        used.setdefault((trial.spec.method, trial.spec.preset), set()).update(trial.point)
    notes = (ignored_note(*model, [key for key in asked if key not in keys]) for model, keys in used.items())
    return list(filter(None, notes))


def draft(
    kind: str, datasets: Sequence[str], methods: Sequence[str], seeds: int, grid: Mapping[str, Sequence[Any]]
) -> Study:
    """What `plan` would make, to check it and count its runs. Nothing is fetched or stored."""
    variants, sweep = _design(kind, datasets, methods, seeds, None, grid)
    index = store.index()
    graphs = [(name, index[name]["fingerprint"] if name in index else f"?{name}") for name in datasets]
    return Study("", "", kind, 0.0, _trials(graphs, range(seeds), variants, sweep, "auto", kind, _unchecked))


def _design(
    kind: str,
    datasets: Sequence[str],
    methods: Sequence[str],
    seeds: int,
    changes: Mapping[str, Any] | None,
    grid: Mapping[str, Sequence[Any]] | None,
) -> tuple[list[Variant], dict[str, Any]]:
    if kind not in KINDS:
        raise unknown("kind of study", kind, KINDS)
    if not isinstance(seeds, Integral):
        raise GibError(f"Seeds is how many seeds to run, from 0 up, and cannot be {seeds!r}.")
    if both := [key for key in changes or {} if key in (grid or {}) or key in KINDS[kind].sweep]:
        raise GibError(f"This study varies {both[0]}. Give its values as a grid, as in {both[0]}=A,B.")
    if kind == "grid" and not grid:
        raise GibError("A grid needs values for at least one setting, as in width=32,64.")
    # A fixed setting is a sweep of one value, and so shows in the table.
    given = {**KINDS[kind].sweep, **(grid or {}), **(changes or {})}
    sweep = {
        key: values if isinstance(values, range) else np.array(values, object).ravel().tolist()
        for key, values in given.items()
    }
    variants = _variants(methods or KINDS[kind].methods, kind)
    known = _settings_of(variants)
    for key in sweep:
        if key not in known:
            raise unknown("setting of these methods", key, known)
        if not len(sweep[key]):
            raise GibError(f"Give at least one value for {key}.")
    count = len(datasets) * len(variants) * math.prod(map(len, sweep.values())) * int(seeds)
    if not 0 < count <= MOST_RUNS:
        raise GibError(f"A study needs 1 to {MOST_RUNS:,} runs, and these choices make {count:,}.")
    return variants, sweep


def continued(study: Study) -> Study:
    """The study in which this one goes on: itself, unless other code began it and runs are left to do.

    Then it is the same plan under the installed code, as far as its settings still exist.
    """
    if not study.outdated or not study.to_do():
        return study
    specs = [trial.spec for trial in study.planned]
    methods = [f"{spec.method}:{stored_preset(spec.method, spec.preset, spec.settings)}" for spec in specs]
    variants = _variants(methods, study.kind)
    known, sweep = _settings_of(variants), dict[str, list[Any]]()
    for key, value in dict.fromkeys(pair for trial in study.planned for pair in trial.point.items()):
        if key in known:
            sweep.setdefault(key, []).append(value)
    graphs = list(dict.fromkeys((spec.dataset, spec.fingerprint) for spec in specs))
    seeds = sorted({spec.seed for spec in specs})
    trials = _trials(graphs, seeds, variants, sweep, specs[0].device, study.kind)
    name = f"{study.name} (again)"
    made = [other for other in listing()[0] if (other.name, other.planned) == (name, trials)]
    return made[0] if made else _store(name, study.kind, trials)


def begin(study: Study) -> Study:
    """As `continued`, and mark that study as going, so that stopping another leaves its runs alone.

    Runs that are still stopping end first. They would else pass for under way, and nothing would resume them.
    """
    for run in study.runs():
        if run and stopping.under_way(run):
            control.wait_for_stop(run)
    study = continued(study)
    storage.write_json(_going_mark(study), {})
    return study


def start(study: Study, name_of: Callable[[Spec], str] = lambda spec: "") -> Study:
    """Queue what is left of a study, which also resumes one. Returns the study that goes on."""
    study = begin(study)
    with storage.lock(study.id):  # two tabs must not both queue it
        for run in study.to_do():
            control.submit(run, name_of(run) if isinstance(run, Spec) else "", wake=False)
    queue.wake()
    return study


def wait(study: Study, on_tick: Callable[[], None] = lambda: None) -> None:
    """Return once none of the study's runs is queued or running."""
    started = time.monotonic()
    while any(run and run.status in records.ACTIVE for run in study.runs()):
        queue.wake()
        on_tick()
        # Each look reads every run's record, which in a long study would take much of a core.
        time.sleep(min(0.1 + (time.monotonic() - started) / 30, 2))


def stoppable(study: Study) -> list[Record]:
    """Its runs under way. Once it is stopped, only those that no other study still waits for."""
    active = [run for run in study.runs() if run and run.status in records.ACTIVE]
    if study.going:
        return active
    wanted = {trial.spec.key for other in listing()[0] if other.going for trial in other.trials}
    return [run for run in active if run.spec.key not in wanted]


def stop(study: Study) -> None:
    """Runs that another study waits for go on."""
    _going_mark(study).unlink(missing_ok=True)
    control.stop(*stoppable(study))


def delete(study: Study) -> None:
    """Its runs are kept. They are stopped, unless another study wants them."""
    wanted = {trial.spec.key for other in listing()[0] if other.id != study.id for trial in other.trials}
    control.stop(*(run for run in study.runs() if run and run.spec.key not in wanted))
    _going_mark(study).unlink(missing_ok=True)
    (storage.folder("studies") / f"{study.id}.json").unlink(missing_ok=True)


def listing() -> tuple[list[Study], dict[str, str]]:
    """The studies, newest first, and why each of the others cannot be opened."""
    studies, unreadable = [], {}
    for path in storage.folder("studies").glob("[!.]*.json"):
        try:
            content = schema.read(path, schema.StudyFile)
            trials = [
                Trial(t["variant"], t["point"], Spec(**t["spec"]), t.get("refusal", ""))
                for t in content.pop("trials")
            ]
            studies.append(Study(path.stem, planned=trials, **content))
        except GibError as error:
            if storage.is_ours(path):
                unreadable[path.stem] = str(error)
    return sorted(studies, key=lambda study: -study.created_at), unreadable


def find(study: str) -> Study:
    """By id, or the newest of that name."""
    studies, unreadable = listing()
    with suppress(StopIteration):
        return next(found for found in studies if study in (found.id, found.name))
    raise GibError(unreadable.get(study, f"There is no study {study!r}. `gibcore studies` lists them."))


def _trials(
    graphs: list[tuple[str, str]],
    seeds: Sequence[int],
    variants: list[Variant],
    sweep: Mapping[str, Sequence[Any]],
    device: str,
    kind: str,
    specify: Callable[..., Spec] = control.specify_stored,
) -> list[Trial]:
    """In a paper's study, a run that is too large keeps its place, with the reason."""
    points = [dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())]
    trials = {}
    for (dataset, fingerprint), seed, (title, method, preset, ablated), point in itertools.product(
        graphs, seeds, variants, points
    ):
        values = {key: value for key, value in (point | ablated).items() if key in setting_names(method)}
        asked = (dataset, fingerprint, method, preset, values, seed, device)
        try:
            spec, refusal = specify(*asked), ""
        except TooLarge as error:
            if not paper_of(kind):
                raise TooLarge(f"{title} on {dataset}: {error}") from None
            spec, refusal = _unchecked(*asked), str(error)
        used = values.keys() - ignored(method, preset, values)
        shown = {key: spec.settings[key] for key in point if key in used}
        trials[dataset, title, spec.key] = Trial(title, shown, spec, refusal)
    if all(trial.refusal for trial in trials.values()):
        raise TooLarge(refusal)
    return list(trials.values())


def _unchecked(
    dataset: str, fingerprint: str, method: str, preset: str, values: dict[str, Any], seed: int, device: str
) -> Spec:
    """A spec with the right `key`, made without reading its graph."""
    settings = settings_for(method, preset, values).model_dump()
    return Spec(dataset, fingerprint, method, preset, settings, seed, device, code=code.of(method))


def _going_mark(study: Study) -> Path:
    return storage.folder("studies") / f".{study.id}.going"


def _store(name: str, kind: str, trials: list[Trial]) -> Study:
    study = Study(records.new_id(), name, kind, time.time(), trials)
    rows = [vars(trial) | {"spec": trial.spec.as_dict()} for trial in trials]
    content = {"name": name, "kind": kind, "created_at": study.created_at, "trials": rows}
    storage.write_json(storage.folder("studies") / f"{study.id}.json", content)
    return study


def _settings_of(variants: list[Variant]) -> list[str]:
    return sorted({key for _, method, _, _ in variants for key in setting_names(method)})


def _variants(methods: Sequence[str], kind: str) -> list[Variant]:
    names = dict.fromkeys(name.strip() for text in methods for name in text.split(","))
    return [variant for name in names for variant in _variants_of(name, kind)]


def _variants_of(text: str, kind: str) -> list[Variant]:
    method, _, preset = text.partition(":")
    preset = preset or "default"
    title = title_of(method, preset)
    if kind == "ablation" and method not in ABLATIONS:
        raise GibError(f"Ablations exist for {' and '.join(ABLATIONS)}, not for {method}.")
    further = (
        ABLATIONS if kind == "ablation" else PRINTED_VARIANTS if paper_of(kind) and preset == "paper" else {}
    )
    parts = [
        (f"{title} {part}", method, preset, changes) for part, changes in further.get(method, {}).items()
    ]
    return [(title, method, preset, {}), *parts]
