import pytest

from gibcore.importer import Options, read_graph


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """Import with each text given as the content of a CSV file, and other keywords as options."""

    def read(edges="source,target\nA,B\nB,C\nC,D\n", labels=None, features=None, split=None, **options):
        parts = {"edges": edges, "labels": labels, "features": features, "split": split}
        sources = {k: write(f"{k}.csv", v) if isinstance(v, str | bytes) else v for k, v in parts.items()}
        return read_graph(**sources, options=Options(**options))

    return read


@pytest.fixture
def edges_of():
    """Each edge as its two ids, sorted and joined by a hyphen."""
    return lambda imported: {"-".join(sorted(imported.graph.node_ids[edge])) for edge in imported.graph.edges}


@pytest.fixture
def labels_of():
    """The set of labels of each labelled node."""

    def labels_of(imported):
        graph = imported.graph
        return {graph.node_ids[i]: set(graph.labels_of(i)) for i in graph.labelled.nonzero()[0]}

    return labels_of
