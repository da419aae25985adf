"""Features and splits."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.graph.splits import Part
from gibcore.importer.join.features import FeatureRows
from gibcore.importer.report import Report

NUMBERED = "3,1\n1,2\n2,0\n"
X = np.arange(8.0).reshape(4, 2) / 4
LABELS = "node,label\nA,x\nB,z\nC,x\n"


def test_gaps_get_the_median_and_are_counted(read):
    imported = read(features="node,mass,note,flag\nC,4,hi,TRUE\nA,n/a,ho,FALSE\nB,2,,\nTotal,6,,\n")
    assert imported.graph.features.tolist() == [[3, 0], [2, 0.5], [4, 1], [3, 0.5]]
    counts = imported.report.counts
    assert (counts["filled_cells"], counts["filled_nodes"], counts["id_columns"]) == (2, 1, 1)


@pytest.mark.parametrize(
    "cells", ["1234.5;0.25", "1234,5;0,25", "1.234,5;2,5E-01", "1,234.5;.25", "1\u00a0234,5;0,250"]
)
def test_ways_to_write_numbers(read, cells):
    assert read(features=f"node;a;b\nA;{cells}\n").graph.features[0].tolist() == [1234.5, 0.25]


def test_an_unclear_comma_is_asked_about(read):
    features = "node;a\nA;1,500\n"
    with pytest.raises(GibError, match=r"line 2 .* decimals or thousands"):
        read(features=features)
    assert read(features=features, decimal="comma").graph.features[0, 0] == 1.5
    assert read(features=features, decimal="point").graph.features[0, 0] == 1500


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("node,a\nA,1\nB,about 2\nC,3\n", "line 3 has “about 2” in the column “a”"),
        ("node,a\nA,1\nB,1e999\n", "line 3 .* too large"),
        ("node,a\nA,1\nA,2\n", "differing rows for “A”"),
        ("node,a\nA,(3)\nB,2\n", "line 2 has “.3.”"),
        ("node,a\nA,900\nB,1.400\n", "line 3 .* decimals or thousands"),
        ("node,a\nA,red\n", "no column that can be a feature: “a” is an id"),
        ("0.5,1.5\n" * 4, "no column of node ids"),
    ],
)
def test_refusals(read, features, message):
    with pytest.raises(GibError, match=f"features.csv.*{message}"):
        read(features=features)


def test_rows_without_ids_are_nodes_by_number(read, tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.savez(tmp_path / "x.npz", X)
    np.savetxt(tmp_path / "x.txt", X)
    pd.DataFrame(X).to_csv(tmp_path / "index.csv")
    pd.DataFrame(X).to_csv(tmp_path / "bare.csv", index=False)
    pd.DataFrame({"embedding": list(X)}).to_parquet(tmp_path / "x.parquet")
    for source in (X, pd.DataFrame(X), *tmp_path.glob("*.*")):
        for edges in (NUMBERED, "4,2\n2,3\n3,1\n"):
            np.testing.assert_array_equal(read(edges, features=source).graph.features, X, str(source))


def test_rows_that_cannot_be_paired_with_nodes(read):
    with pytest.raises(GibError, match="3 rows cannot be paired"):
        read(NUMBERED, features=X[:3])
    with pytest.raises(GibError, match="first_id"):
        read("1,2\n", features=X)
    assert read("1,2\n", features=X, first_id="1").graph.node_ids.tolist() == ["1", "2", "3", "4"]


def test_a_feature_is_not_taken_for_ids(read):
    with pytest.raises(GibError, match=r"Only 1 of the 4 ids .* “30”"):
        read(NUMBERED, features="age,height\n30,1.5\n41,1.6\n25,1.7\n2,0.9\n")


def test_an_archive_with_ids(read, tmp_path):
    np.savez(tmp_path / "x.npz", x=X, nodes=list("DCBA"))
    np.testing.assert_array_equal(read(features=tmp_path / "x.npz").graph.features, X[::-1])


def test_sparse_features_stay_sparse_and_the_input_is_untouched(read, tmp_path):
    given = sp.csr_array(np.where(X == 1, np.nan, X).astype(np.float32))
    sp.save_npz(tmp_path / "x.npz", given.tocoo())
    for source in (given, tmp_path / "x.npz"):
        features = read(NUMBERED, features=source).graph.features
        np.testing.assert_array_equal(features.toarray(), np.where(X == 1, 0, X))
    assert np.isnan(given.data).sum() == 1


def test_one_table_for_both_keeps_the_labels_out_of_the_features(read):
    table = "node,class,mass\nA,1,0.5\nB,2,1.5\nC,1,2.5\nD,2,3.5\n"
    graph = read(labels=table, features=table).graph
    assert graph.label_names == ("1", "2")
    assert graph.features.tolist() == [[0.5], [1.5], [2.5], [3.5]]


def test_an_outlier_does_not_drag_the_filler_away(read):
    graph = read(features="node,a\nA,1\nB,2\nC,99999\n").graph
    assert (graph.features[3, 0], graph.featureless.tolist()) == (2, [False, False, False, True])
    assert read(features="node,a\nA,1\nB,2\nC,3\nD,4\n").graph.featureless is None


@pytest.mark.parametrize(
    "column", [[2.0**127, -(2.0**127), 2.0**127], [1e300, 1, -1e300], [1.7e9, 1.7e9 + 1, 1.7e9 + 3]]
)
def test_huge_values_and_offsets_are_kept(read, column):
    table = "node,a\n" + "".join(f"{node},{value!r}\n" for node, value in zip("ABC", column, strict=True))
    assert read(features=table).graph.features[:, 0].tolist() == [*column, sorted(column)[1]]


def test_labelled_ids_with_neither_edges_nor_features_are_counted(read):
    report = read(labels=LABELS + "E,x\nF,z\n", features="node,a\nA,1\nB,2\nF,3\n").report
    assert report.counts["blank"] == 1
    assert any("left out of splits, scores and candidates: “E”." in note for note in report.notes)


def test_lists_of_feature_numbers(read):
    features = read(features="node\twords\nA\t[0]\nB\t[1, 3]\nC\t[0, 1, 2]\nD\t[3]\n").graph.features
    assert features.tolist() == [[1, 0, 0, 0], [0, 1, 0, 1], [1, 1, 1, 0], [0, 0, 0, 1]]


RING = "source,target\n" + "".join(f"n{i},n{(i + 1) % 12}\n" for i in range(12))
TABLE = pd.DataFrame({"node": [f"n{i}" for i in range(12)], "label": [0, 1, 2] * 4, "size": range(12)})


@pytest.mark.parametrize("spelling", [int, float, str])
def test_a_label_column_is_kept_out_in_any_order_of_rows(read, spelling):
    features = TABLE.astype({"label": spelling}).iloc[:0:-1].to_csv(index=False)
    imported = read(RING, TABLE[["node", "label"]], features)
    assert (imported.graph.features.shape[1], imported.report.warnings) == (1, [])


def test_a_copy_of_a_label_in_a_sparse_matrix(read):
    labels = np.random.default_rng(0).random((40, 3)) < 0.5
    edges = pd.DataFrame({"source": range(39), "target": range(1, 40)})
    features = sp.csr_array(np.column_stack([np.arange(40) % 2, labels[:, 2]]))
    (warning,) = read(edges, labels, features).report.warnings
    assert "column 2 looks like a copy of the label “Label 2”" in warning


@pytest.mark.parametrize(
    "split",
    [
        "node,train_mask,val_mask,test_mask\nA,1,0,0\nB,0,1,0\nC,0,0,1\nD,0,0,0\n",
        {"train": ["A"], "val": ["B"], "test": ["C"]},
    ],
)
def test_a_split_as_masks_or_lists(read, split):
    assert read(labels=LABELS, split=split).graph.split.tolist() == [
        Part.TRAIN,
        Part.VAL,
        Part.TEST,
        Part.NONE,
    ]


def test_split(read):
    imported = read(labels=LABELS, split="node,split\nC,Train\nA,validation\nD,test\nQ,test\n")
    assert imported.graph.split.tolist() == [Part.VAL, Part.NONE, Part.TRAIN, Part.TEST]
    assert [imported.report.counts[key] for key in ("unused", "split_unlabelled", "unmatched")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ("node,split\nA,train\nB,tset\n", "line 3 has “tset”"),
        ("node,split\nA,train\nB,val\nA,test\n", "line 4 puts a node in a second part"),
        ("node,split\nD,train\nA,test\n", "no labelled node in train"),
    ],
)
def test_split_refusals(read, split, message):
    with pytest.raises(GibError, match=f"split.csv.*{message}"):
        read(labels=LABELS, split=split)


GENES = "source,target\n" + "".join(f"G{i},G{(i + 1) % 10}\n" for i in range(10))


@pytest.mark.parametrize("step", [1, -1])
def test_a_symbol_that_several_genes_share_gets_the_mean_of_their_rows(read, step):
    rows = [f"ENSG{i},G{i},{i}.5,1\n" for i in range(10)] + ["ENSG10,G3,5.5,NA\n", "ENSG11,G3,9,4\n"]
    imported = read(GENES, features="Gene ID,Gene Name,s0,s1\n" + "".join(rows[::step]))
    assert imported.graph.features[2:5].tolist() == [[2.5, 1], [6, 2.5], [4.5, 1]]
    assert any("“G3”" in warning and "mean" in warning for warning in imported.report.warnings)


def test_repeated_rows_of_a_sparse_matrix_are_averaged_too():
    values = sp.csr_array(np.array([[0, 2]] + [[1, 0]] * 10, np.int8))
    rows = FeatureRows("x", values, np.r_[0, 0:10])
    matrix, _ = rows.by_node(np.arange(10), pd.Index([*"abcdefghij"]), Report())
    assert matrix.toarray().tolist() == [[0.5, 1]] + [[1, 0]] * 9


def test_a_table_with_several_rows_for_every_node_is_refused(read):
    rows = "".join(f"G{i},{day},{i + day}.5\n" for i in range(10) for day in (1, 2))
    with pytest.raises(GibError, match="differing rows"):
        read(GENES, features="gene,day,level\n" + rows)
