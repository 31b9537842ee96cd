"""The whole path: our tables, TF-GNN's sampler on Beam's local runner, and training on what it writes."""

import shutil

import keras
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.interop.graphs import one_way
from tfgnn_zoo import interop
from tfgnn_zoo.interop import sampler

pytestmark = pytest.mark.usefixtures("tfgnn")

HUB = 30


@pytest.fixture(scope="module")
def graph():
    """Only the hub has more sources than the fan-out, and it sends to nobody. The last node is isolated."""
    source, target, weight = one_way(loops=True).edges()
    rng = np.random.default_rng(1)
    return zoo.Graph.from_edges(
        [*source, *range(12)],
        [*target, *[HUB] * 12],
        weight=[*weight, *[2] * 12],
        directed=True,
        features=sp.csr_array(rng.normal(size=(32, 5))),
        labels=["red", None, *rng.choice(["red", "green", "blue"], 30)],
        ids=[f"né,{n}" for n in rng.permutation(32)],
    ).with_split(range(14), range(14, 20), [*range(20, 30), 31])


@pytest.fixture(scope="module")
def subgraphs(tfgnn, graph, tmp_path_factory):
    folder = tmp_path_factory.mktemp("beam")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampler, "ROWS_PER_SHARD", 20)
        patch.chdir(folder)
        interop.write_sampler_input(graph, "input", fanouts=[3, 3])
        return interop.run_sampler("input", "output", shards=2)


def classifier(encoder, graph, **options):
    keras.utils.set_random_seed(0)
    model = zoo.NodeClassifier(encoder, 3, **options)
    model.adapt(graph)
    model.compile(keras.optimizers.SGD(0.5))
    return model


@pytest.mark.parametrize(
    "encoder", [lambda: zoo.encoders.GCN([4, 4]), lambda: zoo.encoders.GraphSAGE([4], aggregator="lstm")]
)
def test_predictions_equal_the_whole_graphs(graph, subgraphs, encoder):
    model = classifier(encoder(), graph, preprocessing=[zoo.preprocessing.RowNormalize()])
    ids, predictions = zip(*interop.predict_batches(model, subgraphs, batch_size=10), strict=True)
    assert list(map(len, ids)) == [10, 10, 10, 2]
    rows = graph.rows(np.concatenate(ids))
    assert sorted(rows) == list(range(32))
    expected = model.predict(graph)[rows]
    np.testing.assert_allclose(np.concatenate(predictions)[rows != HUB], expected[rows != HUB], atol=1e-5)


def test_drawn_edges_stand_for_all_of_a_nodes_edges(graph, subgraphs):
    (batch,) = subgraphs.batches(hops=1, batch_size=32)
    (block,), (place,) = batch.blocks, np.flatnonzero(batch.ids == graph.ids[HUB])
    drawn = block.adjacency[[place]]
    assert drawn.data.tolist() == [8, 8, 8]  # Three of twelve edges, each of weight 2.
    assert set(block.rows[drawn.indices]) < set(range(12))


def test_training_equals_the_whole_graphs(graph, subgraphs):
    whole, model = (classifier(zoo.encoders.GCN([4, 4]), graph) for _ in range(2))
    model.set_weights(whole.get_weights())
    model.temperature = 3.0  # As if calibrated, which training must undo.
    expected = whole.fit(graph, epochs=3, verbose=0).history
    history = model.fit(subgraphs, validation_data=subgraphs, epochs=3, verbose=0).history
    pd.testing.assert_frame_equal(pd.DataFrame(history), pd.DataFrame(expected), atol=1e-5)
    assert (model.directed, model.weighted, model.class_names) == (True, True, graph.class_names)
    scores = whole.evaluate(graph, return_dict=True)
    assert model.evaluate(subgraphs, batch_size=4, return_dict=True) == pytest.approx(scores, abs=1e-5)

    table = model.prediction_table(subgraphs).set_index("id").drop(graph.ids[HUB])
    pd.testing.assert_frame_equal(table, whole.prediction_table(graph).set_index("id").loc[table.index])


def test_only_training_seeds_labels_change_the_weights(graph, subgraphs, tmp_path):
    def trained(name, changes):
        folder = shutil.copytree(subgraphs.files, tmp_path / name, ignore=shutil.ignore_patterns("artifacts"))
        for path in folder.glob("*.tfrecord*"):
            examples = [tf.train.Example.FromString(item.numpy()) for item in tf.data.TFRecordDataset(path)]
            with tf.io.TFRecordWriter(str(path)) as writer:
                for example in examples:
                    labels = example.features.feature["nodes/nodes.label"].int64_list.value
                    for row, part in enumerate(
                        example.features.feature["nodes/nodes.split"].bytes_list.value
                    ):
                        if changes(row == 0 and part == b"train"):
                            labels[row] = (labels[row] + 1) % 3
                    writer.write(example.SerializeToString())
        keras.utils.set_random_seed(0)
        model = zoo.NodeClassifier(zoo.encoders.GCN([3]), 3, head=None)
        model.fit(interop.Subgraphs(folder), epochs=2, batch_size=4, verbose=0)
        return model.get_weights()[0]

    weights = trained("same", lambda _: False)
    np.testing.assert_array_equal(trained("others", lambda supervised: not supervised), weights)
    assert not np.allclose(trained("seeds", lambda supervised: supervised), weights)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda gcn: zoo.NodeClassifier(zoo.encoders.GCN([4, 4, 4]), 3), "sees 3 hops.*sampled to 2"),
        (lambda gcn: zoo.NodeClassifier(gcn, 3, known_labels=True), "known_labels needs the whole graph"),
        (lambda gcn: zoo.NodeClassifier(gcn, 3, preprocessing=[zoo.preprocessing.Degree()]), "Degree"),
        (lambda gcn: zoo.NodeClassifier(zoo.encoders.Lookup(4, gcn), 3), "needs the whole graph"),
        (lambda gcn: zoo.NodeClassifier(keras.Sequential(), 3), "without hops"),
    ],
)
def test_a_model_that_subgraphs_would_mislead_is_refused(subgraphs, model, message):
    with pytest.raises(ValueError, match=message):
        model(zoo.encoders.GCN([4])).fit(subgraphs)


def test_what_only_a_graph_takes_is_refused(graph, subgraphs):
    model = classifier(zoo.encoders.GCN([4]), graph)
    for options in {"fanouts": 2}, {"class_weight": "balanced"}, {"consistency": 1.0}:
        with pytest.raises(ValueError, match=next(iter(options))):
            model.fit(subgraphs, **options)
    with pytest.raises(ValueError, match="need ids"):
        model.predict(subgraphs)
    with pytest.raises(ValueError, match="not LinkPredictor"):
        interop.predict_batches(zoo.LinkPredictor(model.encoder), subgraphs)


def test_padded_training_resumes_but_only_on_the_same_records(graph, subgraphs, tmp_path):
    def trained(data, epochs, *callbacks, padded=False):
        model = classifier(zoo.encoders.GCN([4]), graph)
        model.fit(data, epochs=epochs, batch_size=5, callbacks=list(callbacks), padded=padded, verbose=0)
        return model.get_weights()[0]

    backup = keras.callbacks.BackupAndRestore(str(tmp_path / "backup"), delete_checkpoint=False)
    trained(subgraphs, 1, backup)
    resumed = trained(interop.Subgraphs(subgraphs.files), 2, backup, padded=True)
    np.testing.assert_allclose(resumed, trained(subgraphs, 2), atol=1e-5)
    with pytest.raises(ValueError, match="other data"):
        trained(interop.Subgraphs(f"{subgraphs.files}/*-00000-of-00002"), 3, backup)


def test_each_part_has_its_seeds(graph, tmp_path):
    interop.write_sampler_input(graph, tmp_path, [2])
    for part, rows in graph.split.items():
        records = tf.data.TFRecordDataset(tmp_path / f"seeds-{part}.tfrecord-00000-of-00001")
        ids = tf.io.parse_example(list(records), {"#id": tf.io.FixedLenFeature([], tf.string)})["#id"]
        assert sorted(map(bytes.decode, ids.numpy())) == sorted(graph.ids[rows])


def test_bad_arguments_are_refused_before_beam_starts(graph, tmp_path):
    for fanouts in (5, [], [3, 0]):
        with pytest.raises(ValueError, match="fan-?out"):
            interop.write_sampler_input(graph, tmp_path, fanouts)
    with pytest.raises(FileNotFoundError, match="write_sampler_input"):
        interop.run_sampler(tmp_path, tmp_path / "output")
    interop.write_sampler_input(graph.with_split(), tmp_path, [2])
    with pytest.raises(ValueError, match="no 'train' seeds"):
        interop.run_sampler(tmp_path, tmp_path / "output", seeds="train")
    with pytest.raises(FileExistsError):
        interop.run_sampler(tmp_path, tmp_path)
