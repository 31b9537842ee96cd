import os

import pytest

from tfgnn_zoo.interop.importing import import_tfgnn


@pytest.fixture(scope="session")
def tfgnn():
    """TF-GNN. Where it cannot be imported, the test skips, or fails in CI."""
    try:
        return import_tfgnn()
    except ImportError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
