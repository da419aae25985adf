"""A digest of the code that decides results. Work is reused or continued only under the same digest."""

import hashlib
import re
from functools import lru_cache
from pathlib import Path

PACKAGE = Path(__file__).parents[2]
DECIDING = ("graph", "ops", "features", "models", "training", "evaluation")
ONLY_FOR_SHOW = ("evaluation/glossary.py", "evaluation/projection.py")
# Other strings are matched too, and kept, since they may hold a #. Parsing would slow every command down.
_DOCSTRING_OR_COMMENT = re.compile(
    r'''^ *""".*?"""|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|#[^\n]*''', re.S | re.M
)


def digest() -> str:
    """Of the files as they are now, which a new worker would load. It is the same on every system."""
    paths = {
        path.relative_to(PACKAGE).as_posix(): path
        for folder in DECIDING
        for path in (PACKAGE / folder).rglob("[!.]*.py")
    }
    found = hashlib.sha256()
    for name in sorted(paths.keys() - ONLY_FOR_SHOW):
        found.update(f"{name}\0{statements(paths[name].read_text(encoding='utf-8'))}\0".encode())
    return found.hexdigest()[:16]


@lru_cache(maxsize=1024)
def statements(source: str) -> str:
    """The code without its docstrings, comments and empty lines, none of which can change a result."""
    lines = _DOCSTRING_OR_COMMENT.sub(r"\1", source).splitlines()
    return "\n".join(line.rstrip() for line in lines if line.strip())


def of(method: str, package: str = "") -> str:
    """The `package`'s digest, by default today's, and after it that of an outside method's own code."""
    return "+".join(filter(None, [package or digest(), _own(method)]))


def own_edited(method: str, stored: str) -> bool:
    """Whether an outside method is another than when `of` gave `stored`. `outside.renew` does not count."""
    return stored.partition("+")[2].partition(".")[0] != _own(method).partition(".")[0]


def _own(method: str) -> str:
    from gibcore.models import registry
    from gibcore.models.extensions import outside

    if method in registry.BUILT_IN:
        return ""
    return entry.digest if (entry := outside.entries().get(method)) else "missing"
