"""Losses that pull every node's prediction towards a target, which no label has to give.

Logits and probabilities are `(nodes, labels, classes)`: one label of many classes, or many labels of two.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self

import tensorflow as tf

from tfgnn_zoo import arguments


@dataclass(frozen=True)
class SoftTargets:
    """How predictions are pulled towards target probabilities. These are the settings of `distillation`.

    Attributes:
        weight: The weight of this loss, beside 1 for the labels'.
        temperature: Targets are raised to the power 1 / temperature and renormalised. Below 1 they sharpen.
        confidence: A target counts only if its likeliest class has this probability before sharpening.
        balance: Targets are first divided by each class's mean over the nodes, to this power. At 1 a class
            that starts ahead cannot draw in ever more nodes. It suits classes of similar size.
        loss: `"cross_entropy"`, or `"squared"` for the squared distance between the probabilities.
        warmup: The weight rises from zero over the optimizer's first so many steps.
    """

    weight: float = 1.0
    temperature: float = 1.0
    confidence: float = 0.0
    balance: float = 0.0
    loss: str = "cross_entropy"
    warmup: int = 0

    def __post_init__(self) -> None:
        for name in ("weight", "temperature", "confidence", "balance", "warmup"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
                raise ValueError(f"{name} must be a finite number that is not negative, not {value!r}.")
        if not self.temperature:
            raise ValueError("temperature must be above zero. At 0.1, targets are nearly one class each.")
        arguments.rate("confidence", self.confidence)
        arguments.one_of("loss", self.loss, ("cross_entropy", "squared"))

    @classmethod
    def of(cls, option: str, value: Any) -> Self:
        """Reads an option of `fit`, which is a weight or a dict of settings."""
        settings = value if isinstance(value, Mapping) else {"weight": value}
        for name in settings:
            arguments.one_of(f"A key of {option}", name, [field.name for field in fields(cls)])
        try:
            return cls(**settings)
        except ValueError as error:
            raise ValueError(f"In {option}, {error}") from None

    def cost(self, views: Sequence[tf.Tensor], targets: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
        """Returns the weighted mean loss of each view's logits. No gradient reaches the targets."""
        targets = tf.stop_gradient(targets)
        if self.balance:
            targets = tf.math.divide_no_nan(targets, tf.reduce_mean(targets, 0) ** self.balance)
            targets /= tf.reduce_sum(targets, -1, keepdims=True)
        counts = tf.cast(tf.reduce_max(targets, -1) >= self.confidence, targets.dtype)
        targets = tf.nn.softmax(tf.math.log(targets) / self.temperature)
        if self.loss == "squared":
            errors = [tf.square(tf.nn.softmax(logits) - targets) for logits in views]
        else:
            errors = [-targets * tf.nn.log_softmax(logits) for logits in views]
        share = tf.minimum(tf.cast(step, targets.dtype) / self.warmup, 1.0) if self.warmup else 1.0
        return share * self.weight / len(views) * tf.reduce_mean(counts * tf.reduce_sum(tf.add_n(errors), -1))


@dataclass(frozen=True)
class Consistency(SoftTargets):
    """The settings of `consistency` (Feng et al., 2020, arXiv:2005.11079, eq. 2 and 3).

    Attributes:
        views: How many times a step runs the model, each with its own dropout. The target is their mean.
            With one view, it is the model's prediction without dropout.
    """

    temperature: float = 0.5
    loss: str = "squared"
    views: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        arguments.positive("views", self.views)
