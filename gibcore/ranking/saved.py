"""Users' lists. They go by their dataset's name and hold text, not node numbers. They lie outside the graph's
folder, so that replacing, repairing or fetching a dataset again cannot lose them."""

import re
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, Field

from gibcore import storage
from gibcore.data import store
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.ranking import entries
from gibcore.ranking.channels import Prepared
from gibcore.ranking.result import Ranking
from gibcore.ranking.selection import DEFAULT, Selection

_ID = r"list-[0-9a-f]{12}"


class SavedList(BaseModel, frozen=True):
    id: str = Field(default_factory=lambda: f"list-{secrets.token_hex(6)}", pattern=f"^{_ID}$")
    dataset: str
    fingerprint: str  # finds the dataset if a repair had to give it another name
    name: str
    text: str
    selection: Selection = DEFAULT  # the column and rows, if the text is a table
    negatives: str = ""
    meanings: dict[str, str] = {}  # the node id chosen for an ambiguous entry
    decisions: dict[str, bool] = {}  # whether a candidate was accepted, by node id

    def ranking(self, graph: Graph, prepared: Prepared) -> Ranking:
        """A decision on a node that the graph no longer has is kept, but has no effect."""
        texts, reading = _split(graph, self.text, self.selection)
        given = replace(entries.match(graph, [self.meanings.get(t, t) for t in texts]), reading=reading)
        negatives = entries.match_negatives(graph, self.negatives).nodes.tolist()
        typed = {*given.nodes.tolist(), *negatives}
        found = ((graph.find(node), accepted) for node, accepted in self.decisions.items())
        decided = {node: accepted for node, accepted in found if node is not None and node not in typed}
        negatives += [node for node, accepted in decided.items() if not accepted]
        joined = [node for node, accepted in decided.items() if accepted]
        return Ranking(graph, prepared, given, self.name, negatives, joined, self.home)

    def twin_among(self, others: Iterable["SavedList"]) -> "SavedList | None":
        """A list that differs from this one by its id alone."""
        return next((each for each in others if each == self.model_copy(update={"id": each.id})), None)

    @property
    def home(self) -> str:
        """The name of its dataset now."""
        index = store.index()
        heirs = (n for n, entry in index.items() if entry["fingerprint"] == self.fingerprint)
        recovered = (name for name in heirs if name.endswith(f"-recovered-{self.fingerprint[:6]}"))
        return self.dataset if self.dataset in index else next(recovered, self.dataset)


def save(saved: SavedList) -> SavedList:
    storage.write_json(_path(saved.id), saved.model_dump())
    return saved


def add(new: SavedList) -> SavedList:
    """Save it, unless the very same list is saved already, as after a double click. Returns the saved one."""
    with storage.lock("lists"):
        return new.twin_among(listing(new.dataset)) or save(new)


def load(list_id: str) -> SavedList:
    path = _path(list_id)
    if not path.exists():
        raise _missing(list_id)
    with storage.reading(path):
        return SavedList(**storage.read_json(path) | {"id": list_id})


def change(list_id: str, changes: Callable[[SavedList], dict[str, object]]) -> SavedList:
    """Under a lock, so that two people who decide at once both count."""
    with storage.lock("lists"):
        before = load(list_id)
        return save(before.model_copy(update=changes(before)))


def delete(list_id: str) -> None:
    with storage.lock("lists"):
        _path(list_id).unlink(missing_ok=True)


def listing(dataset: str | None = None) -> list[SavedList]:
    """The dataset's lists or all, last changed first. A damaged one is passed over, and left as it is."""
    found = []
    for path in sorted(storage.folder("lists").glob("list-*.json")):
        with suppress(GibError, FileNotFoundError):
            found.append((storage.age(path), load(path.stem)))
    return [each for _, each in sorted(found, key=lambda pair: pair[0]) if dataset in (None, each.home)]


_split = lru_cache(maxsize=2)(entries.split)  # so that a click does not read the list again


def _path(list_id: str) -> Path:
    if not re.fullmatch(_ID, list_id):
        raise _missing(list_id)
    return storage.folder("lists") / f"{list_id}.json"


def _missing(list_id: str) -> GibError:
    return GibError(f"There is no saved list {list_id[:40]!r}; it may have been deleted.")
