"""Code that depends on private Keras or TensorFlow names. `tests/_compat` checks each of them."""
