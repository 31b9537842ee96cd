import pytest
import tensorflow as tf

from tests.interop.graphs import assert_same
from tests.saving import files_up_to
from tests.small_graphs import communities
from tfgnn_zoo import GraphCollection
from tfgnn_zoo.interop import read_records, records, write_records, write_sampler_input

pytestmark = pytest.mark.usefixtures("tfgnn")


def test_graphs_come_back_in_order_and_tfgnn_reads_them(tfgnn, tmp_path):
    graphs = [communities(12), communities(30, seed=1).with_split().with_edges([], [])]
    write_records(iter(graphs), tmp_path)
    for graph, expected in zip(read_records(tmp_path), graphs, strict=True):
        assert_same(graph, expected)

    schema = tfgnn.read_schema(str(tmp_path / "graph_schema.pbtxt"))
    tfgnn.validate_schema(schema)
    record = next(iter(tf.data.TFRecordDataset(tmp_path / "graphs.tfrecord")))
    tensor = tfgnn.parse_single_example(tfgnn.create_graph_spec_from_schema_pb(schema), record)
    assert tensor.node_sets["nodes"]["label"].numpy().tolist() == graphs[0].labels.tolist()


@pytest.mark.parametrize("write", [write_records, lambda *where: write_sampler_input(*where, fanouts=[2])])
@pytest.mark.parametrize("nodes", [12, 300])
def test_a_full_disk_is_an_os_error_and_leaves_nothing(write, nodes, tmp_path):
    graph = communities(nodes)
    with pytest.raises(OSError, match="records"), files_up_to(200):
        write(graph, tmp_path / "records")
    assert not any(tmp_path.iterdir())


def test_a_refused_write_leaves_nothing(tmp_path, monkeypatch):
    graph = communities(12)
    for graphs, message in [
        ([], "no graphs"),
        ([graph, graph.with_labels(None)], "Graph 1 differs"),
        (GraphCollection.from_graphs([graph], labels=[1]), "collection's labels"),
    ]:
        with pytest.raises(ValueError, match=message):
            write_records(graphs, tmp_path / "out")
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 100)
    with pytest.raises(ValueError, match="Use write_sampler_input"):
        write_records(graph, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_bad_files_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="No file matches"):
        read_records(tmp_path / "no" / "where")
    write_records(communities(12), tmp_path)
    with pytest.raises(FileExistsError):
        write_records(communities(12), tmp_path)

    path, schema, other = (tmp_path / name for name in ("graphs.tfrecord", "graph_schema.pbtxt", "other"))
    with pytest.raises(FileNotFoundError, match="other does not exist"):
        read_records(path, other)
    with pytest.raises(ValueError, match="not a GraphSchema"):
        read_records(path, path)
    other.write_text(schema.read_text().replace("size: 6", "size: 3"))
    with pytest.raises(ValueError, match="does not fit the schema"):
        list(read_records(path, other))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(OSError, match="is damaged"):
        list(read_records(path))
    path.rename(f"{path}-00001-of-00002")
    for files in (tmp_path, f"{path}@2"):
        with pytest.raises(FileNotFoundError, match="Only 1 files"):
            read_records(files)
