import csv
import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.tables.inputs import AB, list_edges, make_column_tables
from tfgnn_zoo.tables import read_pairs, read_tables
from tfgnn_zoo.tables.kinds import infer_kind

LONG = "12345678901234567890"
EDGES = f"source,target,weight\n007,NA,1.5\nNA,{LONG},2\n7,007,0.25\n"
NODES = (
    "id,age,paid,plan,note,churn,split\n"
    "007,30.5,yes,gold,likes red shoes,left,train\n"
    "NA,,no,NA,sent it back,stayed,Val\n"
    f"{LONG},41,yes,gold,asked for help,,\n"
    "7,NA,,,,stayed,test\n"
    "alone,22,no,gold,new this week,left,train\n"
)


def kinds(graph):
    return {name: infer_kind(column) for name, column in graph.features.items()}


def check_example(graph):
    assert graph.ids.tolist() == ["007", "NA", LONG, "7", "alone"]
    assert list_edges(graph) == [("007", "NA", 1.5), ("7", "007", 0.25), ("NA", LONG, 2)]
    assert kinds(graph) == {"age": "number", "paid": "boolean", "plan": "category", "note": "text"}
    np.testing.assert_array_equal(graph.features["age"], [30.5, np.nan, 41, np.nan, 22])
    assert graph.features["paid"].tolist() == [True, False, True, pd.NA, False]
    assert graph.features["plan"].cat.categories.tolist() == ["NA", "gold"]
    assert graph.class_names == ("left", "stayed") and graph.labels.tolist() == [0, 1, -1, 1, 0]
    split = {name: part.tolist() for name, part in graph.split.items()}
    assert split == {"train": [0, 4], "validation": [1], "test": [3]}


def quoted(text):
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(csv.reader(text.splitlines()))
    return buffer.getvalue()


FORMS = {
    "clean": str,
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "spaces": lambda text: text.replace(",", " , "),
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "title": lambda text: "Our customers\n\n" + text,
    "padded title": lambda text: "Our customers,,\nExported,2024,\n" + text,
    "comments": lambda text: '# one,"two\n' * 60 + text + "# done",
    "trailing delimiter": lambda text: text.replace("\n", ",\n"),
    "empty first column": lambda text: "".join(f",{line}" for line in text.splitlines(True)),
    "row numbers": lambda text: "".join(f"{n or ''},{line}" for n, line in enumerate(text.splitlines(True))),
    "quoted": quoted,
    "other names": lambda text: text.replace("source,target", "From,TO").replace("id,age", "Node ID,age"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_graph(read, form):
    check_example(read(FORMS[form](EDGES), FORMS[form](NODES), "Churn", directed=True))


def test_gzip_parquet_and_frames(tmp_path):
    frames = [pd.read_csv(io.StringIO(text), dtype=str, na_filter=False) for text in (EDGES, NODES)]
    check_example(read_tables(*frames, "churn", directed=True))
    check_example(read_tables(frames[0], frames[1].set_index("id"), "churn", directed=True))
    (tmp_path / "e.csv.gz").write_bytes(gzip.compress(EDGES.encode()))
    frames[1].to_parquet(tmp_path / "n.parquet")
    check_example(read_tables(tmp_path / "e.csv.gz", tmp_path / "n.parquet", "churn", directed=True))


def test_typed_frames_keep_their_kinds():
    nodes = pd.DataFrame({"id": [2, 1], "zip": pd.Categorical([10, 20]), "x": [1, 2], "y": [1.0, np.nan]})
    graph = read_tables(pd.DataFrame({"to": [2.0], "from": [1]}), nodes, "y", directed=True)
    assert list_edges(graph) == [("1", "2", 1)] and kinds(graph) == {"zip": "category", "x": "number"}
    assert graph.class_names == ("1",) and graph.labels.tolist() == [0, -1]


@pytest.mark.parametrize("seed", range(10))
def test_awkward_ids_survive_any_delimiter(read, seed):
    rng = np.random.default_rng(seed)
    ids = ["007", "7", "NA", "null", "a,b", 'say "x"', "two\n\n# lines", "é;ü", "#tag", "1e5", "a b"]
    pairs = rng.choice(ids, (30, 2)).tolist()
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=",;\t|"[seed % 4]).writerows([["source", "target"], *pairs])
    graph = read(buffer.getvalue(), directed=True, delimiter=",;\t|"[seed % 4])
    assert list_edges(graph) == sorted({(source, target, 1) for source, target in pairs})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Nodes: 3\n# From\tTo\n 1  2\n2\t3 \n#3 4\n", [("1", "2", 1), ("2", "3", 1)]),
        ("1 2 0.5\n2 3 4\n", [("1", "2", 0.5), ("2", "3", 4)]),
        ("ann,bo\nbo,cy\n", [("ann", "bo", 1), ("bo", "cy", 1)]),
        ("p1,p2\np3,p4\n", [("p1", "p2", 1), ("p3", "p4", 1)]),
        ("citing,cited\np1,p2\n", [("p1", "p2", 1)]),
        ("Papers,\nciting,cited\n1,2\n", [("1", "2", 1)]),
        ("id,a,b\n1,2,3\n", [("2", "3", 1)]),
        ('"New York" Oslo\nOslo Rome\n', [("New York", "Oslo", 1), ("Oslo", "Rome", 1)]),
    ],
)
def test_edge_lists_without_usual_names(read, text, expected):
    assert list_edges(read(text, directed=True)) == expected


def test_tables_without_headers_take_positions(read):
    graph = read("35\t7\n", "9\t1\t0\tA\n7\t0\t1\tB\n35\t1\t1\tA\n", -1, ignore=[3])
    assert graph.ids.tolist() == ["9", "7", "35"] and graph.labels.tolist() == [0, 1, 0]
    assert graph.features.to_dict("list") == {"column_2": [1, 0, 1]}


def test_the_id_column_is_the_one_that_the_edges_use(read):
    graph = read("from,to\n0,1\n", "id,views,new_id\n501,8,1\n502,9,0\n502,9,0\n")
    assert graph.ids.tolist() == ["1", "0"] and list(graph.features) == ["views"]


def test_overrides_and_report(read):
    lines = []
    graph = read(
        "x,y,w\nb,a,1\nb,a,2\n",
        "n,key,zip,tag,part,junk,y\n5,a,10,u,train,1,1\n6,b,20,v,test,2,2\n7,b,20,v,test,3,3\n",
        "y", source="y", target="x", weight="w", id="key", split="part", ignore=["junk"], merge="sum",
        kinds={"zip": "category", "tag": "text"}, label_kind="regression", keep="last", directed=True,
        report=lines.append,
    )  # fmt: skip
    assert list_edges(graph) == [("a", "b", 3)] and graph.labels.tolist() == [1, 3]
    assert kinds(graph.subgraph([1])) == {"n": "number", "zip": "category", "tag": "text"}
    assert {"  weight: w", "  ignored: junk", "  label (regression): y", "  category: zip"} <= set(lines)
    assert any(line.endswith("2 rows, 1 more that repeat an id") for line in lines)


def test_the_label_may_be_absent_or_blank_when_predicting(read):
    assert read(AB, "id,x\na,1\nb,2\n", "y", require_label=False).labels is None
    graph = read(AB, "id,x,y\na,1,\nb,2,\n", "y", require_label=False)
    assert graph.labels.tolist() == [-1, -1] and list(graph.features) == ["x"]


@pytest.mark.parametrize(
    ("cells", "labels", "names"),
    [
        (["10", "9", "NA", "-1"], [2, 1, -1, 0], ("-1", "9", "10")),
        (["True", "FALSE", "TRUE", ""], [1, 0, 1, -1], ("FALSE", "True")),
        (["01", "1", "NA"], [0, 1, -1], ("01", "1")),
        (["Arts, Crafts", "Arts"], [1, 0], ("Arts", "Arts, Crafts")),
        (["1.5", "", "2"], [1.5, np.nan, 2], None),
        (["1,5", "1,1", "5,5"], [1.5, 1.1, 5.5], None),
        (range(0, 3000, 100), np.arange(0.0, 3000, 100), None),
        (["b|a", "", "b"], [[1, 1], [np.nan, np.nan], [0, 1]], ("a", "b")),
        (["b, a", "a", "b"], [[1, 1], [1, 0], [0, 1]], ("a", "b")),
    ],
)
def test_label_kinds(read, cells, labels, names):
    graph = read(*make_column_tables(cells), "x")
    np.testing.assert_array_equal(graph.labels, labels)
    assert graph.class_names == names and graph.features is None


def test_several_label_columns(read):
    graph = read(AB, "id,p,q\na,1,no\nb,,yes\n", ["p", "q"])
    np.testing.assert_array_equal(graph.labels, [[1, 0], [np.nan, 1]])
    assert graph.class_names == ("p", "q")


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,234.5", "2"], {}, [1234.5, 2]),
        (["1.234,5", "-2", "n/a"], {}, [1234.5, -2, np.nan]),
        (["1\u00a0234", "−2"], {}, [1234, -2]),
        (["$5.50", "($1.25)", "3-", "１２"], {}, [5.5, -1.25, -3, 12]),
        (["12,5 %", "50%"], {}, [0.125, 0.5]),
        (["1,234", "2"], {"decimal": "."}, [1234, 2]),
        (["1,234", "2"], {"decimal": ","}, [1.234, 2]),
        (["1.234", "NA"], {}, [1.234, np.nan]),
        (["1.234", "2"], {"decimal": ","}, [1234, 2]),
        (["1e3", ".5", "1.234"], {}, [1000, 0.5, 1.234]),
    ],
)
def test_numbers_as_people_write_them(read, cells, options, expected):
    np.testing.assert_array_equal(read(*make_column_tables(cells), **options).features["x"], expected)


@pytest.mark.parametrize(
    "cells", [["007", "12"], [LONG, "1"], ["1", "2", "3", "many"], ["$5", "€5"], ["", ""]]
)
def test_codes_are_categories(read, cells):
    column = read(*make_column_tables(cells)).features["x"]
    assert infer_kind(column) == "category" and column.dropna().tolist() == list(filter(None, cells))


def test_accents_match_however_they_are_composed(read):
    edges = "source,target\na,e\u0301\n\u00e9,b\n"
    assert read(edges).ids.tolist() == ["a", "\u00e9", "b"]
    assert read(edges, "id\na\nb\ne\u0301\n").ids.tolist() == ["a", "b", "e\u0301"]


def test_bipartite_sides_are_kept_apart(read):
    graph = read("user,item\n1,1\n1,2\n2,1\n")
    assert graph.ids.tolist() == ["user:1", "user:2", "item:1", "item:2"]
    assert graph.node_types.tolist() == [0, 0, 1, 1] and graph.num_edges == 3
    pairs = pd.DataFrame({"source": ["2", "user:1"], "target": ["2", "1"]})
    assert read_pairs(pairs, graph).tolist() == [[1, 3], [0, 2]]
    assert read("user,item\n1,1\n1,2\n", bipartite=False).num_nodes == 2
    graph = read(AB, bipartite=True)
    assert graph.ids.tolist() == ["a", "b"] and graph.node_types.tolist() == [0, 1]


def test_pairs_keep_their_order_and_repeats(read, tmp_path):
    graph, path = read(EDGES, NODES), tmp_path / "pairs.csv"
    path.write_text("alone,7\nNA,007\nalone,7\n")
    assert read_pairs(path, graph).tolist() == [[4, 3], [1, 0], [4, 3]]
    path.write_text("source,target\n")
    assert read_pairs(path, graph).shape == (0, 2)
    path.write_text("source,target\n7,8\n")
    with pytest.raises(ValueError, match="line 2: target '8' is not a node"):
        read_pairs(path, graph)


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        ((AB + "\n# note\nb,p42\n", "id\na\nb\n"), {}, r"edges.csv, line 5: target 'p42' is not in the 'id'"),
        (('source,target\n"a\nb",c\nc,\n',), {}, "line 4: target '' is blank"),
        ((AB + "a,b,c\n",), {}, "line 3: 'a,b,c' has 3 cells, but line 1 has 2"),
        ((AB + "c\n",), {}, "line 3: 'c' has 1 cells"),
        (("a\n1,2\n3,4\n",), {}, "line 2: '1,2' has 2 cells, but line 1 has 1"),
        ((AB + 'b,"c\nd,e\n',), {}, "line 3: .*quotation marks"),
        ((AB + AB,), {}, "line 3: source 'source' repeats the header"),
        (("ann,bo\ncy,di\n",), {}, "line 1: .* could be a header or data"),
        (("go,to\nfrom,to\n",), {}, "line 2: .* looks like a header"),
        ((AB.encode("utf-16"),), {}, "not UTF-8"),
        (("\n",), {}, "is empty"),
        (("source,target\n",), {}, "has no edges"),
        (("1\n2\n",), {}, "needs a source column and a target column"),
        (("source,target,weight\na,b,-1\n",), {}, "line 2: weight '-1' is not a weight"),
        (("source,target,weight\na,b,1\nb,a,2\n",), {}, "edges.csv: .*different weights"),
        (("user,item\n1,1\n", "id\n1\n"), {}, "write them there as user:1 and item:1"),
        ((AB, "id,x\na,1\nb,2\na,3\n"), {}, "line 4: id 'a' is also on line 2, where x is '1', not '3'"),
        ((AB, "id,x\na,1\n,2\n"), {}, "line 3: id '' is blank"),
        ((AB, "id,x,x\na,1,2\n"), {}, "two columns named 'x'"),
        ((AB, "id,x\na,1\nb,2\n", "y"), {}, "no column 'y'. Its columns are id, x"),
        ((AB, "id,x\na,1\nb,2\n", "id"), {}, "must be different columns"),
        (
            (AB, "id,x,y\na,1,2\nb,2,1\n", ["x", "y"]),
            {"label_kind": "classes"},
            "nodes.csv: classes come from one",
        ),
        ((AB, None, "y"), {}, "Pass that table"),
        ((AB, "id,split\na,train\nb,tset\n"), {}, "line 3: split 'tset' is not train"),
        (make_column_tables(["2", "1,234"]), {}, "line 3: x '1,234' could hold a decimal mark"),
        (make_column_tables(["2", "1.234"], ";"), {}, "line 3: x '1.234' could hold a decimal mark"),
        (make_column_tables([*range(20), "2o"]), {}, "line 22: x '2o' is not a finite number"),
        (make_column_tables(["1,5", "2", "3", "#DIV/0!"]), {}, "line 5: x '#DIV/0!' is not a finite number"),
        (
            make_column_tables(["1,5", "2"]),
            {"decimal": "."},
            "line 2: x '1,5' is not a number with the decimal",
        ),
        (("target,weight\na,1\n",), {}, "needs a source column"),
        (("source,year\na,1999\n",), {}, "needs a source column"),
        (make_column_tables(["1", "inf"]), {}, "line 3: x 'inf' is not a finite number"),
        (make_column_tables(["1", "2"]), {"kinds": {"x": "boolean"}}, "line 3: x '2' is not true or false"),
        (make_column_tables(["1", "2"]), {"kinds": {"x": "date"}}, "must be one of number"),
    ],
)
def test_bad_input_is_named(read, tables, options, message):
    with pytest.raises(ValueError, match=message):
        read(*tables, **options)


def test_missing_and_damaged_files_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.csv"):
        read_tables(tmp_path / "absent.csv")
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(EDGES.encode())[:-12])
    with pytest.raises(OSError, match="cut.csv.gz cannot be read"):
        read_tables(tmp_path / "cut.csv.gz")


def test_tensorflow_is_not_imported():
    code = "import sys, tfgnn_zoo.tables; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("header", ["author,paper", "student_id,course_id", "fromUser,toShop", "作者,论文"])
def test_whether_two_kinds_of_column_share_a_node_is_not_guessed(read, header):
    edges = f"{header}\n1,2\n2,3\n"
    with pytest.raises(ValueError, match="could be one node or two.*bipartite=True or False"):
        read(edges)
    assert [read(edges, bipartite=choice).num_nodes for choice in (True, False)] == [4, 3]
    assert read(edges, "id\n1\n2\n3\n").num_nodes == 3
    assert read(f"{header}\n1,2\n3,4\n").num_nodes == 4
    with pytest.raises(ValueError, match="could be one node or two"):
        read(edges, header.split(",")[1] + "\n1\n2\n3\n", node_header=True)


@pytest.mark.parametrize(
    "header", ["u,v", "paper_a,paper_b", "user_id,friend_id", "fromUser,toUser", "id1,id2"]
)
def test_columns_named_for_one_kind_of_node_share_their_ids(read, header):
    assert read(f"{header}\n1,2\n2,3\n").num_nodes == 3


def test_a_node_without_edges_joins_the_side_whose_ids_it_resembles(read):
    graph = read("user,item\nu1,i1\nu2,i1\n", "id\nu1\nu2\ni1\ni27\nu30\n")
    assert graph.node_types.tolist() == [0, 0, 1, 1, 0]


@pytest.mark.parametrize("slip", ["LEFT", "left.", "ｌｅｆｔ"])
def test_a_respelt_class_is_refused_unless_it_is_meant(read, slip):
    tables = make_column_tables([slip, "left", "left", "stayed"])
    with pytest.raises(ValueError, match=f"line 2: x '{slip}' looks like the class 'left'"):
        read(*tables, "x")
    assert len(read(*tables, "x", label_kind="classes").class_names) == 3


def test_a_class_is_one_however_its_accents_are_composed(read):
    assert read(*make_column_tables(["e\u0301", "\u00e9", "b"]), "x").labels.tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("cell", "problem"), [(["a"], "holds lists|holds no lists"), (b"\xff", "is not UTF-8")]
)
@pytest.mark.parametrize("column", ["id", "x", "split"])
def test_a_column_that_is_no_text_is_named_with_its_table(column, cell, problem):
    nodes = pd.DataFrame({"id": ["a", "b"], "x": 1, "split": "train"}).assign(**{column: [cell, cell]})
    with pytest.raises(ValueError, match=f"the node table: (Column ')?{column}'? ({problem})"):
        read_tables(pd.DataFrame({"source": ["a"], "target": ["b"]}), nodes)


@pytest.mark.parametrize("drop", [True, False])
def test_an_index_of_both_ends_may_repeat_their_columns(drop):
    edges = pd.DataFrame({"source": ["a"], "target": ["b"], "weight": 2}).set_index(
        ["source", "target"], drop=drop
    )
    assert list_edges(read_tables(edges)) == [("a", "b", 2)]


def test_a_parquet_file_with_wrong_notes_on_its_types_is_named(tmp_path):
    table = pa.table({"source": ["a"], "target": ["b"]}, metadata={"pandas": "{}"})
    pq.write_table(table, tmp_path / "edges.parquet")
    with pytest.raises(ValueError, match="edges.parquet cannot be read as a Parquet table"):
        read_tables(tmp_path / "edges.parquet")
