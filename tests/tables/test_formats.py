import csv
import datetime
import gzip
import io

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

from tests.tables.inputs import AB, list_edges
from tfgnn_zoo.tables import TableWarning, read_pairs, read_tables, write_table

PATH = [("1", "2", 1), ("2", "3", 1)]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("% asym unweighted\n%2 3 3\n1 2\n% note\n2 3\n", {}, PATH),
        ('source,target\n"1",2\n% it is "open\n# also,"open\n2,3\n', {}, PATH),
        ("1::2\n2::3\n", {}, PATH),
        ("source -> target\n1 -> 2\n2 -> 3\n", {"delimiter": "->"}, PATH),
        ("1\t2\n2\t3\n", {"delimiter": r"\t"}, PATH),
        ("sep=^\nsource^target\n1^2\n2^3\n", {}, PATH),
        ('source§target\n"a§b"§c\n', {"delimiter": "§"}, [("a§b", "c", 1)]),
        ("std::a std::b\nstd::b std::c\n", {}, [("std::a", "std::b", 1), ("std::b", "std::c", 1)]),
        ('source, target\n"a, b" , "c"\n', {}, [("a, b", "c", 1)]),
        ('source  target\n "a  b"\t c \n', {}, [("a  b", "c", 1)]),
        ('source,target\n5" disk,7" disk\n', {}, [('5" disk', '7" disk', 1)]),
        ("x #a\n#a #b\n# note\n", {}, [("#a", "#b", 1), ("x", "#a", 1)]),
        ("a b {'weight': np.float64(0.5), 'n': 2}\nb c {}\n", {}, [("a", "b", 0.5), ("b", "c", 1)]),
        ("a,b,{'cost': 2}\n", {"weight": "cost"}, [("a", "b", 2)]),
    ],
)
def test_text_dialects(read, text, options, expected):
    assert list_edges(read(text, directed=True, **options)) == expected


def test_movielens_titles_may_hold_other_delimiters(read):
    graph = read("1::2\n", "1::Up, Again (2009)::A|B\n2::Go, Now (1999)::B|C\n", -1)
    assert graph.class_names == ("A", "B", "C") and graph.features["column_2"][0] == "Up, Again (2009)"


@pytest.mark.parametrize("seed", range(20))
def test_an_error_names_the_line_that_was_written(read, seed):
    rng, buffer = np.random.default_rng(seed), io.StringIO()
    writer = csv.writer(buffer, delimiter=",;\t"[seed % 3], lineterminator="\n")
    writer.writerow(["source", "target"])
    for _ in range(30):
        buffer.write(rng.choice(["", "", "\n", '# a "comment\n']))
        writer.writerow([*rng.choice(["a", "b\nc", "d\n\n# e\n\nf", 'g"h'], 2), *[""] * rng.integers(2)])
    line = buffer.getvalue().count("\n") + 1
    writer.writerow(["a", ""])
    with pytest.raises(ValueError, match=f"line {line}: target '' is blank"):
        read(buffer.getvalue(), delimiter=writer.dialect.delimiter)


def test_two_stray_quotation_marks_do_not_join_rows(read):
    with pytest.raises(ValueError, match="line 2: .*quotation marks"):
        read('source,target\na,"big\nb,"small\n')


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(read, encoding):
    text = "source,target\nrené,zoë\n".encode(encoding)
    with pytest.raises(ValueError, match="is not UTF-8 text: line [12] .*encoding="):
        read(text)
    assert read(text, encoding=encoding).ids.tolist() == ["rené", "zoë"]


@pytest.mark.parametrize("options", [{"encoding": "zlib"}, {"delimiter": '"'}, {"date_format": "DD/MM"}])
def test_invalid_options_are_named(read, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must"):
        read(AB, **options)


def test_a_file_name_is_not_a_pattern(tmp_path):
    (tmp_path / "e1.csv").write_text("source,target\nx,y\n")
    (tmp_path / "e[1].csv").write_text(AB)
    assert read_tables(tmp_path / "e[1].csv").ids.tolist() == ["a", "b"]


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def test_a_workbook_holds_both_tables(tmp_path):
    nodes = [["Our people"], [], ["id", "x", "seen"], [1, 1.234, datetime.date(2024, 2, 1)], [2.0, 5, None]]
    path = write_workbook(tmp_path / "graph.xlsx", Nodes=nodes, Edges=[["from", "to"], [1, "2"]])
    graph = read_tables(path, path, decimal=",")
    assert list_edges(graph) == [("1", "2", 1)] and graph.features["x"].tolist() == [1.234, 5]
    assert graph.features["seen"].tolist() == [pd.Timestamp("2024-02-01", tz="UTC"), pd.NaT]


def test_workbook_problems_are_reported(tmp_path):
    path, header = tmp_path / "graph.xlsx", ["source", "target"]
    with pytest.warns(TableWarning, match=r"read the sheet 'A', not \['Cover', 'B'\]"):
        read_tables(
            write_workbook(path, Cover=[["Export of", "May"]], A=[header, [1, 2]], B=[header, [3, 4]])
        )
    with pytest.raises(ValueError, match="row 3: target '' is blank"):
        read_tables(write_workbook(path, A=[header, [1, 2], [3]]))
    with pytest.raises(ValueError, match="formula in B2 has no stored result"):
        read_tables(write_workbook(path, A=[header, [1, "=A2+1"]]))


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
@pytest.mark.parametrize("container", [sp.coo_array, np.array])
def test_matrix_market_equals_its_matrix(tmp_path, symmetry, container):
    matrix = np.tril(np.random.default_rng(0).integers(3, size=(6, 6))).astype(float)
    matrix[2] = matrix[:, 2] = 0
    matrix = matrix + matrix.T if symmetry == "symmetric" else matrix
    scipy.io.mmwrite(tmp_path / "graph.mtx", container(matrix), symmetry=symmetry)
    (tmp_path / "graph.mtx.gz").write_bytes(gzip.compress((tmp_path / "graph.mtx").read_bytes()))
    for name, options in (("graph.mtx", {"merge": "sum"}), ("graph.mtx.gz", {"directed": True})):
        graph = read_tables(tmp_path / name, **options)
        assert graph.ids.tolist() == list("123456")
        np.testing.assert_array_equal(graph.to_scipy().toarray(), matrix)


def test_a_rectangular_matrix_is_bipartite(read):
    graph = read("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 1\n")
    assert list_edges(graph) == [("row:1", "column:1", 1)] and graph.node_types.tolist() == [0, 0, 1, 1, 1]


@pytest.mark.parametrize("network_class", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("suffix", ["graphml", "gml"])
def test_graph_files_keep_nodes_attributes_and_direction(tmp_path, network_class, suffix):
    network = network_class()
    network.add_nodes_from([("ann", {"age": 1.234, "team": "x"}), ("bo", {"team": "y"}), "cy", "alone"])
    network.add_edges_from([("ann", "bo", {"weight": 2.5}), ("bo", "cy")])
    getattr(nx, f"write_{suffix}")(network, tmp_path / f"graph.{suffix}")
    graph = read_tables(tmp_path / f"graph.{suffix}", label="team")
    assert graph.ids.tolist() == list(network) and graph.directed == network.is_directed()
    np.testing.assert_array_equal(graph.to_scipy().toarray(), nx.to_numpy_array(network))
    np.testing.assert_array_equal(graph.features["age"], [1.234, np.nan, np.nan, np.nan])
    assert graph.labels.tolist() == [0, 1, -1, -1]


@pytest.mark.parametrize("name", ["a.xlsx", "a.mtx", "a.graphml", "a.gml", "a.xls"])
def test_a_corrupt_or_unsupported_file_is_named(tmp_path, name):
    (tmp_path / name).write_text(AB)
    with pytest.raises(ValueError, match=f"{name}.* (cannot be read|not supported)"):
        read_tables(tmp_path / name)


def test_written_ids_are_read_back(tmp_path):
    edges = pd.DataFrame({"source": ["@ann", "+1-555", "'=y"], "target": ["=x", "-x", "'tis"]})
    graph = read_tables(edges, directed=True)
    write_table(edges, tmp_path / "pairs.csv")
    assert graph.ids[read_pairs(tmp_path / "pairs.csv", graph)].tolist() == edges.to_numpy().tolist()
    assert list_edges(read_tables(tmp_path / "pairs.csv", directed=True)) == list_edges(graph)
