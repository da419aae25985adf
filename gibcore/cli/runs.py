"""Commands for runs."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gibcore import console
from gibcore.cli.options import Device, Json, Queue, RunId, Sets, pairs, show_list
from gibcore.runs import processes, queue
from gibcore.runs.store import records


def train(
    dataset: Annotated[str, Argument(help="A name from `gibcore datasets`.")],
    method: Annotated[
        str, Option(help="mlgib, sgib or a baseline; `gibcore settings` lists them.")
    ] = "mlgib",
    preset: Annotated[str, Option(help="default or paper.")] = "default",
    seed: Annotated[int, Option(help="Decides the split and every random draw.")] = 0,
    device: Device = "auto",
    sets: Sets = None,
    name: Annotated[str, Option(help="A name for the run.")] = "",
    background: Queue = False,
    json: Json = False,
) -> None:
    """Train a method on a dataset. Ctrl-C stops it and keeps the best epoch."""
    with processes.importing():
        from gibcore.models import registry
        from gibcore.runs import control

    with console.bar() as bar:
        spec = control.specify(dataset, method, preset, pairs(sets), seed, device, bar.download)
    if ignored := registry.ignored(method, preset, pairs(sets)):
        console.note(f"Warning: {registry.ignored_note(method, preset, ignored)}")
    _train(spec, name, background, json)


def predict(
    run: RunId,
    dataset: Annotated[str, Argument(help="The graph to apply it to.")],
    device: Device = "auto",
    name: Annotated[str, Option(help="A name for the new run.")] = "",
    background: Queue = False,
    json: Json = False,
) -> None:
    """Apply a run's model to another graph, with no training. The result is a new run."""
    from gibcore.runs import applying
    from gibcore.runs.results import open_run

    with console.bar() as bar:
        spec = applying.specify(open_run(run), dataset, device, bar.download)
    for sentence in (*spec.notes, *(f"Warning: {warning}" for warning in spec.warnings)):
        console.note(sentence)
    _train(spec, name, background, json)


def resume(run: RunId, background: Queue = False, json: Json = False) -> None:
    """Go on with an interrupted, stopped or failed run. One that other code began is trained as a new run."""
    record = records.find(run)
    if record.status in records.RESUMABLE and record.spec.outdated:
        from gibcore.runs import control

        control.again(record)  # it says so if the method is gone
        console.note(f"Other code began run {record.id}. It stays as it is, and a new run is trained.")
    _train(record, "", background, json)


def runs(json: Json = False) -> None:
    """List the runs, newest first, with their test scores."""
    found, unreadable = records.listing()
    for message in unreadable.values():
        console.note(message)
    if any(record.status == "queued" for record in found):
        queue.wake()
    columns = ["run", "name", "status", "dataset", "method", "preset", "changes", "seed", "macro_auc"]
    show_list("runs", [record.row() for record in found], columns, json)


def stop(run: RunId) -> None:
    """Stop a run, and keep its best epoch so far."""
    from gibcore.runs import control

    control.stop(record := records.find(run))
    print(f"Run {record.id} is {'stopping' if record.status in records.ACTIVE else record.status}.")


def rename(run: RunId, name: str) -> None:
    """Give a run a name."""
    from gibcore.runs import control

    control.rename(record := records.find(run), name)
    print(f"Renamed run {record.id}.")


def delete(runs: Annotated[list[str], Argument(help="Ids or names.")]) -> None:
    """Delete runs."""
    from gibcore.runs import deletion

    unreadable = records.listing()[1]
    deletion.delete(*(run if run in unreadable else records.find(run).id for run in runs))


def export(
    run: RunId,
    what: Annotated[
        str,
        Argument(
            help="report, embeddings, predictions, edges, coordinates, candidates, cafa, explanations, "
            "networks, changes, labels, metrics, history or weights."
        ),
    ],
    out: Annotated[Path, Option(help="The file to write. Its ending sets the format.")],
    label: Annotated[str | None, Option(help="For report, candidates, explanations and changes.")] = None,
    sets: Sets = None,
    json: Json = False,
) -> None:
    """Write a run's results to a file. For coordinates, --set kind=umap --set clusters=8 and so on."""
    from gibcore.runs.results import open_run

    options = pairs(sets) | ({} if label is None else {"label": label})
    opened = open_run(run)
    if what == "candidates" and "ranges" not in options and opened.has_rank_ranges:
        with console.bar() as bar:
            opened.repeats(lambda share: bar.show("Finding rank ranges", share, 1))
    with warnings.catch_warnings(record=True) as caught:
        files = [str(path) for path in opened.export(what, out, **options)]
    for warning in caught:
        console.note(f"Warning: {warning.message}")
    console.as_json({"files": files}) if json else print("Wrote", " and ".join(files))


def _train(run: records.Spec | records.Record, name: str, background: bool, json: bool) -> None:
    from gibcore.runs import control

    if background:
        record = control.submit(run, name)
        return console.as_json(_facts(record)) if json else print("Queued", record.id)
    spec = run if isinstance(run, records.Spec) else control.again(run) if run.spec.outdated else run.spec
    epochs = spec.settings["epochs"]
    with console.bar() as bar:
        bar.show("Starting")
        from gibcore.runs.execute import train_here

        def watch(stage: str, history: list[dict[str, float]]) -> None:
            if stage != "Training":
                return bar.show(stage)
            last = history[-1] if history else {}
            shown = [f"{key} {last[key]:.4f}" for key in ("loss", "val_macro_auc") if key in last]
            bar.show(stage, len(history), epochs, ", ".join([f"epoch {len(history)}", *shown]))

        record = train_here(run, name, watch)
    summary = record.summary
    for warning in (distrust := _distrust(record)):
        console.note(f"Warning: {warning}")
    if json:
        console.as_json(_facts(record, distrust) | summary)
    else:
        kept = f"; epoch {summary['best_epoch']} of {summary['epochs']} was best" * bool(summary["epochs"])
        print(f"Run {record.id} {record.status} in {summary['seconds']:.1f} s on {summary['device']}{kept}.")
        console.metrics(summary["metrics"])


def _distrust(record: records.Record) -> list[str]:
    from gibcore.runs import applying
    from gibcore.runs.results import open_run

    return applying.distrust(open_run(record.id)) if record.spec.source else []


def _facts(record: records.Record, distrust: Sequence[str] = ()) -> dict[str, Any]:
    spec = record.spec
    cautions = [*spec.warnings, *distrust]
    matching = {"notes": [*cautions, *spec.notes], "warnings": cautions} if spec.source else {}
    return {"run": record.id, "status": record.status, **matching}


COMMANDS = (train, predict, resume, runs, stop, rename, delete, export)
