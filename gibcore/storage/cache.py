"""Files that can be made again. One that is lost, damaged or unwritable only costs time."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gibcore.errors import GibError
from gibcore.storage import files, integrity


def is_sound(path: Path) -> bool:
    """Whether the file is there, just as `keep` wrote it."""
    with suppress(OSError):
        return _checksum_file(path).read_bytes() == integrity.checksum(path).encode()
    return False


def keep(path: Path, write: Callable[[Path], object]) -> None:
    """Store what `write` puts at the path that it is given, with a checksum beside it."""
    with suppress(GibError), files.staged(path) as scratch, files.staged(_checksum_file(path)) as checksum:
        write(scratch)
        checksum.write_bytes(integrity.checksum(scratch).encode())


def _checksum_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.checksum")
