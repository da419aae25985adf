"""Commands for studies."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gibcore import console, storage
from gibcore.cli.options import Device, Json, Queue, Ray, RunId, Sets, TableFile, pairs, show_list
from gibcore.errors import GibError, unknown
from gibcore.runs.store import records

if TYPE_CHECKING:
    import pandas as pd

    from gibcore.studies.studies import Study


def study(
    kind: Annotated[
        str,
        Argument(help="methods, ablation, noise, beta, depth, label-rate, grid, mlgib-paper or sgib-paper."),
    ],
    datasets: list[str],
    method: Annotated[
        list[str] | None, Option(help="NAME or NAME:PRESET; repeatable, or with commas.")
    ] = None,
    seeds: Annotated[int, Option(help="How many seeds, from 0 up.")] = 3,
    grid: Annotated[list[str] | None, Option(metavar="KEY=A,B,…", help="Values to try; repeatable.")] = None,
    sets: Sets = None,
    name: Annotated[str, Option(help="A name for the study.")] = "",
    device: Device = "auto",
    ray: Ray = None,
    background: Queue = False,
    out: TableFile = None,
    json: Json = False,
) -> None:
    """Run a set of runs and print its table. Finished runs are reused; Ctrl-C stops the rest."""
    from gibcore.studies import cluster, studies

    values = {key: [value.strip() for value in text.split(",")] for key, text in pairs(grid).items()}
    _check_table_file(out)
    with console.bar() as bar:
        planned = studies.plan(
            kind, datasets, method or (), seeds, pairs(sets), values, name, device, bar.download
        )
    for remark in studies.ignored_notes(planned, [*pairs(sets), *values]):
        console.note(f"Warning: {remark}")
    cluster.start(planned, ray) if background else _finish(planned, ray)
    _show_study(planned, out, json)
    _require_success(planned)


def studies_(
    study: Annotated[str | None, Argument(help="Show this study's table.")] = None,
    action: Annotated[str | None, Argument(help="stop, resume or delete.")] = None,
    ray: Ray = None,
    out: TableFile = None,
    json: Json = False,
) -> None:
    """List the studies, or show, stop, resume or delete one."""
    from gibcore.studies import studies

    if study is None:
        found, unreadable = studies.listing()
        for message in unreadable.values():
            console.note(message)
        rows = [{"study": s.id, "name": s.name, "kind": s.kind, "runs": len(s.trials)} for s in found]
        return show_list("studies", rows, ["study", "name", "kind", "runs"], json)
    chosen = studies.find(study)
    _check_table_file(out)
    actions = {"stop": studies.stop, "resume": lambda s: _finish(s, ray), "delete": studies.delete}
    if action is not None:
        if action not in actions:
            raise unknown("action", action, actions)
        if action == "resume" and (successor := studies.continued(chosen)).id != chosen.id:
            console.note(f"Another version began study {chosen.id}. It stays, and {successor.id} is run.")
            chosen = successor
        actions[action](chosen)
    _show_study(chosen, out, json)
    if action == "resume":
        _require_success(chosen)
    elif action == "delete":
        console.note(f"Deleted study {chosen.id}. Its runs are kept.")


def bottleneck(run: RunId, json: Json = False) -> None:
    """Repeat a run with other values of β, and say what compression and selection do on its graph."""
    from gibcore.results.selection import selection_curve
    from gibcore.runs.results import open_run
    from gibcore.studies.bottleneck import sweep

    opened = open_run(run)
    console.note("Sweeping β. Finished runs are reused; Ctrl-C stops the rest.")
    curves = {"beta": sweep(opened)}
    if opened.has("probability") and not opened.lacks("model"):
        curves["selection"] = selection_curve(opened)
    if json:
        parts = {name: curve._asdict() | {"table": _rows(curve.table)} for name, curve in curves.items()}
        return console.as_json({"run": opened.id, **parts})
    for curve in curves.values():
        print(curve.finding)
        if len(curve.table):
            console.table(list(curve.table), [list(row.values()) for row in _rows(curve.table)])


def _rows(table: "pd.DataFrame") -> list[dict[Any, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _finish(study: "Study", ray: str | None) -> None:
    from gibcore.studies import cluster

    with console.bar() as bar:

        def tick() -> None:
            done = sum(run is not None and run.status not in records.ACTIVE for run in study.runs())
            bar.show(f"Study {study.id}", done, len(study.trials), f"{done} of {len(study.trials)} runs")

        cluster.finish(study, ray, tick)


def _check_table_file(out: Path | None) -> None:
    from gibcore.exports.tables import WRITERS

    if out and out.suffix.lower() not in WRITERS:
        raise GibError(f"Cannot write a table as {out.name!r}. End the name in {', '.join(WRITERS)}.")


def _show_study(study: "Study", out: Path | None, json: bool) -> None:
    from gibcore.studies import study_tables

    table = study_tables.results(study)
    if out:
        with storage.user_file(out) as file:
            file.write(study_tables.to_bytes(table, study.kind, out.suffix.lower()))
    for message in {run.error for run in study.runs() if run and run.error}:
        console.note(f"A run failed: {message}")
    for message in study_tables.refusals(study):
        console.note(message)
    if json:
        return console.as_json({"study": study.id, "name": study.name, "rows": _rows(table)})
    shown = study_tables.formatted(table, study.kind)
    print(f"{study.name} ({study.id})")
    console.table(list(shown.columns), shown.to_numpy().tolist())


def _require_success(study: "Study") -> None:
    if lost := sum(run is not None and run.status in ("failed", "interrupted") for run in study.runs()):
        raise GibError(f"{lost} of the study's {len(study.trials)} runs did not finish.")


COMMANDS = (study, studies_, bottleneck)
