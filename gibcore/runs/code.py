"""A digest of the code that decides results. Work is reused or continued only under the same digest."""

import hashlib
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
DECIDING = ("graph", "transforms", "nn", "methods", "training", "evaluation")
ONLY_FOR_SHOW = ("evaluation/glossary.py", "evaluation/projection.py")


def digest() -> str:
    """Of the files as they are now, which a new worker would load. It is the same on every system."""
    paths = {
        path.relative_to(PACKAGE).as_posix(): path
        for folder in DECIDING
        for path in (PACKAGE / folder).rglob("[!.]*.py")
    }
    found = hashlib.sha256()
    for name in sorted(paths.keys() - ONLY_FOR_SHOW):
        found.update(f"{name}\0{paths[name].read_text(encoding='utf-8')}\0".encode())
    return found.hexdigest()[:16]
