"""Finding damage in stored files. A folder's seal lists the checksums of its binary files."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import xxhash

from gibcore.errors import GibError

SEAL = "checksums.json"
BINARY = (".npy", ".safetensors", ".parquet")  # damage to JSON shows when it is parsed


class Damaged(GibError):
    """A stored file is missing, or is not as it was written."""


@contextmanager
def reading(path: Path, *faults: type[Exception]) -> Iterator[Path]:
    """Turn the faults of a missing or cut-off stored file into one message."""
    faults = (OSError, ValueError, EOFError, *faults)
    try:
        yield path
    except PermissionError as error:
        raise GibError(f"Cannot read {path}: {error.strerror}.") from error
    except faults as error:
        raise Damaged(f"{path} is missing or damaged. Restore it from a backup, or make it again.") from error


def is_sealed(folder: Path) -> bool:
    return (folder / SEAL).exists()


def verified(path: Path) -> Path:
    """`path`, once it matches its folder's seal. Format 1 has no seals, and later files are in none."""
    with reading(path.with_name(SEAL), AttributeError) as listed:
        expected = json.loads(listed.read_bytes()).get(path.name) if listed.exists() else None
    with reading(path):
        if expected is not None and checksum(path) != expected:
            raise ValueError("the checksum differs")
    return path


def checksum(path: Path) -> str:
    state = path.stat()
    return _checksum_of(path, (state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns))


@lru_cache(maxsize=1024)
def _checksum_of(path: Path, version: tuple[int, ...]) -> str:
    """A file is read once by each process, and again only when its `version` changes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()  # type: ignore[arg-type]
