"""Users' own methods. Their code is loaded when one is first asked for, and again once it is edited."""

import importlib
import secrets
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from gibcore.errors import GibError
from gibcore.models.extensions import sources
from gibcore.models.extensions.sources import Source
from gibcore.models.method import Method


@dataclass(frozen=True)
class Entry:
    method: Method
    root: Path | None  # None in a notebook
    digest: str  # of the code as it was loaded


@dataclass(frozen=True)
class _Attempt:
    digest: str
    fault: str
    others: object  # what else was installed, since a failure may be due to that


_entries: dict[str, Entry] = {}
_attempts: dict[Path, _Attempt] = {}
_helpers: set[str] = set()  # modules that were found beside added files
_lock = threading.RLock()
_loading: ContextVar[tuple[Path, str] | None] = ContextVar("loading", default=None)
_pinned = ContextVar("pinned", default=False)


def entries() -> dict[str, Entry]:
    """Every outside method that works, under today's files."""
    with _lock:
        if not (_pinned.get() or _loading.get()):
            _refresh()
        return dict(_entries)


def faults() -> list[str]:
    """Why each of the other files and packages could not be loaded."""
    entries()
    return [attempt.fault for attempt in list(_attempts.values()) if attempt.fault]


def enter(name: str, method: Method, caller: dict[str, Any]) -> None:
    """Keep a method for the module with these globals, or for the file or package that it is a part of."""
    (root, digest), loading = _origin(caller), _loading.get()
    if loading and (root == loading[0] or root not in {source.root for source in sources.listing()}):
        root, digest = loading
    with _lock:
        if name in _entries and (taken := _entries[name].root) != root:
            raise GibError(f"The method name {name!r} is taken by {taken or 'this session'}. Choose another.")
        _entries[name] = Entry(method, root, digest)


def add(file: Path) -> list[str]:
    """Load a file in all of this account's processes from now on. Returns the names of its methods."""
    file, before = file.expanduser().resolve(), sources.added()
    if not file.is_file() or file.suffix != ".py" or len(str(file).splitlines()) > 1:
        raise GibError(f"There is no Python file at {file}.")
    entries()
    with _lock:
        if fault := _load(Source(file), sources.digest(file)):
            raise GibError(fault)
        sources.keep([*before, file])
    return [name for name, entry in entries().items() if entry.root == file]


def remove(file: Path) -> None:
    file, before = file.expanduser().resolve(), sources.added()
    if file not in before:
        raise GibError(f"{file} has not been added. `gibcore methods` lists the files that have.")
    sources.keep([path for path in before if path != file])


def only_here(name: str) -> bool:
    """Whether a script or notebook registered the method, so that no other process has it."""
    entry = entries().get(name)
    return entry is not None and entry.root not in _attempts


def renew() -> None:
    """Let no earlier run stand in for a notebook's methods: any cell that they use may have changed."""
    with _lock:
        for name, entry in _entries.items():
            if entry.root is None:
                _entries[name] = replace(entry, digest=f"{entry.digest.partition('.')[0]}.{_token()}")


def loaded() -> bool:
    """Whether this process has run any outside code."""
    return bool(_attempts)


def edited() -> bool:
    """Whether any of it has changed since."""
    return any(sources.digest(root) != attempt.digest for root, attempt in _attempts.items())


def require_not_loading() -> None:
    if _loading.get():
        raise GibError('It starts a run whenever it is loaded. Put that under `if __name__ == "__main__":`.')


@contextmanager
def pinned() -> Iterator[None]:
    """Edits go unseen inside, so that a run ends under the code that it began with."""
    token = _pinned.set(True)
    try:
        yield
    finally:
        _pinned.reset(token)


def _refresh() -> None:
    listed = sources.listing()
    others = listed, sources.installed_at()
    for root in _attempts.keys() - {source.root for source in listed}:
        del _attempts[root]
        _forget(root)
    for source in listed:
        digest, last = sources.digest(source.root), _attempts.get(source.root)
        if not last or last.digest != digest or (last.fault and last.others != others):
            _attempts[source.root] = _Attempt(digest, _load(source, digest), others)


def _load(source: Source, digest: str) -> str:
    """Returns why it failed, if it did. None of its methods is left then."""
    root, token, wrote = source.root, _loading.set((source.root, digest)), sys.dont_write_bytecode
    before = {entry.digest for entry in _entries.values() if entry.root == root}
    sys.dont_write_bytecode = True  # Python would miss an edit made within the same second
    try:
        with redirect_stdout(sys.stderr):
            if before != {digest}:  # a script may have imported it already
                _forget(root)
                if not source.modules:
                    _run_file(root, digest)
                elif before or root in _attempts:
                    _unload(root.stem)
            for module in source.modules:
                importlib.import_module(module)
        if not any(entry.root == root for entry in _entries.values()):
            raise GibError("It registers no method. Call `gibcore.register` in it.")
    except (Exception, SystemExit) as error:
        _forget(root)
        return f"Cannot load methods from {root}{_place(error, root)}. {_in_words(error)}"
    finally:
        sys.dont_write_bytecode = wrote
        _loading.reset(token)
    return ""


def _run_file(file: Path, digest: str) -> None:
    sources.require_outside_workspace(file)
    beside = {path.relative_to(file.parent).parts[0].removesuffix(".py") for path in sources.files_of(file)}
    for name in beside & _helpers:  # edited since, or another folder's module of the same name
        _unload(name)
    _helpers.update(beside - sys.modules.keys())
    module = ModuleType(f"gibcore_added_{digest}")  # PyG caches generated code under a module's name
    sys.modules[module.__name__] = module
    module.__file__ = str(file)
    sys.path.insert(0, str(file.parent))
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    finally:
        sys.path.remove(str(file.parent))


def _unload(package: str) -> None:
    importlib.invalidate_caches()
    for name in [name for name in list(sys.modules) if name.partition(".")[0] == package]:
        del sys.modules[name]


def _forget(root: Path) -> None:
    for name in [name for name, entry in _entries.items() if entry.root == root]:
        del _entries[name]


def _origin(caller: dict[str, Any]) -> tuple[Path | None, str]:
    if not Path(caller.get("__file__") or "").is_file():
        return None, _token()
    package = (caller.get("__package__") or "").partition(".")[0]
    root = sources.root_of(package) if package else Path(caller["__file__"]).resolve()
    return root, sources.digest(root)


def _token() -> str:
    return secrets.token_hex(8)


def _place(error: BaseException, root: Path) -> str:
    own = set(map(str, sources.files_of(root)))
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in own]
    return f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""


def _in_words(error: BaseException) -> str:
    return str(error) if isinstance(error, GibError) else f"{type(error).__name__}: {error}"
