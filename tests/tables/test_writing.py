import csv
from functools import partial
from itertools import product

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

from tfgnn_zoo.cli.output import check_output
from tfgnn_zoo.graph.columns import to_vector_column
from tfgnn_zoo.tables import write_table
from tfgnn_zoo.tables.escaping import escape_formula, unescape_formulas


def test_formulas_are_made_inert_and_other_cells_are_kept(tmp_path):
    formulas, others = ["=1+1", "+a", "-1+2", "@sum(1)", " =1", "\tx"], ["007", "NA", "-1", 'a,"b"']
    frame = pd.DataFrame({"=id": formulas + others + ["a\r=1"], "value": -0.5})
    write_table(frame.assign(label=pd.Categorical(frame["=id"])), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=id", "value", "label"]
    assert rows == [[cell, "-0.5", cell] for cell in [f"'{cell}" for cell in formulas] + others + ["a\n=1"]]


def test_no_path_means_standard_output(capsys):
    write_table(pd.DataFrame({"id": ["a"], "confidence": pd.Series([0.1], dtype="float32")}))
    write_table(pd.DataFrame({"id": []}))
    assert capsys.readouterr().out == "id,confidence\na,0.1\nid\n"


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(UnicodeError):
        write_table(
            pd.DataFrame({"id": pd.Series(["a", b"\xff"], dtype=object), "x": Unwritable()}),
            tmp_path / "out.csv",
        )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


class Unwritable:
    def __str__(self):
        raise UnicodeError


TABLE = pd.DataFrame(
    {
        "id": ["a", "b\tc", "é,"],
        "confidence": np.array([0.1, 1e-20, np.nan], np.float32),
        "time": 1_700_000_000.25 + np.arange(3),
    }
)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        *((name, pd.read_csv) for name in ["out", "out.gz", "out.csv.bz2", "out.csv.xz", "out.csv.zip"]),
        ("out.TSV", pd.read_table),
        ("out.tsv.gz", pd.read_table),
        ("out.v2.parquet", pd.read_parquet),
        ("out.xlsx", pd.read_excel),
        ("out.json", partial(pd.read_json, precise_float=True)),
        ("out.jsonl.gz", partial(pd.read_json, lines=True, precise_float=True)),
    ],
)
def test_the_suffix_selects_the_format(name, read, tmp_path):
    write_table(TABLE, tmp_path / name)
    actual = read(tmp_path / name).astype({"confidence": np.float32})
    pd.testing.assert_frame_equal(actual, TABLE, check_exact=True)


@pytest.mark.parametrize("name", ["out.xls", "out.pkl", "out.parquet.gz"])
def test_an_unsupported_suffix_is_rejected_before_any_work(name, tmp_path):
    for write in (check_output, partial(write_table, TABLE)):
        with pytest.raises(ValueError, match="unsupported suffix.*parquet"):
            write(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_escaping_is_reversible_and_leaves_no_formula():
    cells = ["".join(characters) for size in range(5) for characters in product("'=-1 a", repeat=size)]
    escaped = pd.Series(map(escape_formula, cells))
    assert unescape_formulas(escaped).tolist() == cells
    assert not escaped.str.match(r" *(=|-.*[a='])").any()
    assert escape_formula("'tis") == "'tis" and escape_formula("'=x") == "''=x"


def test_xlsx_stores_formulas_and_long_integers_as_text(tmp_path):
    write_table(pd.DataFrame({"=id": ["=1+1", "#N/A", 2**60 + 1]}), tmp_path / "out.xlsx")
    cells = [(cell.value, cell.data_type) for (cell,) in openpyxl.load_workbook(tmp_path / "out.xlsx").active]
    assert cells == [(text, "s") for text in ["=id", "=1+1", "#N/A", str(2**60 + 1)]]


@pytest.mark.parametrize("cells", [np.zeros(2**20), ["a\x00"], ["a" * 2**15]], ids=["rows", "nul", "length"])
def test_a_table_that_xlsx_would_truncate_is_rejected(cells, tmp_path):
    with pytest.raises(ValueError, match="Write .parquet or .csv"):
        write_table(pd.DataFrame({"id": cells}), tmp_path / "out.xlsx")


def test_mixed_ids_and_vectors_are_written(tmp_path):
    vectors = to_vector_column(np.array([[1, 2], [np.nan, np.nan], [3, 4]]))
    frame = pd.DataFrame({"id": [1, "=x", (2, 3)], "vector": vectors})
    write_table(frame, tmp_path / "out.parquet")
    write_table(frame, tmp_path / "out.csv")
    expected = {"id": ["1", "=x", "(2, 3)"], "vector": [[1, 2], None, [3, 4]]}
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == expected
    assert (
        tmp_path / "out.csv"
    ).read_text() == """id,vector\n1,"[1.0, 2.0]"\n'=x,\n"(2, 3)","[3.0, 4.0]"\n"""
