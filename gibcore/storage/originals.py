"""The user's files that graphs were read from. No export may replace one."""

import os
import re
from contextlib import suppress
from pathlib import Path

from gibcore.errors import GibError
from gibcore.storage import files, integrity, locks, workspace

_TITLES = 4  # later columns of an export depend on the run
_read_here: set[str] = set()  # by this process, for models that leave nothing in the workspace


def protect(*sources: object, lasting: bool = True) -> None:
    """Remember those of an import's `sources` that are files. If `lasting`, other processes know them too."""
    paths = {
        os.path.realpath(Path(source).expanduser())
        for source in sources
        if isinstance(source, str | os.PathLike)
    }
    if not lasting:
        _read_here.update(paths)
    elif paths:
        _rewrite(added=paths)


def release(target: Path) -> None:
    """A new file is about to take this path, so whatever was read from there is gone."""
    _read_here.discard(str(target))
    if str(target) in _listed():
        with suppress(GibError):  # a read-only workspace
            _rewrite(added=set())


def check_replaceable(target: Path, new: Path) -> None:
    """Refuse to put `new` in the place of `target`, if that would lose data that a graph was read from."""
    if any(_is_same_file(target, path) for path in _read_here | _listed()):
        if integrity.checksum(target) != integrity.checksum(new):
            raise GibError(f"A graph was imported from {target}, so it is not replaced. Choose another name.")
    elif (dataset := _dataset_naming(target)) and _outline(target) != _outline(new):
        raise GibError(
            f"The dataset “{dataset}” was imported from a file called {target.name}, so {target} is not "
            "replaced. Choose another name, or delete that file first."
        )


def _dataset_naming(target: Path) -> str | None:
    """Of uploads, and imports by earlier releases, only the files' names are known: from their reports."""
    benchmarks = os.environ.get("GIBCORE_DATA")
    if benchmarks and _is_same_file(target.parent.parent, Path(benchmarks).expanduser()):
        return target.parent.name
    mention = re.compile(rf"(?:^|[ “]){re.escape(target.name)}[”.,:]?(?: |$)", re.IGNORECASE)
    with suppress(integrity.Damaged):
        for name, entry in files.read_json(_list_file().with_name("index.json"))["datasets"].items():
            if any(map(mention.search, (entry["report"] or {}).get("notes", ()))):
                return name
    return None


def _outline(path: Path) -> object:
    """What two exports of one table have in common, and a user's own table lacks: the first titles."""
    if path.suffix.lower() == ".parquet":
        import pyarrow.parquet

        with suppress(pyarrow.ArrowException):
            return pyarrow.parquet.read_schema(path).names[:_TITLES]
    if path.suffix.lower() == ".csv":
        with path.open("rb") as file:
            return file.readline().split(b",")[:_TITLES]
    return integrity.checksum(path)


def _is_same_file(target: Path, other: str | Path) -> bool:
    with suppress(OSError):
        return target.samefile(other)  # also in another letter case, where the disk ignores that
    return False


def _listed() -> set[str]:
    with suppress(integrity.Damaged):
        return set(files.read_json(_list_file()).get("paths", ()))
    return set()


def _rewrite(added: set[str]) -> None:
    with locks.lock("originals"):
        paths = [path for path in sorted(_listed() | added) if Path(path).is_file()]
        files.write_json(workspace.folder("datasets") / _list_file().name, {"paths": paths})


def _list_file() -> Path:
    return workspace.home() / "datasets" / "originals.json"
