import pytest

from tfgnn_zoo.tables import read_tables


@pytest.fixture
def read(tmp_path):
    """Writes an edge table and a node table, and reads them."""

    def read(edges, nodes=None, *arguments, **options):
        for name, text in (("edges.csv", edges), ("nodes.csv", nodes or "")):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_tables(tmp_path / "edges.csv", nodes and tmp_path / "nodes.csv", *arguments, **options)

    return read
