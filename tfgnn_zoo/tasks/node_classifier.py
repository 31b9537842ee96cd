"""The task that gives each node a class."""

import keras

from tfgnn_zoo.tasks.semi_supervised import SemiSupervised


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class NodeClassifier(SemiSupervised):
    """Classifies nodes: `NodeClassifier(encoder, num_classes)`.

    `predict(graph)` returns probabilities, a row per node in the graph's order. Only training labels enter
    the loss. `Classification`, `KnownLabelsTask` and their bases describe the arguments, and `SemiSupervised`
    how `fit` learns from the other nodes.
    """

    @property
    def has_one_class(self) -> bool:
        return not self.multi_label
