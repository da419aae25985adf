"""Features and splits."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.graph.splits import Part

NUMBERED = "3,1\n1,2\n2,0\n"
X = np.arange(8.0).reshape(4, 2) / 4
LABELS = "node,label\nA,x\nB,z\nC,x\n"


def test_gaps_get_the_mean_and_are_counted(read):
    imported = read(features="node,mass,note,flag\nC,4,hi,TRUE\nA,n/a,ho,FALSE\nB,2,,\nTotal,6,,\n")
    assert imported.graph.features.tolist() == [[3, 0], [2, 0.5], [4, 1], [3, 0.5]]
    counts = imported.report.counts
    assert (counts["filled_cells"], counts["filled_nodes"], counts["text_columns"]) == (2, 1, 1)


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
        ("node,a\nA,1\nB,1e99\n", "line 3 .* too large"),
        ("node,a\nA,1\nA,2\n", "differing rows for “A”"),
        ("node,a\nA,red\n", "no column of numbers"),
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
    with pytest.raises(GibError, match=r"“age” .* may be a feature"):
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
