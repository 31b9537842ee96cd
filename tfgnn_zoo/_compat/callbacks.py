"""The state of Keras's callbacks, which they do not expose for checkpointing."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from keras import callbacks as keras_callbacks

STATE_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    keras_callbacks.EarlyStopping: ("wait", "stopped_epoch", "best", "best_weights", "best_epoch"),
    keras_callbacks.ReduceLROnPlateau: ("wait", "best", "cooldown_counter"),
    keras_callbacks.ModelCheckpoint: ("best", "_batches_seen_since_last_saving", "_last_batch_seen"),
    keras_callbacks.SwapEMAWeights: ("_ema_weights_in_model",),
    keras_callbacks.TensorBoard: ("_global_train_batch",),
}


def defer_ema_finalization(callbacks: Sequence[Any]) -> Callable[[], None]:
    """Stops each `SwapEMAWeights` from finalizing in the last epoch, and returns a function that does it.

    Finalizing overwrites the non-averaged weights, which a run resumed with more `epochs` needs.
    """
    on_epoch_end = keras_callbacks.SwapEMAWeights.on_epoch_end
    swaps = [callback for callback in callbacks if type(callback).on_epoch_end is on_epoch_end]
    for callback in swaps:
        callback.set_params(callback.params | {"epochs": math.inf})

    def finalize_ema() -> None:
        for callback in swaps:
            if callback._ema_weights_in_model:
                callback._finalize_ema_values()

    return finalize_ema
