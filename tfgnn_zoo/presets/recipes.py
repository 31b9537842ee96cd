"""How a preset is trained, as plain data."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

_AS_WRITTEN: dict[type, Any] = {int: Integral, float: Real, list: (list, tuple)}
_SHARED_WITH_TEACHER = ("dataset", "tables", "node_split", "seed")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The contents of a preset's `recipe.json`.

    Attributes:
        task: A class of `tfgnn_zoo.tasks`, under `"class"`, and its arguments. The data gives `num_classes`.
        encoder: The same for `tfgnn_zoo.encoders`. `"l2"` is short for an L2 `kernel_regularizer`.
        preprocessing: The same for each layer of `tfgnn_zoo.preprocessing`.
        dataset: The dataset that it is trained on, unless that is the user's tables.
        tables: The arguments with which `read_tables` reads tables for this model.
        edge_split: For link prediction, the arguments of `splits.edges`.
        node_split: To draw the parts of a node split that the data lacks, the `seed` to do it with.
        learning_rate: Adam's.
        epochs: The most epochs.
        monitor: The validation score whose best epoch is kept. Without one, the last epoch is. With one class
            per row it may be `"brier"`, the Brier score.
        patience: Training stops after this many validated epochs without a better `monitor`.
        watch_loss: Whether the validation loss breaks ties, and a lower one also renews the patience.
        weight_averaging: The momentum of a `WeightAveraging`, if any.
        fit: Further arguments of `fit`, such as `consistency`.
        teacher: The fields of a recipe that is trained first, on this one's data and with its seed, and
            given to `fit` as the `teacher`.
        seed: The seed of the weights in the folder.
    """

    task: dict[str, Any]
    encoder: dict[str, Any]
    preprocessing: list[dict[str, Any]] = field(default_factory=list)
    dataset: str | None = None
    tables: dict[str, Any] = field(default_factory=dict)
    edge_split: dict[str, Any] | None = None
    node_split: dict[str, Any] | None = None
    learning_rate: float = 0.01
    epochs: int = 200
    monitor: str | None = "accuracy"
    patience: int = 50
    watch_loss: bool = False
    weight_averaging: float | None = None
    fit: dict[str, Any] = field(default_factory=dict)
    teacher: dict[str, Any] | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for item in fields(self):
            value, options = getattr(self, item.name), _options(item.type)
            if not isinstance(value, tuple(_AS_WRITTEN.get(kind, kind) for kind in options)):
                wanted = " or ".join("None" if kind is NoneType else kind.__name__ for kind in options)
                raise ValueError(f"A recipe's {item.name} must be of type {wanted}, not {value!r:.60}.")

    @property
    def is_sampled(self) -> bool:
        """Whether an epoch has a step for each batch of rows, and not one in all."""
        return any(name in self.fit for name in ("batch_size", "fanouts", "subgraphs"))

    def teacher_recipe(self) -> "Recipe | None":
        if self.teacher is None:
            return None
        shared = {name: getattr(self, name) for name in _SHARED_WITH_TEACHER}
        own = {item.name for item in fields(self)} - set(shared)
        if not {"task", "encoder"} <= set(self.teacher) <= own:
            raise ValueError(
                f"A recipe's teacher needs a task and an encoder, and takes only {', '.join(sorted(own))}. "
                f"It is {self.teacher!r}."
            )
        if self.teacher.get("monitor") == "auc":  # Its threshold would be fitted to validation labels.
            raise ValueError("A recipe's teacher cannot monitor auc. Use accuracy or loss.")
        return Recipe(**self.teacher, **shared)


def _options(annotation: Any) -> list[type]:
    """Returns the plain classes that an annotation allows."""
    kinds = get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
    return [get_origin(kind) or kind for kind in kinds]


def merit(metric: str, value: float) -> float:
    """Returns a score signed so that more is better."""
    return -value if metric in ("loss", "mae", "rmse", "brier") else value
