"""What other programs write, and advice that must work when it is followed."""

import json
import tracemalloc

import pandas as pd
import pytest

from gibcore.errors import GibError
from gibcore.importer import Question

CHAIN = "".join(f"{i},{i + 1}\n" for i in range(1, 9))


def test_gml_numbers_with_an_exponent(read, write, networks_of):
    nodes = 'node [ id 0 label "1e5" ] node [ id 1 label "B" ] node [ id 2 label "C" ]'
    edges = "edge [ source 0 target 1 weight 1e-05 ] edge [ source 1 target 2 weight -2E+2 ]"
    found = networks_of(read(write("g.gml", f"graph [ {nodes} {edges} ]")))
    assert found == {"g": {"1e5-B": 1e-05, "B-C": -200}}


def test_graphml_says_directed_with_a_one(read, write, arcs_of):
    edges = '<edge source="A" target="B" directed="1"/><edge source="B" target="C" directed="0"/>'
    text = f'<graphml><graph edgedefault="undirected">{edges}</graph></graphml>'
    assert arcs_of(read(write("g.graphml", text))) == {"A>B", "B>C", "C>B"}


def test_each_network_of_a_pajek_project_has_its_own_vertices(read, write, networks_of):
    text = (
        '*Network work\n*Vertices 3\n1 "A"\n2 "B"\n3 "C"\n*Edges\n1 2\n2 3 4\n'
        "*Partition teams\n*Vertices 3\n1\n1\n2\n"
        '*Network play\n*Vertices 2\n1 "D E"\n2 "A"\n*Edges\n1 2 c Red\n'
    )
    assert networks_of(read(write("p.paj", text))) == {"work": {"A-B": 1, "B-C": 4}, "play": {"A-D E": 1}}


def test_a_two_mode_pajek_matrix(read, write, edges_of):
    assert edges_of(read(write("p.net", "*Vertices 5 2\n*Matrix\n1 0 1\n0 1 0\n"))) == {"1-3", "1-5", "2-4"}


def test_cx_attributes_in_both_versions(read, write, networks_of):
    first = [
        {"nodes": [{"@id": 4, "n": "A"}, {"@id": 5, "n": "B"}]},
        {"edges": [{"@id": 1, "s": 4, "t": 5}, {"@id": 2, "s": 5, "t": 6}]},
        {"nodes": [{"@id": 6, "n": "C"}]},
        {"edgeAttributes": [{"po": 1, "n": "weight", "v": "0.5"}, {"po": 2, "n": "weight", "v": "3"}]},
    ]
    second = [
        {"attributeDeclarations": [{"nodes": {"name": {"a": "n"}}, "edges": {"weight": {"v": 3}}}]},
        {"nodes": [{"id": i, "v": {"n": name}} for i, name in enumerate("ABC")]},
        {"edges": [{"id": 0, "s": 0, "t": 1, "v": {"weight": 0.5}}, {"id": 1, "s": 1, "t": 2}]},
    ]
    for name, aspects in (("n.cx", first), ("n.cx2", second), ("n.json", second)):
        path = write(name, json.dumps([{"metaData": []}, *aspects]))
        assert networks_of(read(path)) == {"n": {"A-B": 0.5, "B-C": 3}}


@pytest.mark.parametrize(
    "text",
    [
        "PARTICIPANT_A\tINTERACTION_TYPE\tPARTICIPANT_B\tPUBMED\nA\tbinds\tB\t12\nB\tbinds\tC\t13\n",
        "A;pp;B\nB;pp;C\n",
    ],
)
def test_sif_with_a_header_or_another_separator(read, write, edges_of, text):
    assert edges_of(read(write("n.sif", text))) == {"A-B", "B-C"}


def test_species_that_share_symbols_are_asked_about(read, write, labels_of):
    rows = [("A", "x", "9606"), ("B", "x", "9606|taxon:11"), ("A", "z", "10090"), ("C", "x", "10090")]
    lines = [f"DB\t{t[:2]}{g}\t{g}\t\t{term}\tR\tIDA\t\tP\t\t\tgene\ttaxon:{t}\n" for g, term, t in rows]
    path = write("all.gaf", "".join(lines))
    with pytest.raises(Question, match=r"9606.*Set taxon"):
        read(labels=path)
    assert labels_of(read(labels=path, taxon=9606)) == {"A": {"x"}, "B": {"x"}}
    with pytest.raises(GibError, match="no taxon 7"):
        read(labels=path, taxon=7)


def test_quotes_in_gene_sets(read, write, labels_of):
    path = write("s.gmt", 'x\t"5 prime\tA\tB\n"z, ""w"""\t\t"C"\t"D\n')
    assert labels_of(read(labels=path)) == {"A": {"x"}, "B": {"x"}, "C": {'z, "w"'}, "D": {'z, "w"'}}


@pytest.mark.parametrize(
    "text",
    [
        "ID,GeneRatio,geneID,Count\nx,3/8,1/2/3,3\nz,2/8,3/4,2\n",
        "ComplexID\tComplexName\tsubunits(Entrez IDs)\n1\tx\t1;2;3\n2\tz\t3;4\n",
        "x,z\n1,3\n2,4\n3,\n",
        "x\tz\nabout x\tabout z\n1\t3\n2\t4\n3\t\n",
    ],
)
def test_sets_of_numbered_nodes(read, labels_of, text):
    assert labels_of(read(CHAIN, text)) == {"1": {"x"}, "2": {"x"}, "3": {"x", "z"}, "4": {"z"}}


def test_the_sheet_that_has_nodes_is_read(read, tmp_path, labels_of):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Made": ["May"], "By": ["us"]}).to_excel(book, sheet_name="Sheet1", index=False)
        pd.DataFrame({"node": ["A", "B"], "label": ["x", "z"]}).to_excel(book, sheet_name="S2", index=False)
    assert labels_of(read(labels=path)) == {"A": {"x"}, "B": {"z"}}


def test_lists_of_one_length_may_be_values_or_indices(read):
    lists = {"A": [0, 3], "B": [1, 2], "C": [0, 1], "D": [2, 3]}
    with pytest.raises(Question, match="feature_lists"):
        read(features=lists)
    assert read(features=lists, feature_lists="values").graph.features.tolist() == list(lists.values())
    indicators = read(features=lists, feature_lists="indices").graph.features
    assert indicators.tolist() == [[1, 0, 0, 1], [0, 1, 1, 0], [1, 1, 0, 0], [0, 0, 1, 1]]
    assert read(features={"A": [0.5, 3], "B": [1, 2]}).graph.features[0].tolist() == [0.5, 3]


def test_a_code_page_in_doubt_is_asked_about_and_the_answer_spares_unicode_files(read, labels_of):
    edges = "source,target\nJosé,René\nAndré,Søren\nMüller,Jürgen\n".encode("cp1252")
    labels = "node,label\nSøren,café\nJosé,x\n"
    with pytest.raises(Question, match="Søren") as asked:
        read(edges, labels)
    assert labels_of(read(edges, labels, **asked.value.answers["Søren"])) == {
        "Søren": {"café"},
        "José": {"x"},
    }


def test_the_warning_about_a_code_page_shows_every_accent(read):
    (warning,) = read("source,target\nNiño,Zoë\nJoão,Inês\n".encode("cp1252")).report.warnings
    assert all(word in warning for word in ("Niño", "Zoë", "João", "Inês"))


def test_a_separator_spares_the_files_that_lack_it(read, labels_of):
    found = labels_of(read("source|target\nA|B\n", "node,label\nA,x\nB,z\n", separator="pipe"))
    assert found == {"A": {"x"}, "B": {"z"}}
    found = labels_of(read("A B\nB C\n", "node,label\nA,T cell\nB,B cell\n", separator="space"))
    assert found == {"A": {"T cell"}, "B": {"B cell"}}


def test_only_an_archive_is_to_be_unpacked(read, write):
    with pytest.raises(GibError, match="Unpack"):
        read(write("g.zip", "x"))
    with pytest.raises(GibError, match=r"not read\. Export"):
        read(write("g.xgmml", "x"))


def test_a_hub_does_not_widen_every_line_of_an_adjacency_list(read):
    count = 3000
    lines = [[i, *range(i + 1, min(i + 2 + i % 4, count))] for i in range(count)]
    lines[700] += range(1000, count)
    text = "".join(" ".join(map(str, line)) + "\n" for line in lines)
    tracemalloc.start()
    graph = read(text).graph
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert graph.edges.tolist() == sorted([first, other] for first, *others in lines for other in others)
    assert peak < count * 2000 * 8 / 2  # half a pointer for each cell of the full grid


@pytest.mark.parametrize(
    "top",
    [
        "#Format: tax_id GeneID Symbol Synonyms Symbol_from_authority (tab is a separator, # - a comment)",
        "#tax_id\tGeneID\tSymbol\tSynonyms\tSymbol_from_authority",
    ],
)
def test_ncbi_gene_info_names_the_nodes(read, top):
    rows = "".join(f"9606\t{n}\tGENE{n}\tX{n}|Y{n}\tGENE{n}\n" for n in (11, 25, 37))
    graph = read("source,target\n11,25\n25,37\n", nodes=f"{top}\n{rows}").graph
    assert graph.titles.tolist() == ["GENE11", "GENE25", "GENE37"]
    assert graph.node_ids[graph.number_of("Y25")] == "25"


def test_the_report_says_when_a_version_was_ignored(read):
    genes = [f"ENSG0000000000{n}" for n in range(3)]
    edges = f"source,target\n{genes[0]},{genes[1]}\n{genes[1]},{genes[2]}\n"
    report = read(edges, f"node,label\n{genes[0]}.4,a\n{genes[1]}.12,b\n").report
    assert report.counts["by_version"] == 2
