import itertools

import keras
import numpy as np
import pytest
from scipy import optimize, special

import tfgnn_zoo as zoo
from tests.small_graphs import communities

GRAPH = communities()
FEATURES, TRAIN = np.asarray(GRAPH.features, np.float64), GRAPH.split["train"]
KERNEL, TEACHERS = np.random.default_rng(1).normal(size=(2, 6, 3))


class Alternating(zoo.preprocessing.GraphTransform):
    """Dropout that an oracle can follow: one view halves the features, and the next doubles them."""

    augments = True

    def __init__(self):
        super().__init__()
        self.scales = itertools.cycle([0.5, 2.0])

    def transform(self, features, block, graph_index):
        return features * next(self.scales), block


def linear(kernel, graph=GRAPH, **options):
    model = zoo.NodeClassifier(zoo.encoders.APPNP([3], hops=0, use_bias=False), 3, head=None, **options)
    model.compile(keras.optimizers.SGD(1.0))
    model.adapt(graph)
    model.adapt_labels(graph, TRAIN)
    model.encoder.set_weights([kernel])
    return model


def probabilities(kernel, scale=1.0):
    return special.softmax(scale * FEATURES @ kernel, axis=1)


def sharpened(targets, temperature):
    powers = targets ** (1 / temperature)
    return powers / powers.sum(1, keepdims=True)


def labels_loss(predicted):
    return -np.log(predicted[TRAIN, GRAPH.labels[TRAIN]]).mean()


def assert_step(model, loss, graph=GRAPH, **options):
    """One step of gradient descent on `loss`, a function of the kernel, by finite differences."""
    model.encoder.set_weights([KERNEL])
    history = model.fit(graph, epochs=1, verbose=0, **options).history
    assert history["loss"] == pytest.approx([loss(KERNEL)], rel=1e-4)
    gradient = optimize.approx_fprime(KERNEL.ravel(), lambda flat: loss(flat.reshape(6, 3)))
    np.testing.assert_allclose(model.encoder.get_weights()[0], KERNEL - gradient.reshape(6, 3), atol=1e-4)


def test_two_views_are_pulled_to_their_sharpened_mean_which_gets_no_gradient():
    targets = sharpened((probabilities(KERNEL, 0.5) + probabilities(KERNEL, 2)) / 2, 0.5)

    def loss(kernel):
        views = [probabilities(kernel, scale) for scale in (0.5, 2)]
        return np.mean([labels_loss(p) + 3 * ((p - targets) ** 2).sum(1).mean() for p in views])

    assert_step(linear(KERNEL, preprocessing=[Alternating()]), loss, consistency=3)


def test_one_view_is_pulled_to_confident_predictions_without_dropout_after_a_warmup():
    clean = sharpened(probabilities(KERNEL) / probabilities(KERNEL).mean(0) ** 0.8, 1)
    sure = clean.max(1) >= 0.5
    assert 0.2 < sure.mean() < 0.8

    def loss(kernel):
        view = probabilities(kernel, 0.5)
        return labels_loss(view) - 2 / 8 * (sure * (sharpened(clean, 0.2) * np.log(view)).sum(1)).mean()

    model = linear(KERNEL, preprocessing=[Alternating()])
    model.optimizer.iterations.assign(2)
    settings = {"views": 1, "temperature": 0.2, "confidence": 0.5, "loss": "cross_entropy", "warmup": 8}
    assert_step(model, loss, consistency=settings | {"balance": 0.8})


def test_a_student_learns_its_teachers_uncalibrated_answers_and_a_later_fit_forgets_them():
    teacher, model = linear(TEACHERS, temperature=5.0), linear(KERNEL)

    def loss(weight):
        return lambda kernel: (
            labels_loss(probabilities(kernel))
            - weight * (probabilities(TEACHERS) * np.log(probabilities(kernel))).sum(1).mean()
        )

    assert_step(model, loss(1), teacher=teacher)
    assert_step(model, loss(4), teacher=teacher, distillation=4)
    assert_step(model, loss(0))


def test_each_of_several_labels_is_taught_by_itself():
    labels = (FEATURES[:, :3] > 0.5).astype(np.float32)
    graph = GRAPH.with_labels(labels)

    def entropy(targets, logits):
        return np.mean(np.logaddexp(0, logits) - targets * logits)

    def loss(kernel):
        taught = special.expit(FEATURES @ TEACHERS / 0.5)
        return entropy(labels[TRAIN], FEATURES[TRAIN] @ kernel) + entropy(taught, FEATURES @ kernel)

    teacher, model = (linear(kernel, graph, multi_label=True) for kernel in (TEACHERS, KERNEL))
    assert_step(model, loss, graph, teacher=teacher, distillation={"temperature": 0.5})


def test_validation_and_test_labels_change_nothing_in_training():
    def trained(changed):
        labels = np.array(GRAPH.labels)
        labels[changed] = (labels[changed] + 1) % 3
        graph = GRAPH.with_labels(labels, GRAPH.class_names)
        keras.utils.set_random_seed(0)
        teacher = linear(TEACHERS)
        teacher.calibrate(graph)
        layers = [zoo.preprocessing.VirtualNode(), zoo.preprocessing.NodeDropout(0.3)]
        model = zoo.NodeClassifier(zoo.encoders.GCN([4]), 3, preprocessing=layers, known_labels=True)
        options = {"consistency": 1, "teacher": teacher, "class_weight": "balanced"}
        model.fit(graph, epochs=3, verbose=0, validation_freq=9, callbacks=[zoo.WeightAveraging()], **options)
        return np.concatenate([weight.ravel() for weight in model.get_weights()])

    original = trained([])
    np.testing.assert_array_equal(trained(np.setdiff1d(np.arange(90), TRAIN)), original)
    assert not np.allclose(trained(TRAIN[:5]), original)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"consistency": -1}, "In consistency, weight must be"),
        ({"consistency": "yes"}, "In consistency, weight must be"),
        ({"consistency": {"views": 0}}, "views must be"),
        ({"consistency": {"temperature": 0}}, "temperature must be above zero"),
        ({"consistency": {"confidence": 1}}, "confidence must be"),
        ({"consistency": {"loss": "l2"}}, "loss must be one of"),
        ({"consistency": {"view": 2}}, "A key of consistency must be one of"),
        ({"consistency": 1, "batch_size": 8, "fanouts": [2]}, "whole graph at once"),
        ({"distillation": 1}, "needs a teacher"),
        ({"teacher": "gcn_cora"}, "trained NodeClassifier, not a str"),
        ({"teacher": lambda: linear(KERNEL, class_names=["blue", "green", "red"])}, "teacher's classes"),
    ],
)
def test_bad_options_are_refused(options, message):
    options = {name: value() if callable(value) else value for name, value in options.items()}
    with pytest.raises(ValueError, match=message):
        linear(KERNEL).fit(GRAPH, epochs=1, verbose=0, **options)
