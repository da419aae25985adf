"""Where the workspace is, and how files enter it whole or not at all."""

from pathlib import Path

from gibcore.storage.files import (
    FORMAT_VERSION,
    age,
    discard,
    may_map,
    read_json,
    seal,
    staged,
    write_json,
)
from gibcore.storage.integrity import Damaged, is_sealed, reading, verified
from gibcore.storage.locks import Lock, is_locked, lock, lock_at
from gibcore.storage.originals import protect
from gibcore.storage.user_files import user_file
from gibcore.storage.workspace import folder, home, is_ours, read_only

CACHE_VERSION = 2  # raise it when a cached table or projection would come out differently

_PACKAGE = Path(__file__).parents[1]
APP = _PACKAGE / "_app" if (_PACKAGE / "_app").exists() else _PACKAGE.parent  # in a wheel, or a checkout

__all__ = [
    "APP",
    "CACHE_VERSION",
    "FORMAT_VERSION",
    "Damaged",
    "Lock",
    "age",
    "discard",
    "folder",
    "home",
    "is_locked",
    "is_ours",
    "is_sealed",
    "lock",
    "lock_at",
    "may_map",
    "protect",
    "read_json",
    "read_only",
    "reading",
    "seal",
    "staged",
    "user_file",
    "verified",
    "write_json",
]
