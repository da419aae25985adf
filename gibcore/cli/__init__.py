"""The `gibcore` command. Each command imports what it needs, so that the quick ones stay quick."""

import gc
import sys

import typer

from gibcore import console
from gibcore.cli import datasets, evaluating, methods, ranking, runs, serving, studies
from gibcore.errors import GibError

app = typer.Typer(
    help="Train and inspect graph information bottleneck models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("app", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(serving.serve)
for group in (datasets, ranking, runs, evaluating, methods, studies):
    for command in group.COMMANDS:
        app.command(command.__name__.rstrip("_"))(command)


def main() -> None:
    try:
        app()
    except (GibError, OSError) as error:
        console.note(f"Error: {error}")
        sys.exit(2)
    finally:
        gc.freeze()  # or Python would search all of torch's objects once more as it ends
