"""Options and output that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gibcore import console
from gibcore.errors import GibError

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
RunId = Annotated[str, Argument(help="A run's id or name.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Queue = Annotated[bool, Option("--queue", help="Train in the background, and return at once.")]
Sets = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Ray cluster.")]
TableFile = Annotated[Path | None, Option(help="Also write the table: .csv, .parquet, .md or .tex.")]


def pairs(texts: list[str] | None) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise GibError(f"Write {text!r} as KEY=VALUE.")
    return {key.strip(): value for key, _, value in (text.partition("=") for text in texts or ())}


def show_list(what: str, rows: list[dict[str, Any]], columns: list[str], json: bool) -> None:
    if json:
        console.as_json({what: rows})
    elif rows:
        console.table(columns, [[row.get(column) for column in columns] for row in rows])
    else:
        print(f"No {what} yet.")
