"""Where users' own methods come from: installed packages, and the files that this account has added.

The list of files is kept outside the workspace, so that opening someone else's runs none of their code.
"""

import ast
import hashlib
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_config_path

from gibcore import storage
from gibcore.errors import GibError

GROUP = "gibcore.methods"


@dataclass(frozen=True)
class Source:
    root: Path  # a file, or a package's folder
    modules: tuple[str, ...] = ()  # those that a package's entry points name


def listing() -> tuple[Source, ...]:
    return (*_packages(installed_at()), *map(Source, added()))


def added() -> list[Path]:
    with suppress(FileNotFoundError):
        paths = map(Path, os.fsdecode(_list().read_bytes()).splitlines())
        return [path for path in paths if path.is_absolute()]
    return []


def keep(paths: list[Path]) -> None:
    """Make these the added files."""
    _list().parent.mkdir(parents=True, exist_ok=True)
    with storage.staged(_list()) as scratch:
        scratch.write_bytes(b"".join(os.fsencode(path) + b"\n" for path in dict.fromkeys(paths)))


def require_outside_workspace(path: Path) -> None:
    if any(
        path.is_relative_to((storage.home() / name).resolve()) for name in ("runs", "datasets", "studies")
    ):
        raise GibError(f"{path} is among the workspace's data, from which no code is loaded.")


def installed_at() -> tuple[object, ...]:
    """It changes when a package is installed or removed."""
    return tuple((folder, Path(folder).stat().st_mtime_ns) for folder in sys.path if Path(folder).exists())


def files_of(root: Path) -> list[Path]:
    """A package's files, or a file and those beside it that it imports, directly or not."""
    if root.is_dir():
        return sorted(root.rglob("[!.]*.py"))
    found = [root]
    for path in found:
        for name in _imported(_content(path)):
            near = root.parent / name
            new = [*near.rglob("[!.]*.py"), *filter(Path.is_file, [near.with_suffix(".py")])]
            found += sorted(set(new) - set(found))
    return found


def digest(root: Path) -> str:
    """Of the files as they are now. It is the same wherever they are kept."""
    found = hashlib.sha256()
    for path in files_of(root):
        found.update(os.fsencode(path.relative_to(root.parent).as_posix()) + b"\0" + _content(path) + b"\0")
    return found.hexdigest()[:16]


def _list() -> Path:
    return user_config_path() / "gibcore-methods.txt"  # on macOS and Windows, `gibcore/` is the workspace


def _content(path: Path) -> bytes:
    with suppress(OSError):  # loading it says why
        return path.read_bytes().replace(b"\r\n", b"\n")
    return b""


@lru_cache(maxsize=256)
def _imported(code: bytes) -> list[str]:
    """The top-level names of the modules that the code imports."""
    names = []
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
    return sorted({name.partition(".")[0] for name in names} - {"gibcore"})


@lru_cache(maxsize=1)
def _packages(installed_at: object) -> list[Source]:
    from importlib.metadata import entry_points

    modules: dict[str, list[str]] = {}
    for module in sorted({point.value.partition(":")[0] for point in entry_points(group=GROUP)}):
        modules.setdefault(module.partition(".")[0], []).append(module)
    return [Source(root_of(package), tuple(names)) for package, names in modules.items()]


def root_of(package: str) -> Path:
    """The folder or file of a top-level package or module, which is not imported for this."""
    with suppress(ValueError):
        if spec := find_spec(package):
            return Path(next(iter(spec.submodule_search_locations or ()), spec.origin or package)).resolve()
    return Path(package)
