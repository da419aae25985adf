"""Nodes of several kinds that each have their own ids."""

import pytest

from gibcore.data import catalogue
from gibcore.errors import GibError
from gibcore.importer import Question, name_nodes, save_dataset

ROWS = "\n1,1\n1,2\n2,3\n2,7\n2,8\n"
RATINGS = "userId,movieId" + ROWS
APART = {"movie:1-user:1", "movie:2-user:1", "movie:3-user:2", "movie:7-user:2", "movie:8-user:2"}
MERGED = {"1-2", "2-3", "2-7", "2-8"}


@pytest.mark.parametrize("header", ["userId,movieId", "user_id,movie_id", "USERID,MOVIEID", "users,Movie ID"])
def test_columns_that_name_two_things_keep_their_ids_apart(read, edges_of, header):
    assert edges_of(read(header + ROWS)) == APART
    assert edges_of(read(header + ROWS, end_kinds="same")) == MERGED


@pytest.mark.parametrize(
    "header",
    [
        "source,target",
        "FromNodeId,ToNodeId",
        "sourceid,targetid",
        "numeric_id_1,numeric_id_2",
        "u,v",
        "user_id,friend_id",
        "follower,followee",
        "paper_id,cited_paper_id",
        "TF,Gene",
        "gene,protein",
    ],
)
def test_columns_that_name_one_thing_share_their_ids(read, edges_of, header):
    assert edges_of(read(header + ROWS)) == MERGED


@pytest.mark.parametrize("header", ["shop_id,wine_id", "drug,target", "user,author"])
def test_numbers_of_things_that_may_be_one_are_asked_about(read, header):
    with pytest.raises(Question, match="end_kinds") as asked:
        read(header + ROWS)
    assert [read(header + ROWS, **answer).graph.num_nodes for answer in asked.value.answers.values()] == [
        5,
        7,
    ]


def test_ids_that_do_not_clash_stay_as_they_are(read, edges_of):
    assert edges_of(read("userId,movieId\n1,5\n2,5\n")) == {"1-5", "2-5"}


def test_a_table_may_bring_the_first_clash(read, labels_of):
    files = "userId,movieId\n1,5\n2,5\n2,6\n", "movieId,label\n5,x\n6,x\n2,z\n"
    with pytest.raises(Question, match="“movie 2” and “user 2”"):
        read(*files)
    assert labels_of(read(*files, end_kinds="different"))["movie:2"] == {"z"}


def test_ends_without_names(read):
    expected = ["source:1", "source:2", "target:1"]
    assert read("1 1\n2 1\n", end_kinds="different").graph.node_ids.tolist() == expected
    assert read("% bip unweighted\n1 1\n2 1\n").graph.node_ids.tolist() == expected


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("movieId,genre\n1,x\n2,z\n", {"movie:1": {"x"}, "movie:2": {"z"}}),
        ("genre,movieId\nx,1\nz,2\n", {"movie:1": {"x"}, "movie:2": {"z"}}),
        ("user,label\n1,x\n2,z\n", {"user:1": {"x"}, "user:2": {"z"}}),
        ("id,label\n1,x\n7,z\n8,z\n", {"movie:1": {"x"}, "movie:7": {"z"}, "movie:8": {"z"}}),
        ("1,x\n7,z\n8,z\n", {"movie:1": {"x"}, "movie:7": {"z"}, "movie:8": {"z"}}),
        ("id,type,label\n1,user,x\n1,movie,x\n", {"user:1": {"x"}, "movie:1": {"x"}}),
        ("node,label\nuser:1,x\nmovie:1,z\n", {"user:1": {"x"}, "movie:1": {"z"}}),
    ],
)
def test_labels_join_the_kind_that_they_mean(read, labels_of, labels, expected):
    assert labels_of(read(RATINGS, labels)) == expected


def test_a_table_that_fits_both_kinds_is_asked_about(read, labels_of):
    labels = "id,label\n1,x\n2,z\n"
    with pytest.raises(Question, match="id_kind"):
        read(RATINGS, labels)
    assert labels_of(read(RATINGS, labels, id_kind="user")) == {"user:1": {"x"}, "user:2": {"z"}}
    with pytest.raises(GibError, match="id_kind"):
        read(RATINGS, labels, id_kind="shop")


def test_names_and_features_join_their_own_kind_at_import_and_later(read):
    films = "movieId,title\n1,Up\n2,Heat\n3,1\n"
    graph = read(RATINGS, features="userId,age\n1,30\n2,50\n", nodes=films).graph
    assert graph.features[[graph.find("user:1"), graph.find("user:2")], 0].tolist() == [30, 50]
    assert graph.featureless.tolist() == [True] * 5 + [False] * 2
    assert graph.names.nodes["name"].tolist() == ["Up", "Heat", "1", "", "", "", ""]
    save_dataset("films", read(RATINGS))
    name_nodes("films", {"userId": [1, 2], "name": ["Ann", "Bob"]})
    assert catalogue.load("films").names.nodes["name"].tolist() == [""] * 5 + ["Ann", "Bob"]


@pytest.mark.parametrize("step", [1, -1])
def test_further_networks_join_their_kind_in_any_order(read, write, edges_of, step):
    files = [
        write("friends.csv", "user1,user2\n1,2\n"),
        write("sequels.csv", "source,target\n7,8\n8,1\n"),
        write("ratings.csv", RATINGS),
    ]
    assert edges_of(read(files[::step])) == APART | {"user:1-user:2", "movie:7-movie:8", "movie:1-movie:8"}


def test_type_columns_give_each_row_its_kinds(read, edges_of):
    text = "source,source_type,target,target_type\n1,drug,1,gene\n1,gene,2,gene\n"
    assert edges_of(read(text)) == {"drug:1-gene:1", "gene:1-gene:2"}
    with pytest.raises(Question, match="end_kinds"):  # here the types may be roles
        read("source,source_type,target,target_type\nA,TF,B,gene\nB,TF,C,gene\n")
