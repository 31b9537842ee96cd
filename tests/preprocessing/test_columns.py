import json

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from tfgnn_zoo.preprocessing import ColumnEncoder, column_state
from tfgnn_zoo.tables import read_tables

FRAME = pd.DataFrame(
    {
        "age (years)": [10.0, 20.0, 40.0, np.nan],
        "paid": [True, False, True, False],
        "plan": ["b", "a", "b", None],
        "büro note": ["Red fox, red!", "ÉTÉ fox", "one more", ""],
    }
)


def encode(encoder, frame):
    output = encoder(encoder.tensors(frame))
    return (tf.sparse.to_dense(output) if encoder.sparse else output).numpy()  # to_dense checks the order.


def test_values_match_those_worked_out_by_hand():
    encoder = ColumnEncoder.from_frame(FRAME)
    low, high = np.arcsinh(np.array([-10, 20]) / (1.4826 * 15))
    expected = [
        # age, paid, age missing; b, blank, a; fox, more, one, red, été
        [low, 1, 0, 1, 0, 0, 1, 0, 0, 1, 0],
        [0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 1],
        [high, 1, 0, 1, 0, 0, 0, 1, 1, 0, 0],
        [0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0],
    ]
    assert encoder.sparse and encoder.width == 11 and not encoder.weights
    np.testing.assert_allclose(encode(encoder, FRAME), expected, atol=1e-6)
    dense = ColumnEncoder.from_frame(FRAME.iloc[:, :3])
    assert not dense.sparse
    np.testing.assert_allclose(encode(dense, FRAME), np.array(expected)[:, :6], atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_rows_and_columns_may_come_in_any_order(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.choice(list("abcdefg"), 50) for name in "pq"})
    for name in "rs":
        frame[name] = [" ".join(rng.choice(list("abcdefg"), 4)) for _ in range(50)]
    encoder = ColumnEncoder.from_frame(frame)
    rows = rng.permutation(50)[:20]
    features = encode(encoder, frame)
    distinct_words = frame[["r", "s"]].map(lambda text: len(set(text.split()))).sum(axis=1)
    np.testing.assert_array_equal(features.sum(axis=1), 2 + distinct_words)
    np.testing.assert_array_equal(encode(encoder, frame.iloc[rows, ::-1].assign(extra=1)), features[rows])


@pytest.mark.parametrize(
    ("fitted", "written", "parsed"),
    [
        (["007", "012", "x"], ["012", "007", "5"], [12, 7, 5]),
        (["1", "2.50", "x", ""], ["2.50", "", "1"], [2.5, np.nan, 1.0]),
        (["1", "NA", "x"], ["1", "NA"], [1.0, np.nan]),
        (["yes", "no", "maybe"], ["no", "yes"], [False, True]),
        (["a", "b", ""], ["", ""], [np.nan, np.nan]),
        (["room 12", "room 14", "a hall"], ["12"], [12.0]),
        ([1.5, 2.5, 9.0], [" 2.5", "NA", ""], [2.5, np.nan, np.nan]),
        ([True, False], ["Yes", "0"], [True, False]),
    ],
)
def test_a_column_read_as_another_kind_encodes_alike(fitted, written, parsed):
    encoder = ColumnEncoder.from_frame(pd.DataFrame({"x": fitted}))
    expected = encode(encoder, pd.DataFrame({"x": written}))
    assert expected.any() or written[0] == " 2.5"  # The median.
    np.testing.assert_array_equal(encode(encoder, pd.DataFrame({"x": parsed})), expected)


def test_kinds_chosen_when_reading_reach_the_encoder():
    edges = pd.DataFrame({"source": ["a"], "target": ["b"]})
    nodes = pd.DataFrame({"id": list("abc"), "zip": ["10", "20", "10"], "tag": "x", "ok": ["yes", "no", ""]})
    fitted = read_tables(edges, nodes, kinds={"zip": "category", "tag": "text"}).features
    encoder = ColumnEncoder.from_frame(fitted)
    assert encoder.kinds == {"zip": "category", "tag": "text", "ok": "boolean"}
    np.testing.assert_array_equal(
        encode(encoder, read_tables(edges, nodes).features), encode(encoder, fitted)
    )


def test_unseen_values_and_empty_tables_set_nothing():
    encoder = ColumnEncoder.from_frame(FRAME[["plan", "büro note"]])
    assert not encode(encoder, pd.DataFrame({"plan": ["z"], "büro note": ["new words"]})).any()
    assert encode(encoder, FRAME[:0]).shape == (0, encoder.width)


def test_heavy_tails_stay_small_and_keep_their_order():
    frame = pd.DataFrame({"x": [*np.sort(np.random.default_rng(0).lognormal(0, 2, 999)), 3e38], "same": 5})
    features = encode(ColumnEncoder.from_frame(frame), frame)
    assert features.max() <= 10 and (np.diff(features[:, 0]) > 0).all()
    assert features[750, 0] - features[250, 0] > 0.5 and not features[:, 1].any()


def test_wide_binary_tables_are_sparse_and_unscaled():
    values = (np.random.default_rng(0).random((30, 100)) < 0.05).astype(int)
    encoder = ColumnEncoder.from_frame(pd.DataFrame(values))
    assert encoder.sparse
    np.testing.assert_array_equal(encode(encoder, pd.DataFrame(values)), values)


def test_vocabularies_are_capped(monkeypatch):
    names = pd.DataFrame({"name": [f"n{row}" for row in range(300)]})
    np.testing.assert_array_equal(encode(ColumnEncoder.from_frame(names), names), np.zeros((300, 1)))
    monkeypatch.setattr(column_state, "MAX_VOCABULARY", 70)
    encoder = ColumnEncoder.from_frame(pd.concat([names, names]))
    assert encoder.width == 70 and encoder.sparse


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.drop(columns="plan"), r"lacks columns .*\['plan'\]"),
        (FRAME.assign(paid=["1", "0", "often", "1"]), "'paid', row 2: 'often'"),
        (FRAME.assign(**{"age (years)": 1e39}), r"row 0: '1e\+39' is not a finite number"),
        (FRAME.assign(plan=[[1], [2], [3], [4]]), "'plan' holds lists"),
        (pd.concat([FRAME, FRAME["plan"]], axis=1), "Two columns are named 'plan'"),
        (np.zeros((4, 4)), "reads named columns"),
    ],
)
def test_bad_tables_are_refused(frame, message):
    with pytest.raises(ValueError, match=message):
        ColumnEncoder.from_frame(FRAME).tensors(frame)


def test_a_number_with_two_spellings_is_not_guessed():
    encoder = ColumnEncoder.from_frame(pd.DataFrame({"x": ["07", "7"]}))
    with pytest.raises(ValueError, match=r"any of the categories \['07', '7'\]"):
        encoder.tensors(pd.DataFrame({"x": [7]}))


def test_columns_of_different_lengths_are_refused():
    encoder = ColumnEncoder.from_frame(FRAME)
    traced = tf.function(encoder, input_signature=[encoder.input_specs()])
    with pytest.raises(tf.errors.InvalidArgumentError):
        traced(encoder.tensors(FRAME) | {"plan": tf.constant(["a"])})


def test_config_is_plain_json_and_ignores_mixed_precision():
    encoder = ColumnEncoder.from_frame(FRAME, dtype="mixed_float16")
    config = json.loads(json.dumps(keras.saving.serialize_keras_object(encoder), allow_nan=False))
    restored = keras.saving.deserialize_keras_object(config)
    assert encode(restored, FRAME).dtype == np.float32
    np.testing.assert_array_equal(encode(restored, FRAME), encode(ColumnEncoder.from_frame(FRAME), FRAME))


@pytest.mark.parametrize("columns", [slice(None), slice(3), slice(2), slice(3, 4)])
def test_saved_model_gives_the_same_features(tmp_path, columns):
    module = tf.Module()
    module.encoder = encoder = ColumnEncoder.from_frame(FRAME.iloc[:, columns])

    @tf.function(input_signature=[encoder.input_specs()])
    def serve(inputs):
        output = encoder(inputs)
        assert output.shape.as_list() == [None, encoder.width]
        return tf.sparse.to_dense(output) if encoder.sparse else output

    module.serve = serve
    tf.saved_model.save(module, str(tmp_path))
    output = tf.saved_model.load(str(tmp_path)).serve(encoder.tensors(FRAME[1:]))
    np.testing.assert_allclose(output, encode(encoder, FRAME)[1:], atol=1e-6)
