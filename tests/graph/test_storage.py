import json
import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp

from tfgnn_zoo import Graph, read_tables
from tfgnn_zoo.files import checksum
from tfgnn_zoo.graph import ranges, storage
from tfgnn_zoo.graph.node_data import is_mapped

DENSE = np.arange(12, dtype=np.float32).reshape(4, 3) % 5
FRAME = pd.DataFrame(
    {
        "number": [1.5, np.nan, 3, 4],
        "whole": pd.array([1, None, 3, 4], "Int64"),
        "flag": pd.array([True, None, False, True], "boolean"),
        "category": pd.Categorical(["b", None, "a", "b"], categories=["b", "a", "unused"]),
        "text": pd.array(["é x", None, "", "z"], pd.ArrowDtype(pa.large_string())),
        "short text": pd.array(["a", None, "", "z"], pd.ArrowDtype(pa.string())),
        "plain": ["a", None, "c", "d"],
        "objects": pd.Series(["a", "b", "c", "d"], dtype=object),
        "codes": pd.Series([1, None, 3, 4], dtype=object),
        "mixed": pd.Series([1, "1", 2.5, np.nan], dtype=object),
        "day": pd.date_range("2020-01-01", periods=4),
    }
)
NODES = {
    "bare": {},
    "dense": {"features": DENSE, "labels": [0, 1, -1, 1], "class_names": ["no", "sí"]},
    "sparse": {"features": sp.csr_array(DENSE), "labels": [0.5, np.nan, 2, 3], "directed": True},
    "all zero": {"features": sp.csr_array((4, 3)), "ids": [40, 30, 20, 2**62]},
    "table": {"features": FRAME, "labels": ["x", None, "y", "x"], "ids": ["007", "7", "", "a\0\n"]},
    "repeated columns": {"features": pd.DataFrame(DENSE, columns=["a", "a", "b"])},
    "several targets": {"labels": DENSE, "class_names": "abc", "ids": [1, "b", (2, (3, "c")), 2.5]},
    "bipartite": {"node_types": [0, 1, 0, 1], "weight": [0.5, 2]},
}


def small(**nodes):
    return Graph.from_edges([0, 1], [1, 2], num_nodes=4, **nodes).with_split(train=[2, 0], test=[])


def assert_same(loaded, graph):
    assert (loaded.directed, loaded.class_names) == (graph.directed, graph.class_names)
    assert list(loaded.split) == list(graph.split)
    assert [(type(name), name) for name in loaded.ids] == [(type(name), name) for name in graph.ids]
    names = ("adjacency", "features", "labels", "node_types")
    pairs = [(getattr(loaded, name), getattr(graph, name)) for name in names]
    for got, wanted in pairs + [(loaded.split[part], graph.split[part]) for part in graph.split]:
        assert type(got) is type(wanted)
        if isinstance(wanted, pd.DataFrame):
            pd.testing.assert_frame_equal(got, wanted)
        elif sp.issparse(wanted):
            np.testing.assert_array_equal(got.toarray(), wanted.toarray(), strict=True)
            assert not got.data.flags.writeable
        elif wanted is not None:
            np.testing.assert_array_equal(got, wanted, strict=True)
            assert not got.flags.writeable


@pytest.mark.parametrize("kind", NODES)
def test_round_trip(kind, tmp_path):
    graph = small(**NODES[kind])
    graph.save(tmp_path / "graph")
    assert_same(Graph.load(tmp_path / "graph"), graph)


def test_round_trip_of_networkx_grids_edgeless_graphs_and_tables(tmp_path):
    edges = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})
    tables = read_tables(edges=edges, nodes=pd.DataFrame({"id": list("abc"), "size": [1, 2, None]}))
    graphs = Graph.from_networkx(nx.grid_2d_graph(2, 2)), Graph.from_edges([], [], num_nodes=1), tables
    for graph in graphs:
        graph.save(tmp_path / "graph", overwrite=True)
        loaded = Graph.load(tmp_path / "graph")
        assert_same(loaded, graph)
    assert dict(loaded.table_options) == json.loads(json.dumps(dict(tables.table_options))) != {}


def peak_bytes(action):
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_mapped_features_are_never_copied_and_the_adjacency_is_held_once(tmp_path, monkeypatch):
    monkeypatch.setattr(ranges, "CHUNK_SIZE", 2**12)
    rng = np.random.default_rng(0)
    np.save(tmp_path / "x.npy", rng.random((2000, 2000), np.float32))
    source, target = rng.integers(1000, size=(2, 400_000))
    bare = Graph.from_edges(source, target + 1000, node_types=np.arange(2000) // 1000)
    graph, peak = peak_bytes(lambda: bare.with_features(np.load(tmp_path / "x.npy", mmap_mode="r")))
    assert peak < 100_000
    assert peak_bytes(lambda: graph.save(tmp_path / "graph"))[1] < 1_000_000
    loaded, peak = peak_bytes(lambda: Graph.load(tmp_path / "graph"))
    assert peak < 1.1 * 8 * graph.adjacency.nnz
    assert is_mapped(loaded.with_features(loaded.features).features)
    assert_same(loaded, graph)


def test_a_writable_map_is_copied_so_the_graph_cannot_change(tmp_path):
    np.save(tmp_path / "x.npy", DENSE)
    writable = np.load(tmp_path / "x.npy", mmap_mode="r+")
    graph = small(features=writable)
    writable[:] = 9
    np.testing.assert_array_equal(graph.features, DENSE)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_bad_value_is_located_in_a_later_chunk(form, monkeypatch):
    monkeypatch.setattr(ranges, "CHUNK_SIZE", 4)
    features = DENSE.copy()
    features[3, 0] = np.inf
    with pytest.raises(ValueError, match=r"features\[3, 0\] is infinite"):
        small(features=form(features))


@pytest.mark.parametrize("kind", ["dense", "sparse", "table"])
def test_any_damage_to_any_file_is_named(kind, tmp_path):
    small(**NODES[kind]).save(tmp_path)
    rng = np.random.default_rng(0)
    for path in list(tmp_path.iterdir()):
        whole = path.read_bytes()
        flips = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in rng.choice(len(whole), 8)]
        for damaged in (b"", whole[: len(whole) // 2], whole + b"x", *flips):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=path.name):
                Graph.load(tmp_path)
        path.unlink()
        with pytest.raises(FileNotFoundError, match=path.name):
            Graph.load(tmp_path)
        path.write_bytes(whole)


def test_unverified_features_still_need_the_right_size(tmp_path):
    small(features=DENSE).save(tmp_path)
    np.save(tmp_path / "features.npy", DENSE + 1)
    np.testing.assert_array_equal(Graph.load(tmp_path, verify_features=False).features, DENSE + 1)
    np.save(tmp_path / "features.npy", DENSE[:3])
    with pytest.raises(ValueError, match="features.npy has 164 bytes instead of 176"):
        Graph.load(tmp_path, verify_features=False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "version 2.*Upgrade"),
        ('"directed": true', '"directed": false', "was edited"),
    ],
)
def test_a_newer_or_edited_header_is_refused(old, new, message, tmp_path):
    small(directed=True).save(tmp_path)
    (tmp_path / "graph.json").write_text((tmp_path / "graph.json").read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        Graph.load(tmp_path)


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("ids.npy", np.array([{}, {}, {}, {}]), "ids.npy is not a whole array of plain values"),
        ("adjacency.indices.npy", np.array([1, 0, 9, 1], np.int32), "indices must be < 4"),
        ("adjacency.indices.npy", np.array([1, 2, 0, 1], np.int32), "out of order"),
        ("features.npy", DENSE[:3], "shape"),
        ("features.npy", DENSE.astype(np.float64), "float64"),
        ("ids.npy", np.arange(4, dtype=np.float16), "is damaged: float16"),
        ("ids.npy", b"\x93NUMPY\x01\x00\x02\x00{(", "is damaged"),
        ("ids.arrow", b"ARROW1" * 9, "is damaged"),
        ("other.npy", DENSE, "not part of a graph"),
    ],
)
def test_wrong_contents_are_refused_despite_right_checksums(name, values, message, tmp_path):
    small(features=DENSE).save(tmp_path)
    if isinstance(values, bytes):
        (tmp_path / name).write_bytes(values)
    else:
        np.save(tmp_path / name, values)
    header = storage._read_header(tmp_path)
    header["files"][name] = {"bytes": (tmp_path / name).stat().st_size, "sha256": checksum(tmp_path / name)}
    (tmp_path / "graph.json").write_text(json.dumps(header | {"sha256": storage._digest(header)}))
    with pytest.raises(ValueError, match=message):
        Graph.load(tmp_path)


def test_saving_destroys_nothing(tmp_path):
    folder = tmp_path / "graph"
    small(features=DENSE).save(folder)
    loaded = Graph.load(folder)
    with pytest.raises(FileExistsError, match="already holds a graph"):
        small().save(folder)
    with pytest.raises(ValueError, match="cannot be saved"):
        small(features=pd.DataFrame({"z": [1j] * 4})).save(folder, overwrite=True)
    assert_same(Graph.load(folder), loaded)

    loaded.with_labels([0, 1, 0, 1]).save(folder, overwrite=True)  # Over the files that it maps.
    np.testing.assert_array_equal(loaded.features, DENSE)
    np.testing.assert_array_equal(Graph.load(folder).features, DENSE)
    assert list(tmp_path.iterdir()) == [folder]

    (folder / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="notes.txt"):
        small().save(folder, overwrite=True)
    with pytest.raises(FileExistsError, match="is a file"):
        small().save(folder / "notes.txt", overwrite=True)
