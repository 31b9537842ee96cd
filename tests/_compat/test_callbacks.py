import keras
import pytest

from tfgnn_zoo._compat.callbacks import STATE_ATTRIBUTES


@pytest.mark.parametrize("callback_type", STATE_ATTRIBUTES)
def test_keras_still_has_each_checkpointed_attribute(callback_type, tmp_path):
    takes_path = callback_type in (keras.callbacks.ModelCheckpoint, keras.callbacks.TensorBoard)
    callback = callback_type(tmp_path / "model.keras") if takes_path else callback_type()
    if isinstance(callback, keras.callbacks.EarlyStopping):
        callback.on_train_begin()
    assert set(STATE_ATTRIBUTES[callback_type]) <= set(vars(callback))
