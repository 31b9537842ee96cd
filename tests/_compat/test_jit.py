import keras

from tfgnn_zoo._compat.jit import is_validating_jit_compile, suspend_jit_compile


def test_only_the_jit_compile_setter_counts_as_validation():
    class Probe(keras.Layer):
        supports_jit = property(lambda self: is_validating_jit_compile(), lambda self, value: None)

    model = keras.Sequential([Probe()])
    model.jit_compile = True
    assert model.jit_compile and not model.layers[0].supports_jit


def test_suspending_jit_compile_restores_it():
    model = keras.Sequential([keras.layers.Dense(1)])
    model.jit_compile = True
    with suspend_jit_compile(model):
        assert not model.jit_compile
    assert model.jit_compile
