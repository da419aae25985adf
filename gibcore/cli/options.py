"""Options and output that several commands share."""

import os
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
TableFile = Annotated[Path | None, Option(help="Also write the table: .csv, .parquet, .xlsx, .md or .tex.")]


def pairs(texts: list[str] | None) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise GibError(f"Write {text!r} as KEY=VALUE.")
    return {key.strip(): value for key, _, value in (text.partition("=") for text in texts or ())}


def check_apart(inputs: dict[str, Path | None], outputs: dict[str, Path | None]) -> None:
    """Refuse an output that would replace an input, a stored dataset's file or the other output."""
    from gibcore import storage

    taken = {option: path.expanduser() for option, path in inputs.items() if path}
    for option, path in ((option, path.expanduser()) for option, path in outputs.items() if path):
        target = Path(os.path.realpath(path))
        for other, used in taken.items():
            linked = target.is_file() and used.is_file() and target.samefile(used)
            if linked or target == Path(os.path.realpath(used)):
                raise GibError(f"{option} would overwrite {used}, the file of {other}. Choose another name.")
        if target.is_relative_to(storage.folder("datasets").resolve()):
            raise GibError(f"{option} would write among the stored datasets. Choose another folder.")
        taken[option] = path


def show_list(what: str, rows: list[dict[str, Any]], columns: list[str], json: bool) -> None:
    if json:
        console.as_json({what: rows})
    elif rows:
        console.table(columns, [[row.get(column) for column in columns] for row in rows])
    else:
        print(f"No {what} yet.")
