"""The workspace's folders. GIBCORE_HOME may be a folder that also holds the user's own files."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from gibcore.errors import GibError

_ID = r"\d{6}-\d{6}-[0-9a-f]{4}"
_OUR_NAMES = {
    "datasets": r"[0-9a-f]{16}|index\.(json|lock)|originals\.json",
    "runs": _ID,
    "studies": rf"{_ID}\.json",
    "lists": r"list-.+\.json",
    "logs": r"background\.log",
    "locks": r".+\.lock",
}


def home() -> Path:
    """The workspace that the app, the command line and Python share."""
    return Path(os.environ.get("GIBCORE_HOME") or user_data_path("gibcore")).expanduser().absolute()


def folder(name: str) -> Path:
    """A folder of the workspace, made on first use. A read-only workspace may lack it."""
    root = home()
    try:
        if not ((root / "locks" / "private.lock").exists() or read_only()):
            _adopt(root)
        if not (root / name).is_dir():
            (root / Path(name).parts[0]).mkdir(0o700, exist_ok=True)
            (root / name).mkdir(0o700, exist_ok=True)
    except OSError as error:
        if not (read_only() and os.access(root / "datasets", os.R_OK)):
            raise GibError(
                f"Cannot create {root / name}: {error.strerror}. Point GIBCORE_HOME elsewhere."
            ) from error
    return root / name


def read_only() -> bool:
    return home().is_dir() and not os.access(home(), os.W_OK)


def is_ours(path: Path) -> bool:
    """Whether an entry of one of the workspace's folders is of a kind that we make."""
    if path.parent.name == "datasets" and path.is_dir() and not (path / "graph.json").exists():
        return False
    return re.fullmatch(_OUR_NAMES[path.parent.name], path.name) is not None


def holds(path: Path) -> bool:
    """Whether a path leads to, or into, an entry that we made in one of the workspace's folders."""
    real = Path(os.path.realpath(path))
    for name in _OUR_NAMES:
        if (inner := Path(os.path.realpath(home() / name))) in real.parents:
            return is_ours(home() / name / real.relative_to(inner).parts[0])
    return False


def make_private(path: Path) -> None:
    with suppress(OSError):  # another account's, or on a disk that knows no modes
        path.chmod(stat.S_IMODE(path.stat().st_mode) & ~0o077)


def _adopt(root: Path) -> None:
    """Close a new workspace, or one that an earlier release left open, to other accounts.

    This happens once, so that the owner can share it on purpose. A folder that holds anything of the
    user's keeps its mode, and only our entries in it are closed.
    """
    root.mkdir(0o700, parents=True, exist_ok=True)
    only_ours = []
    for inner in filter(Path.is_dir, (root / name for name in _OUR_NAMES)):
        entries = list(inner.glob("[!.]*"))
        for entry in filter(is_ours, entries):
            make_private(entry)
        if all(map(is_ours, entries)):
            only_ours.append(inner)
            make_private(inner)
    if root == user_data_path("gibcore") or set(root.iterdir()) <= set(only_ours):
        make_private(root)
    (root / "locks").mkdir(0o700, exist_ok=True)
    (root / "locks" / "private.lock").touch()
