import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gibcore
from gibcore.data import store
from gibcore.errors import GibError

OBO = """format-version: 1.2

[Term]
id: T:root
name: process
namespace: process

[Term]
id: T:rna
name: RNA processing
namespace: process
is_a: T:root ! process

[Term]
id: T:splice
name: splicing
namespace: process
alt_id: T:alt
def: "Cutting out introns ! and joining exons." [PMID:1]
is_a: T:rna {source="x"} ! RNA processing
[Term]
id: T:assembly
name: spliceosome assembly
namespace: process
relationship: part_of T:splice ! splicing

[Term]
id: T:control
name: regulation of splicing
namespace: process
is_a: T:root
relationship: regulates T:splice

[Term]
id: T:older
is_obsolete: true
replaced_by: T:old

[Term]
id: T:old
is_obsolete: true
replaced_by: T:assembly

[Term]
id: T:gone
is_obsolete: true
consider: T:rna

[Term]
id: T:function
namespace: function

[Term]
id: T:binding
namespace: function
is_a: T:function
relationship: part_of T:splice

[Typedef]
id: part_of
"""
LABELS = "node,label\nA,T:assembly\nB,T:splice\nC,T:control\nD,T:rna\n"
PASSED_UP = {
    "A": {"T:assembly", "T:splice", "T:rna"},
    "B": {"T:splice", "T:rna"},
    "C": {"T:control"},
    "D": {"T:rna"},
}
LINKS = [("T:assembly", "T:splice"), ("T:splice", "T:rna"), ("T:rna", "T:root"), ("T:control", "T:root")]


def links_of(graph):
    return {tuple(graph.label_names[label] for label in link) for link in graph.ontology.links}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("go.obo", OBO),
        ("go.obo.gz", gzip.compress(OBO.encode())),
        ("go.obo.txt", "\ufeff" + OBO.replace("\n", "\r\n")),
        ("bare.obo", OBO[OBO.index("[Term]") :]),
        ("links.csv", "".join(f"{child},{parent}\n" for child, parent in LINKS)),
        ("links.csv", "parent,child\nT:root,T:root\n" + "".join(f"{p},{c}\n" for c, p in LINKS)),
        ("links.tsv", "id\tparent_id\nT:root\t\n" + "".join(f"{c}\t{p}\n" for c, p in LINKS)),
        ("links.tsv", "T:control\tregulates\tT:splice\n" + "".join(f"{c}\tis_a\t{p}\n" for c, p in LINKS)),
    ],
)
def test_labels_are_passed_up(read, write, labels_of, name, content):
    imported = read(labels=LABELS, ontology=write(name, content))
    assert labels_of(imported) == PASSED_UP
    assert links_of(imported.graph) == set(LINKS[:2])
    assert not imported.report.warnings


def test_an_ontology_in_python(read, labels_of):
    frame = pd.DataFrame(LINKS, columns=["child", "parent"]).assign(name=["a", "s", "r", "c"])
    imported = read(labels=LABELS, ontology=frame)
    assert labels_of(imported) == PASSED_UP
    assert imported.graph.label_titles == ("a", "c", "r", "s")
    assert labels_of(read(labels=LABELS, ontology={child: [parent] for child, parent in LINKS})) == PASSED_UP


def test_retired_unknown_and_root_terms(read, labels_of):
    rows = "node,label\nA,T:older\nB,T:alt\nB,T:new\nC,T:gone\nC,T:root\nD,T:binding\nD,RNA processing\n"
    imported = read(labels=rows, ontology=OBO)
    assert labels_of(imported) == {
        "A": PASSED_UP["A"],
        "B": {"T:splice", "T:rna", "T:new"},
        "D": {"T:binding", "T:rna"},
    }
    warnings = " ".join(imported.report.warnings)
    assert "T:gone" in warnings and "T:new" in warnings


def test_min_positives_counts_after_passing_up(read):
    graph = read(labels=LABELS, ontology=OBO, min_positives=2).graph
    assert graph.label_names == ("T:rna", "T:splice")
    implied = graph.ontology.implied_by(pd.Index(["T:assembly", "T:older", "T:alt", "T:control", "other"]))
    assert implied.toarray().tolist() == [[False, True]] * 3 + [[False, False]] * 2


def test_a_label_is_called_by_id_or_name(read):
    graph = read(labels=LABELS, ontology=OBO.replace("regulation of splicing", "splicing")).graph
    assert graph.label_number("T:rna") == graph.label_number("rna processing") == 2
    assert graph.label_titles[1:] == ("splicing (T:control)", "RNA processing", "splicing (T:splice)")
    with pytest.raises(GibError, match="several labels"):
        graph.label_number("splicing")


@pytest.mark.parametrize(
    ("ontology", "message"),
    [
        ("child,parent\nT:rna,T:splice\nT:splice,T:x\nT:x,T:rna\n", "cycle.*T:rna.*T:splice.*T:x"),
        ("child,parent\nx,y\n", "No label of labels.csv is a term"),
        ("x,T:assembly\nx,T:control\ny,T:splice\n", "parents seem to come first"),
        ("format-version: 1.2\n", r"no \[Term\]"),
        ("[Term]\nid: T:rna\nno tag here\n", "cannot be read as OBO"),
    ],
)
def test_a_bad_ontology_is_refused(read, ontology, message):
    with pytest.raises(GibError, match=message):
        read(labels=LABELS, ontology=ontology)


def test_random_hierarchies_against_networkx(read, labels_of):
    rng = np.random.default_rng(0)
    dag = nx.DiGraph((f"t{c}", f"t{p}") for c in range(2, 60) for p in rng.integers(c, size=2))
    direct = {f"n{node}": {f"t{term}" for term in rng.integers(2, 60, 2)} for node in range(40)}
    closed = {n: set().union(*({t} | nx.descendants(dag, t) for t in ts)) for n, ts in direct.items()}
    kept = {t for t in dag if dag.out_degree(t) and sum(t in terms for terms in closed.values()) >= 5}
    imported = read(
        pd.DataFrame({"source": "n0", "target": list(direct)}),
        {node: sorted(terms) for node, terms in direct.items()},
        ontology=pd.DataFrame(dag.edges, columns=["child", "parent"]),
        min_positives=5,
    )
    assert labels_of(imported) == {node: terms & kept for node, terms in closed.items()}
    assert links_of(imported.graph) == set(nx.transitive_reduction(dag.subgraph(kept)).edges)


def test_the_ontology_is_stored_with_the_graph(write, read):
    edges = write("edges.csv", "source,target\nA,B\nB,C\nC,D\n")
    gibcore.import_graph("go", edges, write("l.csv", LABELS), ontology=write("go.obo", OBO), min_positives=2)
    graph = gibcore.load("go")
    assert links_of(graph) == {("T:splice", "T:rna")}
    assert graph.label_titles == ("RNA processing", "splicing")
    assert graph.ontology.implied_by(pd.Index(["T:old"])).toarray().tolist() == [[False, True]]
    unlinked = read(labels=LABELS, ontology=OBO, min_positives=3).graph
    assert store.load(store.save(unlinked)).ontology.ancestors.shape == (1, 1)


GAF = "!gaf-version: 2.2\n" + "".join(
    f"DB\t{gene}\t{gene}\t\tGO:000000{term}\tref\t{evidence}\t\t{aspect}\t\t\tprotein\ttaxon:1\n"
    for gene, term, evidence, aspect in map(str.split, ["A 1 IDA P", "B 1 IEA P", "C 2 IMP F", "D 3 TAS C"])
)


@pytest.mark.parametrize(
    ("options", "nodes"),
    [
        ({}, "ABCD"),
        ({"aspect": "P"}, "AB"),
        ({"aspect": "function, cellular_component"}, "CD"),
        ({"evidence": "experimental"}, "AC"),
        ({"evidence": "-IEA"}, "ACD"),
        ({"evidence": "ida,TAS", "aspect": "process"}, "A"),
    ],
)
def test_a_gaf_is_filtered(read, labels_of, options, nodes):
    imported = read(labels=GAF, **options)
    assert set(labels_of(imported)) == set(nodes)
    assert any("no ontology was given" in warning for warning in imported.report.warnings)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (GAF, {"evidence": "IDAA"}, "Did you mean 'IDA'"),
        (GAF, {"aspect": "proces"}, "Did you mean 'process'"),
        (GAF, {"evidence": "IGI"}, "No row"),
        (LABELS, {"aspect": "P"}, "no column “aspect”"),
    ],
)
def test_a_filter_that_cannot_apply_is_refused(read, labels, options, message):
    with pytest.raises(GibError, match=message):
        read(labels=labels, **options)
