import dataclasses

import numpy as np
import pytest

import tfgnn_zoo as zoo
from tests.tasks.links.graphs import all_pairs, new_model, random_graph, untrained
from tfgnn_zoo import encoders
from tfgnn_zoo.tasks.links.decoders import DotDecoder
from tfgnn_zoo.tasks.links.pair_batches import PairBatcher

WIDE = {"batch_size": 20, "fanouts": 30}


@pytest.mark.parametrize(
    ("kind", "encoder", "decoder", "options"),
    [
        ("undirected", lambda: encoders.GCN([8, 8]), "common_neighbors", WIDE),
        ("directed", lambda: encoders.ChebNet([8]), "common_neighbors", WIDE),
        ("bipartite", lambda: encoders.Lookup(8, encoders.GAT([8])), "mlp", WIDE),
        ("undirected", lambda: encoders.GCN([8]), "dot", {"subgraphs": zoo.sampling.KHop(2)}),
    ],
)
def test_a_batch_predicts_as_if_its_edges_had_never_been_there(kind, encoder, decoder, options, monkeypatch):
    drawn, original = [], PairBatcher.batch

    def recorded(self, pairs, hidden):
        drawn.append(pairs)
        return original(self, pairs, hidden)

    monkeypatch.setattr(PairBatcher, "batch", recorded)
    split = zoo.splits.edges(random_graph(kind, edges=200), validation=0)
    model = new_model(decoder, encoder(), preprocessing=[zoo.preprocessing.RowNormalize()])
    batches = list(model.plan(split, **options)[0].batches())
    positives = [np.split(pairs, 2)[0] for pairs in drawn]
    assert sorted(np.vstack(positives).tolist()) == sorted(split.train.tolist())
    assert max(map(len, positives)) <= len(split.train) / 3 + 1

    labels, predictions, _ = model.forward((), batches[0], training=True)
    np.testing.assert_array_equal(labels[:, 0], np.repeat([1, 0], len(positives[0])))
    dense, (source, target) = split.train_graph.to_scipy().toarray(), positives[0].T
    dense[source, target] = dense[target, source] = 0
    expected = model((*model.inputs_of(split.graph.with_edges(*np.nonzero(dense))), drawn[0]))
    np.testing.assert_allclose(predictions[:, 0], expected, atol=1e-5)


def test_other_held_out_edges_change_no_sampled_batch():
    split = zoo.splits.edges(random_graph(), validation=0, test=0.2)
    test = np.unique(np.sort(split.negatives("test")), axis=0)
    graph = split.train_graph.with_edges(*np.vstack([split.train, test]).T)
    losses = []
    for data in split, dataclasses.replace(split, graph=graph, test=test):
        model = new_model()
        batches = model.plan(data, batch_size=16, fanouts=[2])[0].batches()
        losses.append(np.vstack([model.forward((), batch, training=True)[1] for batch in batches]))
    np.testing.assert_array_equal(*losses)


def test_scores_in_batches_are_those_of_the_whole_graph(monkeypatch):
    split = zoo.splits.edges(random_graph("directed", edges=200), validation=0.1)
    model = new_model()
    history = model.fit(split, epochs=1, batch_size=32, fanouts=[3], verbose=0).history
    expected = model.evaluate(split, "validation", return_dict=True)
    assert history["val_loss"] == pytest.approx([expected["loss"]], rel=1e-4)
    monkeypatch.setattr(zoo.graph.ranges, "CHUNK_SIZE", 2**16)
    assert model.evaluate(split, "validation", batch_size=8, return_dict=True) == pytest.approx(
        expected, 1e-3
    )
    for pairs in all_pairs(split.graph), [[3, 29]], []:
        whole = model.predict(split.graph, pairs=pairs)
        batched = model.predict(split.graph, pairs=pairs, batch_size=8)
        np.testing.assert_allclose(batched, whole, atol=1e-5, strict=True)


def test_what_would_leak_or_be_wrong_in_a_batch_is_refused():
    class Mine(DotDecoder):
        pass

    graph = random_graph()
    with pytest.raises(ValueError, match="Degree would run once.*give away"):
        new_model(preprocessing=[zoo.preprocessing.Degree()]).fit(graph, **WIDE)
    with pytest.raises(ValueError, match="Mine may read more"):
        untrained(graph, Mine()).predict(graph, pairs=[[0, 1]], batch_size=8)
