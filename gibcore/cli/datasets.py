"""Commands for datasets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gibcore import console
from gibcore.cli.options import Json, Sets, pairs, show_list


def datasets(
    name: Annotated[str | None, Argument(help="Fetch this dataset now.")] = None,
    archive: Annotated[Path | None, Option(help="Your copy of the Delve zip.")] = None,
    delete: Annotated[bool, Option("--delete", help="Delete the dataset. Its runs keep working.")] = False,
    json: Json = False,
) -> None:
    """List the datasets, or fetch or delete one."""
    from gibcore.data import catalogue
    from gibcore.runs import deletion

    if delete:
        deletion.delete_dataset(name or "")
    elif name:
        with console.bar() as bar:
            catalogue.fingerprint(name, bar.download, archive)
    rows = [{"name": row.name, "state": row.state, **row.counts} for row in catalogue.listing()]
    rows = [row for row in rows if delete or name in (None, row["name"])]
    show_list("datasets", rows, ["name", "state", *catalogue.COUNTS], json)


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
    from gibcore import importer

    with console.bar() as bar:
        bar.show("Reading the files")
        imported = importer.read_graph(edges, labels, features, split, importer.options_from(pairs(sets)))
        importer.save_dataset(name, imported, replace)
    if json:
        return console.as_json(imported.report.as_dict())
    counts = ", ".join(f"{count:,} {what}" for what, count in imported.graph.counts().items())
    print(f"Imported {name}: {counts}.", *imported.report.notes, sep="\n")


COMMANDS = (datasets, import_)
