"""Commands for datasets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gibcore import console
from gibcore.cli.options import Json, Sets, pairs, show_list

if TYPE_CHECKING:
    from gibcore.importer import Report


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


NodeTable = Annotated[Path | None, Option(help="A table of the nodes' names, aliases and descriptions.")]
Descriptions = Annotated[Path | None, Option(help="A table of the labels' descriptions.")]


def import_(
    name: Annotated[str, Argument(help="What to call the dataset.")],
    edges: Annotated[
        list[Path], Option(help="An edge table, matrix or graph file. Repeat it for each network.")
    ],
    nodes: NodeTable = None,
    labels: Annotated[Path | None, Option(help="A table of the nodes' labels, or a GMT or GAF file.")] = None,
    label_descriptions: Descriptions = None,
    ontology: Annotated[
        Path | None, Option(help="An OBO file, or a table of children and parents, to pass the labels up.")
    ] = None,
    features: Annotated[
        Path | None,
        Option(help="A table of the nodes' numbers, categories, dates and text, or a .npy or .npz matrix."),
    ] = None,
    split: Annotated[Path | None, Option(help="A table with the columns node and split.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace a dataset of this name.")] = False,
    sets: Sets = None,
    json: Json = False,
) -> None:
    """Import your own graph. `gibcore settings import` lists the settings."""
    from gibcore import importer

    options = importer.options_from(pairs(sets))
    with console.bar() as bar:
        bar.show("Reading the files")
        imported = importer.read_graph(
            edges,
            labels,
            features,
            split,
            options,
            nodes=nodes,
            label_descriptions=label_descriptions,
            ontology=ontology,
        )
        importer.save_dataset(name, imported, replace)
    counts = ", ".join(f"{count:,} {what}" for what, count in imported.graph.counts().items())
    _show(imported.report, f"Imported {name}: {counts}.", json)


def name_(
    dataset: Annotated[str, Argument(help="A stored dataset.")],
    nodes: NodeTable = None,
    label_descriptions: Descriptions = None,
    sets: Sets = None,
    json: Json = False,
) -> None:
    """Name a dataset's nodes or describe its labels. Its runs need no new training."""
    from gibcore import importer

    report = importer.name_nodes(dataset, nodes, label_descriptions, importer.options_from(pairs(sets)))
    _show(
        report,
        "{}: {named:,} named nodes, {described:,} described labels.".format(dataset, **report.counts),
        json,
    )


def _show(report: "Report", headline: str, json: bool) -> None:
    if json:
        return console.as_json(report.as_dict())
    print(headline, *report.used, sep="\n")
    for title, sentences in (("Warnings", report.warnings), ("Notes", report.notes)):
        if sentences:
            print(f"\n{title}:", *sentences, sep="\n- ")


COMMANDS = (datasets, import_, name_)
