import os
from pathlib import Path

import pytest

from tfgnn_zoo.presets import catalog


def test_a_destination_that_cannot_be_renamed_into_is_refused_beforehand(tmp_path, monkeypatch):
    catalog.check_writable(tmp_path / "new" / "model", overwrite=False)
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="file is not a writable folder"):
        catalog.check_writable(tmp_path / "file" / "model", overwrite=False)
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(OSError, match="not a writable folder"):
        catalog.check_writable(tmp_path / "model", overwrite=False)
    monkeypatch.setattr(Path, "is_mount", lambda _: True)
    with pytest.raises(OSError, match="mount point"):
        catalog.check_writable(tmp_path / "model", overwrite=False)
