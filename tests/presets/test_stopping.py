import keras
import pytest

from tfgnn_zoo.presets import Recipe
from tfgnn_zoo.presets.stopping import early_stopping


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("watch_loss", [False, True])
def test_epochs_without_validation_are_passed_over(watch_loss):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    callbacks = early_stopping(Recipe(task={}, encoder={}, watch_loss=watch_loss))
    hooks = keras.callbacks.CallbackList(callbacks, model=model)
    hooks.on_train_begin()
    for epoch, score in enumerate([None, 0.5, None, 0.9, None, 0.7, None]):
        model.layers[0].bias.assign([epoch])
        hooks.on_epoch_end(epoch, {"loss": 1.0} | ({"val_loss": 1.0, "val_accuracy": score} if score else {}))
    hooks.on_train_end()
    assert model.layers[0].bias.numpy() == [3]
