import datetime
import json
import sys
import tracemalloc

import keras
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.preprocessing.test_columns import encode
from tfgnn_zoo import tensors
from tfgnn_zoo.preprocessing import ColumnEncoder, VirtualEdges
from tfgnn_zoo.preprocessing.column_state import strip_whitespace

STEPS = np.arange(61)
DAYS = pd.date_range("2024-01-01", periods=61)
EXPECTED = np.arcsinh((STEPS - 30) / (1.4826 * 15.5))


def fit_and_reload(frame):
    config = json.dumps(keras.saving.serialize_keras_object(ColumnEncoder.from_frame(frame)))
    return keras.saving.deserialize_keras_object(json.loads(config))


@pytest.mark.parametrize(
    ("cells", "kind", "dtype"),
    [
        (STEPS, "number", "float32"),
        (1_700_000_000 + STEPS, "number", "float64"),
        (-1.7e12 + STEPS, "number", "float64"),
        (40.7 + 1e-7 * STEPS, "number", "float64"),
        (1e-60 * STEPS, "number", "float64"),
        (pd.to_timedelta(STEPS, "h"), "number", "float32"),
        (DAYS, "datetime", "float64"),
        (
            pd.date_range("2024-01-01", periods=61, freq="s", tz="Asia/Tokyo", unit="ns"),
            "datetime",
            "float64",
        ),
        (list(DAYS.date), "datetime", "float64"),
        (pd.array(DAYS.date, pd.ArrowDtype(pa.date32())), "datetime", "float64"),
        (DAYS.strftime("%Y-%m-%d"), "datetime", "float64"),
    ],
)
def test_features_do_not_depend_on_offset_or_unit(cells, kind, dtype):
    frame = pd.DataFrame({"x": cells})
    encoder = fit_and_reload(frame)
    assert (encoder.kinds["x"], encoder.input_specs()["x"].dtype) == (kind, dtype)
    np.testing.assert_allclose(encode(encoder, frame)[:, 0], EXPECTED, atol=1e-5)
    raw_columns = tensors.features_of(zoo.Graph.from_edges([], [], features=frame))
    np.testing.assert_allclose(encoder(raw_columns)[:, 0], EXPECTED, atol=1e-5)


def test_one_instant_has_one_encoding_in_any_notation():
    encoder = ColumnEncoder.from_frame(pd.DataFrame({"x": [*DAYS, None]}))
    cells = ["2024-01-11T09:00:00+09:00", datetime.date(2024, 1, 11), DAYS[10].tz_localize("UTC"), None]
    expected = [[EXPECTED[10], 0]] * 3 + [[0, 1]]
    np.testing.assert_allclose(encode(encoder, pd.DataFrame({"x": cells})), expected, atol=1e-6)


@pytest.mark.parametrize("cell", [list, tuple, np.array])
def test_a_vector_encodes_as_a_column_per_component(cell):
    rng = np.random.default_rng(0)
    matrix = np.column_stack([rng.normal(size=20), 1.7e9 + np.arange(20), np.arange(20) % 2])
    frame = pd.DataFrame({"a": rng.normal(size=21), "v": [*map(cell, matrix), None], "b": np.arange(21)})
    components = pd.DataFrame(matrix).reindex(range(21))
    separate = pd.concat([frame["a"], components, frame["b"]], axis=1)
    expected = encode(ColumnEncoder.from_frame(separate), separate)[:, :6]  # Of three flags, the first.
    encoder = fit_and_reload(frame)
    assert encoder.input_specs()["v"].shape == [None, 3] and encoder.width == 6
    np.testing.assert_allclose(encode(encoder, frame), expected, atol=1e-6)
    np.testing.assert_allclose(encode(encoder, frame[20:]), expected[20:], atol=1e-6)


@pytest.mark.parametrize(
    ("fitted", "cells", "message"),
    [
        ([[1, 2], [3, 4]], [[1, 2], [1, 2, 3]], "row 1.*a list of 2"),
        ([[1, 2], [3, 4]], [[1, 2], [1, np.inf]], "row 1.*a list of 2 finite"),
        ([[1, 2], [3, 4]], [["a", "b"]], "row 0.*a list of 2"),
        (DAYS, ["2024-01-01", "soon"], "row 1: 'soon' is not a datetime"),
    ],
)
def test_invalid_cells_are_rejected(fitted, cells, message):
    with pytest.raises(ValueError, match=message):
        ColumnEncoder.from_frame(pd.DataFrame({"x": fitted})).tensors(pd.DataFrame({"x": cells}))


def test_strip_whitespace_matches_python():
    characters = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).isspace()]
    cells = [
        f"{character} a{character}b\n{character}" for character in [*characters, "\u200b", "\ufeff", "à"]
    ]
    assert [cell.decode() for cell in strip_whitespace(cells).numpy()] == [cell.strip() for cell in cells]


def test_raw_strings_encode_as_a_table_does():
    cells = {"tier": ["\u00a0silver\u3000", "\x1f"], "note": ["ÉTÉ\u00a0İz\u2028Σ", "STRAßE\u2003été"]}
    fitted = pd.DataFrame({"tier": ["silver", ""], "note": ["été İz σ", "straße été"]})
    encoder = ColumnEncoder.from_frame(fitted)
    actual = tf.sparse.to_dense(encoder({name: tf.constant(values) for name, values in cells.items()}))
    np.testing.assert_array_equal(actual, encode(encoder, fitted))


def test_one_long_cell_does_not_pad_the_others():
    cells = ["a b"] * 2000 + ["long " * 20_000]  # Padded to one length, they would take 800 MB.
    tracemalloc.start()
    frame = pd.DataFrame({"text": cells, "category": pd.Categorical(cells)})
    graph = zoo.Graph.from_edges([], [], features=frame, labels=cells, ids=[*range(2000), cells[-1]])
    encode(ColumnEncoder.from_frame(graph.features), graph.features)
    graph.to_networkx()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 50e6


def add_virtual_edges(weight):
    graph = zoo.Graph.from_edges([0, 1], [1, 2], weight=[weight] * 2, num_nodes=3, directed=True)
    return VirtualEdges()(tf.ones((3, 1)), tensors.to_tensor(graph.adjacency))[1]


def test_virtual_edges_neither_underflow_nor_overflow():
    assert tf.sparse.to_dense(add_virtual_edges(1e-30))[2, 0] > 0
    with pytest.raises(tf.errors.InvalidArgumentError, match="overflow float32"):
        add_virtual_edges(1e30)
