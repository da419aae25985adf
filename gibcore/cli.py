"""The `gibcore` command. Each command imports what it needs, so that the quick ones stay quick."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from gibcore import console, storage
from gibcore.errors import GibError
from gibcore.runs import queue, records

if TYPE_CHECKING:
    from gibcore.runs.studies import Study

app = typer.Typer(
    help="Train and inspect graph information bottleneck models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
RunId = Annotated[str, Argument(help="A run's id or name.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Queue = Annotated[bool, Option("--queue", help="Train in the background, and return at once.")]
Sets = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Ray cluster.")]
TableFile = Annotated[Path | None, Option(help="Also write the table: .csv, .parquet, .md or .tex.")]


@app.command("app", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def serve(context: typer.Context) -> None:
    """Start the app. Further options, such as --server.port 8600, go to Streamlit."""
    script = str(storage.APP / "app.py")
    os.execv(sys.executable, [sys.executable, "-m", "streamlit", "run", script, *context.args])


@app.command()
def datasets(
    name: Annotated[str | None, Argument(help="Fetch this dataset now.")] = None,
    archive: Annotated[Path | None, Option(help="Your copy of the Delve zip.")] = None,
    delete: Annotated[bool, Option("--delete", help="Delete the dataset. Its runs keep working.")] = False,
    json: Json = False,
) -> None:
    """List the datasets, or fetch or delete one."""
    from gibcore.data import catalogue
    from gibcore.runs import control

    if delete:
        control.delete_dataset(name or "")
    elif name:
        with console.bar() as bar:
            catalogue.fingerprint(name, bar.download, archive)
    rows = [{"name": row.name, "state": row.state, **row.counts} for row in catalogue.listing()]
    rows = [row for row in rows if delete or name in (None, row["name"])]
    _list("datasets", rows, ["name", "state", *catalogue.COUNTS], json)


@app.command("import")
def import_(
    name: Annotated[str, Argument(help="What to call the dataset.")],
    edges: Annotated[Path, Option(help="An edge table, or a SIF, GraphML or GEXF file.")],
    labels: Annotated[Path | None, Option(help="A table of the nodes' labels.")] = None,
    features: Annotated[Path | None, Option(help="A table keyed by node, or a .npy or .npz matrix.")] = None,
    split: Annotated[Path | None, Option(help="A table with the columns node and split.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace a dataset of this name.")] = False,
    sets: Sets = None,
    json: Json = False,
) -> None:
    """Import your own graph. `gibcore settings import` lists the settings."""
    from gibcore.data import importer

    with console.bar() as bar:
        bar.show("Reading the files")
        imported = importer.read_graph(edges, labels, features, split, importer.options_from(_pairs(sets)))
        importer.save_dataset(name, imported, replace)
    if json:
        return console.as_json(imported.report.as_dict())
    counts = ", ".join(f"{count:,} {what}" for what, count in imported.graph.counts().items())
    print(f"Imported {name}: {counts}.", *imported.report.notes, sep="\n")


@app.command()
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
    from gibcore.runs import control

    with console.bar() as bar:
        spec = control.specify(dataset, method, preset, _pairs(sets), seed, device, bar.download)
    _train(spec, name, background, json)


@app.command()
def resume(run: RunId, background: Queue = False, json: Json = False) -> None:
    """Go on with an interrupted, stopped or failed run, from its last checkpoint."""
    _train(records.find(run), "", background, json)


@app.command()
def runs(json: Json = False) -> None:
    """List the runs, newest first, with their test scores."""
    found, unreadable = records.listing()
    for message in unreadable.values():
        console.note(message)
    if any(record.status == "queued" for record in found):
        queue.wake()
    columns = ["run", "name", "status", "dataset", "method", "preset", "changes", "seed", "macro_auc"]
    _list("runs", [record.row() for record in found], columns, json)


@app.command()
def stop(run: RunId) -> None:
    """Stop a run, and keep its best epoch so far."""
    from gibcore.runs import control

    control.stop(record := records.find(run))
    print(f"Run {record.id} is {'stopping' if record.status in records.ACTIVE else record.status}.")


@app.command()
def rename(run: RunId, name: str) -> None:
    """Give a run a name."""
    from gibcore.runs import control

    control.rename(record := records.find(run), name)
    print(f"Renamed run {record.id}.")


@app.command()
def delete(runs: Annotated[list[str], Argument(help="Ids or names.")]) -> None:
    """Delete runs."""
    from gibcore.runs import control

    unreadable = records.listing()[1]
    control.delete(*(run if run in unreadable else records.find(run).id for run in runs))


@app.command()
def export(
    run: RunId,
    what: Annotated[
        str,
        Argument(
            help="embeddings, predictions, edges, coordinates, candidates, labels, metrics, history, weights"
        ),
    ],
    out: Annotated[Path, Option(help="The file to write. Its ending sets the format.")],
    label: Annotated[str | None, Option(help="For candidates: the label.")] = None,
    sets: Sets = None,
    json: Json = False,
) -> None:
    """Write a run's results to a file. For coordinates, --set kind=umap --set clusters=8 and so on."""
    from gibcore.runs.results import open_run

    options = _pairs(sets) | ({} if label is None else {"label": label})
    files = [str(path) for path in open_run(run).export(what, out, **options)]
    console.as_json({"files": files}) if json else print("Wrote", " and ".join(files))


@app.command()
def study(
    kind: Annotated[str, Argument(help="methods, ablation, noise, beta, depth, label-rate or grid.")],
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
    from gibcore.runs import cluster, studies

    values = {key: [value.strip() for value in text.split(",")] for key, text in _pairs(grid).items()}
    _check_table_file(out)
    with console.bar() as bar:
        planned = studies.plan(
            kind, datasets, method or (), seeds, _pairs(sets), values, name, device, bar.download
        )
    cluster.start(planned, ray) if background else _finish(planned, ray)
    _show_study(planned, out, json)
    _require_success(planned)


@app.command("studies")
def studies_(
    study: Annotated[str | None, Argument(help="Show this study's table.")] = None,
    action: Annotated[str | None, Argument(help="stop, resume or delete.")] = None,
    ray: Ray = None,
    out: TableFile = None,
    json: Json = False,
) -> None:
    """List the studies, or show, stop, resume or delete one."""
    from gibcore.errors import unknown
    from gibcore.runs import studies

    if study is None:
        found, unreadable = studies.listing()
        for message in unreadable.values():
            console.note(message)
        rows = [{"study": s.id, "name": s.name, "kind": s.kind, "runs": len(s.trials)} for s in found]
        return _list("studies", rows, ["study", "name", "kind", "runs"], json)
    chosen = studies.find(study)
    _check_table_file(out)
    actions = {"stop": studies.stop, "resume": lambda s: _finish(s, ray), "delete": studies.delete}
    if action is not None:
        if action not in actions:
            raise unknown("action", action, actions)
        actions[action](chosen)
    _show_study(chosen, out, json)
    if action == "resume":
        _require_success(chosen)
    elif action == "delete":
        console.note(f"Deleted study {chosen.id}. Its runs are kept.")


@app.command()
def settings(method: Annotated[str | None, Argument(help="A method, or `import`.")] = None) -> None:
    """List the methods, or one method's settings."""
    from gibcore.training.methods import METHODS, PRESETS, method_named, settings_for

    if method is None:
        console.table(["Method", "About"], [(name, entry.about) for name, entry in METHODS.items()])
    elif method == "import":
        from dataclasses import fields

        from gibcore.data.importer import Options

        console.table(
            ["Setting", "Default", "About"],
            [(f.name, f.default, f.metadata["help"]) for f in fields(Options)],
        )
    else:
        known, presets = (
            method_named(method).settings.model_fields,
            [settings_for(method, p) for p in PRESETS],
        )
        rows = [
            (key, *(str(getattr(p, key)) for p in presets), about.description) for key, about in known.items()
        ]
        console.table(["Setting", *PRESETS, "About"], rows)


def _pairs(texts: list[str] | None) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise GibError(f"Write {text!r} as KEY=VALUE.")
    return {key.strip(): value for key, _, value in (text.partition("=") for text in texts or ())}


def _list(what: str, rows: list[dict[str, Any]], columns: list[str], json: bool) -> None:
    if json:
        console.as_json({what: rows})
    elif rows:
        console.table(columns, [[row.get(column) for column in columns] for row in rows])
    else:
        print(f"No {what} yet.")


def _train(run: records.Spec | records.Record, name: str, background: bool, json: bool) -> None:
    from gibcore.runs import control

    if background:
        record = control.submit(run, name)
        return (
            console.as_json({"run": record.id, "status": record.status})
            if json
            else print("Queued", record.id)
        )
    epochs = (run if isinstance(run, records.Spec) else run.spec).settings["epochs"]
    with console.bar() as bar:
        bar.show("Loading PyTorch")
        from gibcore.runs.execute import train_here

        def watch(stage: str, history: list[dict[str, float]]) -> None:
            if stage != "Training":
                return bar.show(stage)
            last = history[-1] if history else {}
            shown = [f"{key} {last[key]:.4f}" for key in ("loss", "val_macro_auc") if key in last]
            bar.show(stage, len(history), epochs, ", ".join([f"epoch {len(history)}", *shown]))

        record = train_here(run, name, watch)
    summary = record.summary
    if json:
        console.as_json({"run": record.id, "status": record.status, **summary})
    else:
        kept = f"; epoch {summary['best_epoch']} of {summary['epochs']} was best" * bool(summary["epochs"])
        print(f"Run {record.id} {record.status} in {summary['seconds']:.1f} s on {summary['device']}{kept}.")
        console.metrics(summary["metrics"])


def _finish(study: "Study", ray: str | None) -> None:
    from gibcore.runs import cluster

    with console.bar() as bar:

        def tick() -> None:
            done = sum(run is not None and run.status not in records.ACTIVE for run in study.runs())
            bar.show(f"Study {study.id}", done, len(study.trials), f"{done} of {len(study.trials)} runs")

        cluster.finish(study, ray, tick)


def _check_table_file(out: Path | None) -> None:
    from gibcore.runs.tables import WRITERS

    if out and out.suffix.lower() not in WRITERS:
        raise GibError(f"Cannot write a table as {out.name!r}. End the name in {', '.join(WRITERS)}.")


def _show_study(study: "Study", out: Path | None, json: bool) -> None:
    from gibcore.runs import study_tables

    table = study_tables.results(study)
    if out:
        with storage.staged(out) as scratch:
            scratch.write_bytes(study_tables.to_bytes(table, study.kind, out.suffix.lower()))
    for message in {run.error for run in study.runs() if run and run.error}:
        console.note(f"A run failed: {message}")
    if json:
        rows = table.astype(object).where(table.notna(), None).to_dict("records")
        return console.as_json({"study": study.id, "name": study.name, "rows": rows})
    shown = study_tables.formatted(table, study.kind)
    print(f"{study.name} ({study.id})")
    console.table(list(shown.columns), shown.to_numpy().tolist())


def _require_success(study: "Study") -> None:
    if lost := sum(run is not None and run.status in ("failed", "interrupted") for run in study.runs()):
        raise GibError(f"{lost} of the study's {len(study.trials)} runs did not finish.")


def main() -> None:
    try:
        app()
    except (GibError, OSError) as error:
        console.note(f"Error: {error}")
        sys.exit(2)
