"""Writing to a path that the user chose. Every export, table and figure is written through `user_file`."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from gibcore.errors import GibError
from gibcore.storage import files, originals, workspace


@contextmanager
def user_file(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that the user named. An old one keeps its links and permissions, and is replaced whole.

    The workspace's own files, and those that a graph was imported from, are refused.
    """
    path = path.expanduser()
    if workspace.holds(path):
        raise GibError(f"{path} belongs to the workspace, whose files an export reads. Write it elsewhere.")
    with files.writing(path):
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            with path.open("wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        if existed := os.path.lexists(target):
            os.close(os.open(target, os.O_WRONLY))  # a rename would ignore its write protection
        with files.renamed_to(target) as scratch:
            scratch.touch(0o600 if existed else 0o666, exist_ok=False)
            with scratch.open("wb") as file:
                if existed:
                    _copy_permissions(target, scratch)
                yield file
            if existed:
                originals.check_replaceable(target, scratch)
            else:
                originals.release(target)


def _copy_permissions(old: Path, new: Path) -> None:
    state = old.stat()
    if hasattr(os, "chown"):
        for owner in (state.st_uid, -1):
            with suppress(OSError):
                os.chown(new, owner, state.st_gid)
    with suppress(OSError):  # a disk that knows no modes
        shutil.copystat(old, new)  # with any access control list
        os.utime(new)
        if new.stat().st_gid != state.st_gid:  # another group must not gain the old one's rights
            new.chmod(state.st_mode & ~0o070)
