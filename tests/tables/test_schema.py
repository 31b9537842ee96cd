"""Newer tables are read as the first ones were."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from tests.tables.inputs import AB, list_edges, make_column_tables
from tfgnn_zoo.tables import Schema, build_graph, infer_schema, read_pairs, read_tables
from tfgnn_zoo.tables.edges import source_rows


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype=str)


def read_like(graph, edges, nodes=None, **options):
    saved = json.loads(json.dumps(dict(graph.table_options)))
    return read_tables(edges, nodes, require_label=False, **saved | options)


def links(graph):
    source, target, _ = graph.edges()
    return set(zip(graph.ids[source], graph.ids[target], strict=True))


def test_columns_with_unusual_names_may_change_places(tmp_path):
    edges, nodes = tmp_path / "edges.csv", tmp_path / "nodes.csv"
    edges.write_text("caller,callee\na,b\nb,c\n")
    nodes.write_text("person,zone\na,01\nb,02\nc,01\n")
    first = read_tables(edges, nodes, directed=True)
    edges.write_text("day,Callee,Caller\nmon,b,a\ntue,c,b\n")
    nodes.write_text("zone,price,person\n1,1.5,a\n2,2.5,b\n1,3.5,c\n")
    again = read_like(first, edges, nodes)
    assert links(again) == {("a", "b"), ("b", "c")}
    assert again.features.to_dict("list") == {"zone": ["1", "2", "1"]}
    assert links(read_like(first, frame("target,source\nb,a\n"), nodes)) == {("a", "b")}


def test_a_position_stands_for_its_column_and_letter_case_does_not_matter():
    edges = frame("a,b\n1,2\n")
    first = read_tables(edges, frame("id,Age,team\n1,30,x\n2,40,y\n"), -1, source=2, target=1, directed=True)
    again = read_like(first, edges[["b", "a"]], frame("team,age,id\nx,30,1\ny,40,2\n"))
    assert links(again) == {("2", "1")} and list(again.class_names) == ["x", "y"]
    pd.testing.assert_frame_equal(again.features, first.features)


def test_pairs_keep_the_meaning_of_the_edges_columns():
    graph = read_tables(frame("cited,citing\na,b\nb,c\n"), source="citing", target="cited", directed=True)
    assert graph.ids[read_pairs(frame("cited,citing\na,c\n"), graph)].tolist() == [["c", "a"]]


def test_weights_neither_appear_nor_vanish():
    plain, weighted = frame("source,target\na,b\n"), frame("source,target,weight\na,b,5\n")
    assert read_like(read_tables(plain), weighted).adjacency.max() == 1
    assert read_like(read_tables(weighted), weighted).adjacency.max() == 5
    with pytest.raises(ValueError, match="no weight column"):
        read_like(read_tables(weighted), plain)
    assert read_like(read_tables(weighted), plain, weight=False).adjacency.max() == 1


@pytest.mark.parametrize(
    "newer",
    ["user,item\n1,2\n", "ITEM,USER\n2,1\n", "source,target\n1,2\n", "source,target\nuser:1,item:2\n"],
)
def test_users_and_items_keep_their_ids(newer):
    graph = read_like(read_tables(frame("user,item\n1,1\n1,2\n")), frame(newer))
    assert graph.ids.tolist() == ["user:1", "item:2"]
    np.testing.assert_array_equal(graph.node_types, [0, 1])
    assert source_rows(graph, ["1", "user:1", "item:2"]).tolist() == [0, 0, 1]


def test_a_schema_prints_saves_and_builds():
    edges = frame("b,a,cost\nx,y,2\n")
    nodes = frame('key,price,day,v,y,part\nx,"1,5",25/01/2024,[1 2],0,train\ny,2,01/02/2024,[3 4],-1,test\n')
    options = {
        "source": "a",
        "target": "b",
        "weight": "cost",
        "label": "y",
        "split": "part",
        "directed": True,
    }
    schema = infer_schema(edges, nodes, **options)
    for text in ("source: a", "number (decimal ','): price", "'%d/%m/%Y'): day", "(width 2): v", "['-1']"):
        assert text in str(schema)
    assert Schema.from_dict(json.loads(json.dumps(schema.to_dict()))) == schema
    expected, actual = read_tables(edges, nodes, **options), build_graph(schema, edges, nodes)
    pd.testing.assert_frame_equal(actual.features, expected.features)
    assert list_edges(actual) == [("y", "x", 2)] and actual.labels.tolist() == [0, -1]
    assert actual.split["test"].tolist() == [1]
    assert actual.table_options["layout"] == expected.table_options["layout"] == schema.to_dict()


@pytest.mark.parametrize(
    ("training", "newer", "expected"),
    [
        (["2.500", "1.234,50"], ["2.500", "900"], [2500, 900]),
        (["1,234.5", "2"], ["1,234", "2"], [1234, 2]),
        (["25/01/2024", ""], ["01/02/2024"] * 2, [pd.Timestamp(2024, 2, 1, tz="UTC")] * 2),
        (["T", "F", "N"], ["T", "F"], ["T", "F"]),
    ],
)
def test_notation_is_reused(read, training, newer, expected):
    options = read(*make_column_tables(training, "\t")).table_options
    assert read(*make_column_tables(newer, "\t"), **options).features["x"].tolist() == expected


@pytest.mark.parametrize(
    ("training", "newer", "message"),
    [
        (["0,5", "1"], ["0.5", "1"], "decimal='.'"),
        (["$5", "$6"], ["€5", "€6"], "not a finite number"),
        (["25/01/2024", ""], ["01/25/2024", ""], "date_format="),
        (["[1 2]", ""], ["[1 2 3]", ""], "list of 2"),
    ],
)
def test_another_notation_is_an_error(read, training, newer, message):
    with pytest.raises(ValueError, match=message):
        read(*make_column_tables(newer), **read(*make_column_tables(training)).table_options)


@pytest.mark.parametrize(
    ("training", "newer", "expected"),
    [
        (["0", "1", "-1"], ["1", "-1"], ["1", None]),
        (["0", "1"], ["1", "-1"], ["1", None]),
        (["1", "-1"], ["-1", "-1"], ["-1", "-1"]),
        (["0", "1"], ["1.0", ""], ["1", None]),
        (["True", "False"], ["TRUE", "NA"], ["True", None]),
        (["cat", "dog"], ["cat", "unknown"], ["cat", None]),
    ],
)
def test_classes_and_unknown_markers_are_reused(read, training, newer, expected):
    options = read(*make_column_tables(training), "x").table_options
    graph = read(*make_column_tables(newer), **options, label_kind="classes")
    assert [graph.class_names[label] if label >= 0 else None for label in graph.labels] == expected


FORMAT_1 = {"ends": [], "weighted": False, "bipartite": False, "prefixes": [], "id": None, "kinds": {}}


def test_a_format_1_layout_keeps_its_columns_kinds_and_classes(read):
    layout = FORMAT_1 | {
        "ends": ["p", "q"],
        "id": "key",
        "kinds": {"Day": "category", "train_mask": "boolean"},
    }
    nodes = "day,key,train_mask,new,label\n2024-01-01,a,1,5,NA\n2024-01-02,b,0,6,EU\n"
    graph = read("q,p,weight\nb,a,3\n", nodes, layout=layout, directed=True)
    assert list_edges(graph) == [("a", "b", 1)] and graph.class_names == ("EU", "NA") and not graph.split
    assert graph.features.to_dict("list") == {
        "Day": ["2024-01-01", "2024-01-02"],
        "train_mask": [True, False],
    }
    migrated = read(AB, nodes, **graph.table_options)
    assert migrated.class_names == ("EU", "NA")


def test_a_format_1_layout_keeps_its_weights_and_prefixes(read):
    layout = FORMAT_1 | {"weighted": True, "bipartite": True, "prefixes": ["column_1:", "column_2:"]}
    assert list_edges(read("1 2 2020\n", layout=layout)) == [("column_1:1", "column_2:2", 2020)]


@pytest.mark.parametrize(("layout", "message"), [({"version": 3}, "Upgrade"), ({"ends": []}, "not a saved")])
def test_an_unreadable_layout_is_named(read, layout, message):
    with pytest.raises(ValueError, match=message):
        read(AB, layout=layout)


def test_saved_positions_do_not_apply_to_a_table_with_a_header(read):
    options = read("1 2\n", "1\n2\n", directed=True).table_options
    graph = read(",source,target\n0,2,1\n", ",id\n0,2\n1,1\n", **options)
    assert list_edges(graph) == [("2", "1", 1)] and graph.ids.tolist() == ["2", "1"]


def test_a_newly_shared_id_does_not_rename_every_node():
    with pytest.raises(ValueError, match="'9' is in both user and item"):
        read_like(read_tables(frame("user,item\n1,9\n")), frame("user,item\n1,9\n9,8\n"))


def test_a_column_of_percentages_needs_its_sign_in_newer_tables():
    edges = frame("source,target\na,b")
    graph = read_tables(edges, frame("id,rate\na,5%\nb,12.5%"))
    assert read_like(graph, edges, frame("id,rate\na,7%\nb,0")).features["rate"].tolist() == [0.07, 0]
    with pytest.raises(ValueError, match="'7'.*has no percent sign"):
        read_like(graph, edges, frame("id,rate\na,7\nb,0"))
