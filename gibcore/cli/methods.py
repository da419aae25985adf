"""Commands for methods and their settings."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from gibcore import console
from gibcore.errors import GibError, unknown


def settings(method: Annotated[str | None, Argument(help="A method, or `import`.")] = None) -> None:
    """List the methods, or one method's settings."""
    from gibcore.models.registry import BUILT_IN, PRESETS, settings_for

    if method is None:
        for heading, rival in (("Method", False), ("Rival from the papers", True)):
            if found := [(name, entry.about) for name, entry in BUILT_IN.items() if entry.rival == rival]:
                console.table([heading, "About"], found)
                print()
        _show_own()
    elif method == "import":
        from dataclasses import fields

        from gibcore.importer import Options

        console.table(
            ["Setting", "Default", "About"],
            [(f.name, f.default, f.metadata["help"]) for f in fields(Options)],
        )
    else:
        presets = [settings_for(method, preset) for preset in PRESETS]
        # MLGIB's presets are two models, and each has settings that the other lacks.
        known = {key: field for preset in presets for key, field in type(preset).model_fields.items()}
        rows = [
            (key, *(str(getattr(preset, key, "–")) for preset in presets), field.description)
            for key, field in known.items()
        ]
        console.table(["Setting", *PRESETS, "About"], rows)


def methods(
    action: Annotated[str | None, Argument(help="add or remove.")] = None,
    file: Annotated[Path | None, Argument(help="A Python file that calls gibcore.register.")] = None,
) -> None:
    """List your own methods, or add or remove a file of them. It stays where it is, and edits count."""
    from gibcore.models.extensions import outside

    if action is None:
        return _show_own()
    if action not in ("add", "remove"):
        raise unknown("action", action, ("add", "remove"))
    if file is None:
        raise GibError(f"Name the file, as in `gibcore methods {action} mine.py`.")
    if action == "add":
        print(f"Added {', '.join(outside.add(file))} from {file}.")
    else:
        outside.remove(file)
        print(f"Removed the methods of {file}. Their runs still open.")


def _show_own() -> None:
    from gibcore.models.extensions import outside

    if rows := [(name, entry.method.about, entry.root) for name, entry in outside.entries().items()]:
        console.table(["Your method", "About", "From"], rows)
    else:
        print("To add a method of your own: gibcore methods add FILE.py")
    for fault in outside.faults():
        console.note(fault)


COMMANDS = (settings, methods)
