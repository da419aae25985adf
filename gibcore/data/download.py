"""Benchmark files: from GIBCORE_DATA, else from the cache, else from their pinned addresses."""

import hashlib
import json
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from gibcore import storage
from gibcore.errors import GibError

Progress = Callable[[str, int, int | None], None]  # file name, bytes so far, bytes in all

RETRIES = Retry(
    total=4,
    connect=1,  # being offline should show soon
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=0.5,
    retry_after_max=15,
    raise_on_status=False,
)

# These circulate in several packings of the same arrays. No pickle in them is opened, and the catalogue
# checks their counts, so a local copy need not match the upstream bytes.
REPACKED = {"coauthor-cs", "coauthor-physics"}


@cache
def sources() -> dict[str, dict[str, dict[str, str]]]:
    """The `url` and `checksum` of each file, by folder and file name."""
    return json.loads(Path(__file__).with_name("sources.json").read_bytes())


def local_copy(folder: str, name: str) -> Path | None:
    """The file, if GIBCORE_DATA or the cache holds it."""
    roots = [os.environ.get("GIBCORE_DATA"), storage.home() / "downloads"]
    paths = (Path(root).expanduser() / folder / name for root in roots if root)
    return next((path for path in paths if path.is_file()), None)


def fetch(folder: str, name: str, progress: Progress | None = None) -> Path:
    """The path of a verified copy of one file, downloaded if need be."""
    source = sources()[folder][name]
    if path := local_copy(folder, name):
        if folder not in REPACKED and not _matches(path, source["checksum"]):
            raise GibError(f"{path} fails its checksum. Delete it, or replace it with {source['url']}")
        return path
    path = storage.folder(f"downloads/{folder}") / name
    with storage.staged(path) as scratch:
        try:
            _download(source["url"], scratch, name, progress)
        except requests.RequestException as error:
            raise GibError(
                f"Could not download {name}: {_cause(error)}. Try again later, or save {source['url']} "
                f"as {folder}/{name} in a folder that GIBCORE_DATA names."
            ) from error
        if not _matches(scratch, source["checksum"]):
            raise GibError(f"The download of {name} fails its checksum: it was cut or altered. Try again.")
    return path


def _download(url: str, target: Path, name: str, progress: Progress | None) -> None:
    plain = {"Accept-Encoding": "identity"}  # so that Content-Length counts the bytes that we write
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRIES))
        reply = session.get(url, stream=True, timeout=(10, 60), headers=plain)
        with reply, target.open("wb") as file:
            reply.raise_for_status()
            total = int(reply.headers.get("Content-Length", 0)) or None
            for chunk in reply.iter_content(1 << 18):
                file.write(chunk)
                if progress:
                    progress(name, file.tell(), total)


def _cause(error: requests.RequestException) -> str:
    if error.response is not None:
        status = error.response.status_code
        meaning = {404: "no longer has the file", 429: "has had too many requests from this address"}
        return f"the server {meaning.get(status, 'did not send it')} (HTTP {status})"
    if isinstance(error, requests.exceptions.SSLError):
        return "the server's certificate could not be verified"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the connection broke before the end"
    return "the server does not answer, so this machine may be offline"


def _matches(path: Path, checksum: str) -> bool:
    kind, expected = checksum.split(":")
    content = path.read_bytes()
    if kind == "git-blob":
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected
    return hashlib.sha256(content).hexdigest() == expected
