import pytest

from gibcore.importer import options_from, read_graph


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
        parts |= {role: options.pop(role, None) for role in ("nodes", "label_descriptions", "ontology")}
        sources = {k: write(f"{k}.csv", v) if isinstance(v, str | bytes) else v for k, v in parts.items()}
        return read_graph(**sources, options=options_from(options))

    return read


@pytest.fixture
def edges_of():
    """Each edge as its two ids, sorted and joined by a hyphen."""
    return lambda imported: {"-".join(sorted(imported.graph.node_ids[edge])) for edge in imported.graph.edges}


@pytest.fixture
def networks_of():
    """Each network's weights, by edge."""

    def networks_of(imported):
        graph = imported.graph
        edges = ["-".join(graph.node_ids[edge]) for edge in graph.edges]
        return {
            name: {edge: float(f"{w:.5g}") for edge, w in zip(edges, weights, strict=True) if w}
            for name, weights in graph.edge_attributes.networks.items()
        }

    return networks_of


@pytest.fixture
def arcs_of():
    """Each direction in which an edge was given, as "A>B"; None if the graph has no direction."""

    def arcs_of(imported):
        graph, direction = imported.graph, imported.graph.edge_attributes.direction
        if direction is None:
            return None
        arcs = [*graph.edges[direction[:, 0]], *graph.edges[direction[:, 1], ::-1]]
        return {">".join(graph.node_ids[arc]) for arc in arcs}

    return arcs_of


@pytest.fixture
def labels_of():
    """The set of labels of each labelled node."""

    def labels_of(imported):
        graph = imported.graph
        return {graph.node_ids[i]: set(graph.labels_of(i)) for i in graph.labelled.nonzero()[0]}

    return labels_of
