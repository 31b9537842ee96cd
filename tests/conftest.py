import functools
import os
import random

import numpy as np
import pytest

from tfgnn_zoo import datasets


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Seeds what Keras and `fit` draw their seeds from, so that no test depends on those before it."""
    random.seed(0)
    np.random.seed(0)


@pytest.fixture(scope="session")
def dataset():
    """Loads a dataset by name, never from the network. A missing one skips the test, or fails it in CI."""

    @functools.cache
    def load(name, **options):
        try:
            return datasets.load(name, download=False, **options)
        except FileNotFoundError:
            if os.environ.get("CI"):
                raise
        pytest.skip(f"{name} is not here: set TFGNN_ZOO_DATA, or call zoo.datasets.load({name!r}) once")

    return load
