"""Ambiguous tables get the right reading, or an error that names the choice."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest

from tests.tables.inputs import AB, list_edges, make_column_tables
from tfgnn_zoo.tables import TableWarning, read_tables
from tfgnn_zoo.tables.kinds import infer_kind, make_vector_dtype

PATH = "source,target\n0,1\n1,2\n"


def format_rows(rows, header=""):
    return header + "".join(" ".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cat likes dog\ndog likes owl\n", "target='column_3'"),
        ("ann born_in oslo\nbo born_in rome\nann died_in bonn\n", "target='column_3'"),
        ("a,how,b\n1,calls,2\n2,mails,3\n", "target='b'"),
        ("1 0.5 2\n3 1.5 4\n", "target='column_3'"),
        ("kind,a,b\nx,ann,bo\nx,bo,cy\n", "source='a' and target='b'"),
        (format_rows((n, 100 + n, 101 + n) for n in range(6)), "source='column_2' and target='column_3'"),
        ("order_id,shop_id,bank_id\no1,s1,b1\no2,s1,b2\no3,s2,b1\n", "source='shop_id' and target='bank_id'"),
        ("source,target,from,to\na,b,c,d\n", "source='from' and target='to'"),
        (
            "order_id,buyer,seller\no1,u1,s1\no2,u1,s2\no3,u2,s1\no4,u3,s1\n",
            "source='buyer' and target='seller'",
        ),
        ("a 1 2 7\na 2 3 9\na 3 4 2\n", "source='column_2' and target='column_3'"),
        ("u1 5 m1\nu1 3 m2\nu2 4 m1\n", "target='column_3'"),
        ("person,years,company\nann,3,acme\nbo,5,acme\n", "target='company'"),
        (",e1,e2,e3\nann,1,0,1\nbo,0,1,1\ncy,1,1,0\ndi,0,0,1\n", "matrix"),
        ("0 1 0\n1 0 1\n0 1 0\n", "adjacency matrix"),
        ("0 2.5 0 0\n0 0 3 0\n0 0 0 4\n1 0 0 0\n", "adjacency matrix"),
        (",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "adjacency matrix"),
        (",0,1,2\n0,0,1,0\n1,1,0,1\n2,0,1,0\n", "adjacency matrix"),
        ("0 1 0 1\n1 0 1 0\n1 1 0 0\n", "adjacency matrix"),
        ("0 1 2 3 4\n1 2 3 4 5\n", "a column for each edge"),
        ("1 2 5 881250949\n2 3 4 891717742\n", "bipartite=True or False"),
        ("1 1 5\n1 2 3\n2 3 4\n", "bipartite=True or False"),
    ],
)
def test_ambiguous_edge_tables_name_the_choice(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, edge_header=text[0] == "," or "," in text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Unnamed: 0,u,v\n0,7,8\n", [("7", "8", 1)]),
        (",0,1\n0,7,8\n", [("7", "8", 1)]),
        ("0,1,2\na,b,0.5\n", [("a", "b", 1)]),
        ("author,paper,role\n1,p1,first\n2,p1,last\n", [("1", "p1", 1), ("2", "p1", 1)]),
        ('a b {"weight": 3}\nb c {"weight": 2}\n', [("a", "b", 3), ("b", "c", 2)]),
        ("row,u,v\n1,7,8\n", [("7", "8", 1)]),
        ("head,relation,tail\na,likes,b\n", [("a", "b", 1)]),
        ("source,from,to\nweb,a,b\n", [("a", "b", 1)]),
        ("0 1 1\n0 2 1\n0 3 2\n", [("0", "1", 1), ("0", "2", 1), ("0", "3", 2)]),
        ("1 101 2\n2 102 1\n", [("1", "101", 2), ("2", "102", 1)]),
        ("1 2 1700000000\n2 3 1700000500\n", [("1", "2", 1), ("2", "3", 1)]),
        ("1 2 2024-01-05\n", [("1", "2", 1)]),
        ("% bip\n1 1\n", [("column_1:1", "column_2:1", 1)]),
        ("% asym\n1 2 3 1700000000\n2 1 1 1700000000\n", [("1", "2", 3), ("2", "1", 1)]),
        ("source,target\n1,2.0\n2.0,1\n", [("1", "2", 1), ("2", "1", 1)]),
        ("source,target\n1,1.0\n1.1,1.10\n", [("1", "1.0", 1), ("1.1", "1.10", 1)]),
    ],
)
def test_unambiguous_edge_tables_are_read(read, text, expected):
    assert list_edges(read(text, directed=True)) == expected


@pytest.mark.parametrize("seed", range(10))
def test_random_weighted_edge_lists_need_no_options(read, seed):
    rng = np.random.default_rng(seed)
    pairs = np.argwhere(np.triu(rng.random((8 + 5 * seed,) * 2) < 0.3, 1))
    weights = rng.integers(1, 6 + 10 * (seed % 2), len(pairs)).tolist()
    rows = sorted(zip(*pairs.T.astype(str).tolist(), weights, strict=True))
    assert list_edges(read(format_rows(rows), directed=True)) == rows


def test_float_ids_match_a_node_table_unless_it_lists_both(read):
    assert list_edges(read("source,target\n1.0,2.0\n", "id\n1\n2\n")) == [("1", "2", 1)]
    assert list_edges(read("source,target\n1,2\n", "id\n1.0\n2.0\n")) == [("1", "2", 1)]
    assert list_edges(read("source,target\n1,1.0\n", "id\n1\n1.0\n")) == [("1", "1.0", 1)]


@pytest.mark.parametrize(
    "nodes",
    [
        "index,user_id,age\n0,2,30\n1,0,10\n2,1,20\n",
        ",id,age\n0,2,30\n1,0,10\n2,1,20\n",
        ",person,age\n0,2,30\n1,0,10\n2,1,20\n",
        "id,parent_id,age\n2,0,30\n0,0,10\n1,1,20\n",
    ],
)
def test_a_row_number_or_foreign_key_is_not_the_id(read, nodes):
    graph = read(PATH, nodes)
    assert graph.features["age"][graph.rows(["0", "1", "2"])].tolist() == [10, 20, 30]


@pytest.mark.parametrize("nodes", ["id,user_id\n0,2\n1,0\n2,1\n", "index,user_id\n0,2\n1,0\n2,9\n"])
def test_two_plausible_id_columns_are_named(read, nodes):
    with pytest.raises(ValueError, match="Pass id='(id|index)' or id='user_id'"):
        read(PATH, nodes)


@pytest.mark.parametrize("index", [[35, 40, 114], range(1, 4), range(3), [2, 0, 1]])
def test_an_integer_index_holds_the_ids(index):
    nodes = pd.DataFrame({"w": [0, 1, 0], "label": ["a", "a", "b"]}, index)
    graph = read_tables(pd.DataFrame({"source": index[:2], "target": index[1:]}), nodes)
    assert graph.ids.tolist() == list(map(str, index)) and graph.features["w"].tolist() == [0, 1, 0]


def test_the_index_of_a_shuffled_frame_does_not_replace_its_id_column():
    nodes = pd.DataFrame({"id": [0, 1, 2], "x": [5, 6, 7]}, [2, 0, 1])
    assert read_tables(pd.read_csv(io.StringIO(PATH)), nodes).ids.tolist() == ["0", "1", "2"]


@pytest.mark.parametrize("row", ["Grand Total,7", "Alle,60"])
def test_a_summary_row_is_rejected(read, row):
    with pytest.raises(ValueError, match="line 5: id '.*' is a summary"):
        read(PATH, f"id,x\n0,10\n1,20\n2,30\n{row}\n")


def test_a_word_named_total_is_a_node(read):
    assert read(AB, "id,x\na,1\ntotal,7\nb,2\n").num_nodes == 3


@pytest.mark.parametrize(
    "header", ["train_mask,val_mask,test_mask", "is_train,isValid,is_test", "train,dev,test"]
)
def test_masks_are_the_split(read, header):
    graph = read(PATH, f"id,{header}\n0,0,no,True\n1,1,no,False\n2,0,yes,\n")
    assert {name: rows.tolist() for name, rows in graph.split.items()} == {
        "train": [1],
        "validation": [2],
        "test": [0],
    }
    assert graph.features is None


def test_masks_must_be_disjoint_and_words_are_not_masks(read):
    with pytest.raises(ValueError, match="line 2: test_mask '1' overlaps train_mask"):
        read(AB, "id,train_mask,test_mask\na,1,1\nb,0,1\n")
    assert list(read(AB, "id,train,test,bus\na,1,1,0\nb,0,1,1\n").features) == ["train", "test", "bus"]


@pytest.mark.parametrize("names", [["Ann A", "Bo B", "Cy C", "Di D", "Ed E"], range(5)])
def test_display_names_are_not_labels(read, names):
    nodes = "Id,Label\n" + "".join(f"{row},{name}\n" for row, name in enumerate(names))
    with pytest.warns(TableWarning, match="label='Label'"):
        graph = read(PATH, nodes)
    assert graph.labels is None and graph.features is None
    assert len(read(PATH, nodes, "Label").class_names) == 5


@pytest.mark.parametrize(
    ("cells", "options", "labels", "names"),
    [
        (["0", "1", "-1"], {}, [0, 1, -1], ("0", "1")),
        (["0.0", "1.0", "-1.0"], {"label_kind": "classes"}, [0, 1, -1], ("0.0", "1.0")),
        (["1", "-1"], {}, [1, 0], ("-1", "1")),
        (["0", "1", "-1"], {"missing_labels": ""}, [1, 2, 0], ("-1", "0", "1")),
        (["0", "1", "-1"], {"label_kind": "regression"}, [0, 1, -1], None),
        (["0.5", "-999", "NA"], {"missing_labels": [-999]}, [0.5, np.nan, np.nan], None),
        (["cat", "dog", "NA", "Unknown", "?", "-1"], {}, [0, 1, -1, -1, -1, -1], ("cat", "dog")),
        (["1", "2", "unknown"], {}, [0, 1, -1], ("1", "2")),
        (["mild", "none", "severe"], {}, [0, 1, 2], ("mild", "none", "severe")),
        (["EU", "AS", "NA"], {"missing_labels": []}, [1, 0, 2], ("AS", "EU", "NA")),
        (["T", "F", "N"], {}, [2, 0, 1], ("F", "N", "T")),
        (["yes", "true", "no"], {}, [2, 1, 0], ("no", "true", "yes")),
        (["1.1", "1.10", "1", "1.0"], {"label_kind": "classes"}, [2, 3, 0, 1], ("1", "1.0", "1.1", "1.10")),
        ([1700000000, 1700000001], {"label_kind": "regression"}, [1700000000, 1700000001], None),
        (["[0, 1, 1]", "", "[1, 0, 0]"], {}, [[0, 1, 1], [np.nan] * 3, [1, 0, 0]], None),
        (["['a', 'b']", "[]", "['b']"], {}, [[1, 1], [0, 0], [0, 1]], ("a", "b")),
        (["a|b", "NA", "b"], {}, [[1, 1], [np.nan] * 2, [0, 1]], ("a", "b")),
    ],
)
def test_labels_and_unknown_markers(read, cells, options, labels, names):
    graph = read(*make_column_tables(cells), "x", **options)
    np.testing.assert_array_equal(graph.labels, labels)
    assert graph.class_names == names


@pytest.mark.parametrize(
    ("cells", "label", "message"),
    [
        (["EU", "AS", "NA"], "x", "line 4: x 'NA' could be a class.*missing_labels="),
        (["1.1", "1.10", "1.2"], "x", "line 3: x '1.10' equals '1.1'.*label_kind="),
        (["01/02/2024", "03/04/2024"], None, "line 2: .*date_format='%d/%m/%Y' or date_format='%m/%d/%Y'"),
        (
            ["2024-01-01", "2024-01-02", "2024-01-03", "2024-02-30"],
            None,
            "line 5: x '2024-02-30' is not a date",
        ),
        (["[0.5, 1]", "[1.5, 2]", "[2.5]"], None, r"line 4: x '\[2.5\]' is not a list of 2"),
        (["0.5", "1.5", "2.5", "N"], None, "line 5: x 'N' is not a finite number"),
    ],
)
def test_ambiguous_or_invalid_cells_are_named(read, cells, label, message):
    with pytest.raises(ValueError, match=message):
        read(*make_column_tables(cells), label)


def test_minus_one_in_several_label_columns(read):
    nodes = "id,p,q\na,1,-1\nb,0,1\n"
    with pytest.raises(ValueError, match="label_kind='regression'.*missing_labels="):
        read(AB, nodes, ["p", "q"])
    for options in ({"missing_labels": -1}, {"label_kind": "multilabel"}):
        np.testing.assert_array_equal(read(AB, nodes, ["p", "q"], **options).labels, [[1, np.nan], [0, 1]])


@pytest.mark.parametrize(
    "cells",
    [
        ["T", "F", "N"],
        ["t", "T", "f"],
        ["1.1", "1.10", "1.2"] * 2,
        ["1.2.10", "1.3.11"],
        ["12-34-56", "40-47-84"],
        ["555 123 4567", "555 765 4321"],
        ["3 17", "4 5 6"],
        ["0,5 1,5", "2,5 3,5"],
    ],
)
def test_values_that_only_resemble_a_kind_are_kept_as_written(read, cells):
    assert read(*make_column_tables(cells)).features["x"].tolist() == cells


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["2024-03-02", "2024-03-25T12:30:00+02:00"], {}),
        (["02/03/2024", "25/03/2024 10:30"], {}),
        (["3/2/24", "3/25/24 10:30 AM"], {}),
        (["02.03.2024", "25.03.2024 10:30:00"], {}),
        (["Mar 2, 2024", "Mar 25, 2024 10:30"], {}),
        (["02/03/2024", "2024-03-25 10:30"], {"date_format": "%d/%m/%Y"}),
        (["240302", "240325 10:30:00"], {"date_format": "%y%m%d", "kinds": {"x": "datetime"}}),
    ],
)
def test_dates_are_read_in_utc(read, cells, options):
    actual = read(*make_column_tables([*cells, "NA"]), **options).features["x"]
    expected = [pd.Timestamp(2024, 3, 2, tz="UTC"), pd.Timestamp(2024, 3, 25, 10, 30, tz="UTC"), pd.NaT]
    assert infer_kind(actual) == "datetime" and actual.tolist() == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["[0.5, -1]", "", "[2, 3e0]"],
        ["0.5 -1", "NA", "2 3"],
        ["0.5,-1", None, "2,3"],
        ["[ 0.5 -1. ]", "", "[2.\n 3.]"],
        [[0.5, -1], None, [2, 3]],
        [np.float32([0.5, -1]), np.nan, np.float32([2, 3])],
    ],
)
@pytest.mark.parametrize("container", ["frame", "parquet"])
def test_vectors(tmp_path, cells, container):
    nodes = pd.DataFrame({"id": ["a", "b", "c", "c"], "x": [*cells, cells[-1]]})
    nodes.to_parquet(tmp_path / "nodes.parquet")
    source = nodes if container == "frame" else tmp_path / "nodes.parquet"
    actual = read_tables(pd.read_csv(io.StringIO(AB)), source).features["x"]
    assert actual.dtype == make_vector_dtype(2) and actual.tolist() == [[0.5, -1], pd.NA, [2, 3]]


def test_a_decimal_comma_makes_a_point_in_another_column_ambiguous(read):
    with pytest.raises(ValueError, match="line 2: y '1.500' could hold a decimal mark"):
        read(AB, "id\tx\ty\na\t0,5\t1.500\nb\t1\t900\n")


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (("# note\n1 2\n#2 3\n",), "2 comment lines skipped"),
        (("Title\n" + AB,), "1 more above the header"),
        ((AB + "b,a\n",), "1 rows repeat an edge"),
        (("source,target,weight\na,b,1\nb,c,0\n",), "1 rows have weight 0"),
        (("source,target,day\na,b,mon\n",), "ignored the columns day"),
        (("1 2 1700000000\n",), "weight='column_3'"),
        (("source,target\n1,2.0\n",), "read the id '2.0' as '2'"),
        ((AB, "id\na\nb\nb\n"), "1 more that repeat an id"),
        ((AB, "id,index\na,7\nb,9\n"), "ignored the columns index"),
        ((AB, "id,label\na,0\nb,-1\n"), "label '-1' is an unknown label"),
        ((AB, "id,label\na,True\nb,TRUE\n"), "'TRUE': 'True'"),
    ],
)
def test_every_change_is_a_warning_or_a_line_of_the_report(read, tables, message):
    with pytest.warns(TableWarning, match=message) as caught:
        read(*tables)
    assert caught[0].filename.endswith("conftest.py")
    lines = []
    with warnings.catch_warnings(action="error"):
        read(*tables, report=lines.append)
    assert message.replace("ignored the columns", "ignored:") in "\n".join(lines)


def test_requested_changes_give_no_warning(read):
    with warnings.catch_warnings(action="error"):
        graph = read(AB + "a,b\n", "id,x\na,1\nb,2\n", ignore=["x"], merge="sum")
    assert list_edges(graph) == [("a", "b", 2)] and graph.features is None


def test_durations_are_seconds():
    nodes = pd.DataFrame({"id": ["a", "b"], "x": pd.to_timedelta(["2min", None])})
    np.testing.assert_array_equal(
        read_tables(pd.read_csv(io.StringIO(AB)), nodes).features["x"], [120, np.nan]
    )


@pytest.mark.parametrize("nodes", ["rank,user\n0,2\n1,0\n2,1\n", ",age,user\n0,50,2\n1,51,0\n2,52,1\n"])
def test_a_row_counter_does_not_beat_ids_in_any_position(read, nodes):
    with pytest.raises(ValueError, match="or id='user'"):
        read(PATH, nodes)


@pytest.mark.parametrize("nodes", ["id,is_test\na,0\nb,1\n", "id,partition\na,Train\nb,test\n"])
def test_other_forms_of_a_split(read, nodes):
    graph = read(AB, nodes)
    assert {name: rows.tolist() for name, rows in graph.split.items()} == {"train": [0], "test": [1]}


@pytest.mark.parametrize("row", ["Average,20", "All,60", "(2 rows),", "Total,3"])
def test_a_last_summary_row_among_word_ids_is_rejected(read, row):
    with pytest.raises(ValueError, match="line 4: .* is a summary"):
        read(AB, f"id,x\na,10\nb,30\n{row}\n")


def test_weighted_lists_with_hubs_or_a_self_loop_need_no_options(read):
    rows = [(node // 4, node, 1 + node % 5) for node in range(60)]
    assert read(format_rows(rows)).num_nodes == 60


@pytest.mark.parametrize(
    "cell", ["[np.float64(0.5), np.int64(2)]", "tensor([0.5, 2.])", "array([0.5, 2], dtype=f4)"]
)
def test_printed_arrays_are_vectors(read, cell):
    assert read(*make_column_tables([cell, ""])).features["x"][0] == [0.5, 2]


def test_konect_direction_small_gephi_files_and_markers_among_ids(read):
    assert read("% asym\n1 2\n").directed and not read("% sym\n1 2\n").directed
    assert read(PATH, "Id,Label\n0,Ann\n1,Bo\n2,Cy\n").labels is None
    with pytest.warns(TableWarning, match="target 'NA' is read as a node"):
        read(PATH + "2,NA\n")


@pytest.mark.parametrize("edges", ["0 1\n1 2\n2 3\n", "1 2\n2 3\n3 4\n"])
def test_a_line_of_node_and_edge_counts_is_not_read_as_an_edge(edges, tmp_path):
    path = tmp_path / "edges.txt"
    path.write_text("4 3\n" + edges)
    with pytest.raises(ValueError, match="line 1.*counts of the nodes.*edge_header=False"):
        read_tables(path)
    assert read_tables(path, edge_header=False, report=print).num_nodes in (4, 5)
    path.write_text("4 2\n" + edges)
    assert read_tables(path).num_edges == 4
