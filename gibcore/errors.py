"""The error that users see without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class GibError(Exception):
    """A fault that the user can put right. Its message names the cause and the next step."""


def unknown(kind: str, value: str, known: Iterable[str]) -> GibError:
    """The error for a name that is not among `known`, with the nearest match or the choices."""
    choices = list(known)
    close = get_close_matches(value, choices, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(choices[:40])}."
    return GibError(f"Unknown {kind} {value!r}. {hint}")
