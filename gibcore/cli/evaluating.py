"""The command that checks a run's candidates against newer labels."""

from pathlib import Path
from typing import Annotated

from typer import Option

from gibcore import console
from gibcore.cli.options import Json, RunId, Sets, check_apart, pairs
from gibcore.errors import unknown

_SCOPE = "What is scored"
_LIST = "With a list for one label"


def evaluate(
    run: RunId,
    labels: Annotated[
        Path | None, Option(help="A later release of the labels, as `import` reads it.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="Write each label's scores: .csv, .parquet, .xlsx, .md or .tex.")
    ] = None,
    came_true: Annotated[
        Path | None, Option(help="Write each candidate that came true, with its rank.")
    ] = None,
    list_: Annotated[
        Path | None, Option("--list", help="The nodes that have --label.", rich_help_panel=_LIST)
    ] = None,
    column: Annotated[
        str | None, Option(help="Its column of nodes, if it is a table.", rich_help_panel=_LIST)
    ] = None,
    label: Annotated[str | None, Option(help="Only this label.", rich_help_panel=_SCOPE)] = None,
    min_size: Annotated[int, Option(help="The fewest known nodes of a label.", rich_help_panel=_SCOPE)] = 0,
    max_size: Annotated[int | None, Option(help="The most known nodes.", rich_help_panel=_SCOPE)] = None,
    min_gained: Annotated[int, Option(help="The fewest nodes that it gained.", rich_help_panel=_SCOPE)] = 1,
    among: Annotated[
        str, Option(help="The candidates: all, labelled or unlabelled nodes.", rich_help_panel=_SCOPE)
    ] = "all",
    sets: Sets = None,
    json: Json = False,
) -> None:
    """Score a run's candidates on a later release of the labels. --set takes the settings of `import`."""
    from gibcore import storage
    from gibcore.evaluation.later import COLUMNS
    from gibcore.exports.tables import WRITERS
    from gibcore.runs import evaluating
    from gibcore.runs.results import open_run

    for path in filter(None, (out, came_true)):
        if path.suffix.lower() not in WRITERS:
            raise unknown("table format", path.suffix, WRITERS)
    check_apart({"--labels": labels, "--list": list_}, {"--out": out, "--came-true": came_true})
    with console.bar() as bar:
        bar.show("Scoring the candidates")
        found = evaluating.evaluate(
            open_run(run),
            labels,
            label=label,
            nodes=list_,
            column=column,
            min_size=min_size,
            max_size=max_size,
            min_gained=min_gained,
            among=among,
            **pairs(sets),
        )
    for target, table in ((out, found.labels), (came_true, found.came_true)):
        if target:
            with storage.user_file(target.expanduser()) as file:
                WRITERS[target.suffix.lower()](table, file)
    if json:
        return console.as_json(found.as_dict())
    for sentence in (*found.notes, *(f"Warning: {warning}" for warning in found.warnings)):
        console.note(sentence)
    print(found.headline)
    console.table(list(COLUMNS.values()), [row.values() for row in found.as_dict()["summary"]])
    best = found.came_true.nsmallest(10, "rank")
    shown = [
        next(name for name in names if name in best) for names in (["label_name", "label"], ["name", "node"])
    ]
    print("\nThe best placed candidates that came true:")
    console.table(["Label", "Node", "Rank"], best[[*shown, "rank"]].to_numpy().tolist())


COMMANDS = (evaluate,)
