"""What the built-in encoders share."""

from typing import Any

import keras

from tfgnn_zoo.layers.calling import TakesGraphs


class Encoder(TakesGraphs, keras.Model):
    """A model from `[features, adjacency]` that is rebuilt for any node count. `build` sets `width`."""

    width: int

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.autocast = False  # Edge weights must keep their precision.

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(inputs, list | tuple):
            raise ValueError(
                f"An encoder takes one list, encoder([features, adjacency]), not a {type(inputs).__name__}."
            )
        return super().__call__(inputs, *args, **kwargs)

    def get_build_config(self) -> dict[str, Any] | None:
        return {"input_shape": [(None, self.width), (None, None)]} if self.built else None

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "trainable": self.trainable, "dtype": self.dtype_policy.name}
