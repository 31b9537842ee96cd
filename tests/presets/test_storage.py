import json
import shutil

import h5py
import numpy as np
import pytest

import tfgnn_zoo as zoo
from tests.small_graphs import communities
from tfgnn_zoo.files import checksum
from tfgnn_zoo.presets import sizes

GRAPH = communities()


@pytest.fixture(scope="module")
def model():
    model = zoo.NodeClassifier(zoo.encoders.GCN([8], activate_output=True, norm="batch"), 3)
    model.fit(GRAPH, epochs=2, verbose=0)
    return model


@pytest.fixture
def folder(model, tmp_path):
    model.save_to_preset(tmp_path / "mine")
    return tmp_path / "mine"


def edit_config(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


def test_a_preset_loads_whole(model, folder):
    loaded = zoo.NodeClassifier.from_preset(folder)
    np.testing.assert_array_equal(loaded.predict(GRAPH), model.predict(GRAPH))
    assert loaded.class_names == ("red", "green", "blue")


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(ValueError, match="Unknown preset 'gcn_kora'.*Did you mean gcn_cora"):
        zoo.NodeClassifier.from_preset("gcn_kora")


@pytest.mark.parametrize("damage", [lambda data: data[:-100], lambda data: data[:-1] + bytes([data[-1] ^ 1])])
def test_damaged_weights_are_named(folder, damage):
    weights = folder / "model.weights.h5"
    weights.write_bytes(damage(weights.read_bytes()))
    with pytest.raises(ValueError, match="model.weights.h5 is damaged"):
        zoo.NodeClassifier.from_preset(folder)


@pytest.mark.parametrize("text", ["{", "[]", "{}", "[" * 100_000], ids=len)
def test_a_damaged_config_is_named(folder, text):
    (folder / "config.json").write_text(text)
    with pytest.raises(ValueError, match="config.json is"):
        zoo.NodeClassifier.from_preset(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "config.json").write_text('{"format_version": 3, "other": "keys"}')
    with pytest.raises(ValueError, match="version 3.*Upgrade"):
        zoo.NodeClassifier.from_preset(folder)


def test_a_preset_is_written_in_format_2(folder):
    assert json.loads((folder / "config.json").read_text())["format_version"] == 2


def test_the_value_limit_counts_a_long_string_once(folder, monkeypatch):
    monkeypatch.setattr(sizes, "MAX_CONFIG_VALUES", 10_000)
    edit_config(folder, lambda config: config.update(record="A" * 10**6))
    zoo.NodeClassifier.from_preset(folder)
    edit_config(folder, lambda config: config.update(record=[[]] * 10_000))
    with pytest.raises(ValueError, match="JSON values, but the limit is 10,000"):
        zoo.NodeClassifier.from_preset(folder)


@pytest.mark.parametrize(
    "entry",
    [
        {"module": "pathlib", "class_name": "Path", "config": {}},
        {"module": "builtins", "class_name": "function", "config": "print", "registered_name": "function"},
        {"module": "keras.utils", "class_name": "function", "config": "get_file"},
        {"module": "keras.layers", "class_name": "Lambda", "config": {}},
        {"module": "keras.layers", "class_name": "TFSMLayer", "config": {"filepath": "."}},
        {"module": "keras.layers", "class_name": "StringLookup", "config": {"vocabulary": "../words.txt"}},
    ],
)
def test_a_config_that_names_code_or_a_file_is_refused(folder, entry):
    edit_config(folder, lambda config: config["model"]["config"].update(head=entry))
    with pytest.raises(ValueError, match="preset may not"):
        zoo.NodeClassifier.from_preset(folder)


def test_only_a_preset_is_overwritten_and_only_when_asked(model, folder):
    with pytest.raises(FileExistsError, match="already holds a preset"):
        model.save_to_preset(folder)
    model.save_to_preset(folder, overwrite=True)
    assert [path.name for path in folder.parent.iterdir()] == ["mine"]
    (folder / "notes.txt").write_text("keep")
    with pytest.raises(FileExistsError, match="notes.txt"):
        model.save_to_preset(folder, overwrite=True)


def test_a_class_cannot_hide_behind_a_registered_name(folder):
    # Without a module, Keras would go by the class name alone.
    layer = {
        "class_name": "TFSMLayer",
        "registered_name": "tfgnn_zoo>GCN",
        "config": {"filepath": "../other"},
    }
    head = {"module": "keras", "class_name": "Sequential", "config": {"name": "head", "layers": [layer]}}
    edit_config(folder, lambda config: config["model"]["config"].update(head=head))
    with pytest.raises(ValueError, match="TFSMLayer, which a preset may not"):
        zoo.NodeClassifier.from_preset(folder)


def test_weights_cannot_come_from_outside_the_folder(folder):
    weights, outside = folder / "model.weights.h5", folder.parent / "outside.h5"
    shutil.copy(weights, outside)
    with h5py.File(weights, "a") as file:
        del file["encoder"]
        file["encoder"] = h5py.ExternalLink(str(outside), "encoder")
    edit_config(folder, lambda config: config.update(weights_sha256=checksum(weights)))
    with pytest.raises(ValueError, match="model.weights.h5 does not hold.*ExternalLink"):
        zoo.NodeClassifier.from_preset(folder)


@pytest.mark.parametrize(
    "change",
    [
        {"preprocessing": [3]},
        {"encoder": None},
        {"temperature": "warm"},
        {"name": []},
        {"seen": {"train": 1}},
    ],
    ids=str,
)
def test_a_wrong_value_names_the_config_briefly_and_spoils_no_later_load(model, folder, change):
    original = (folder / "config.json").read_text()
    edit_config(folder, lambda config: config["model"]["config"].update(change))
    with pytest.raises(ValueError, match="No model can be built from .*config.json") as error:
        zoo.NodeClassifier.from_preset(folder)
    assert "registered_name" not in str(error.value)
    (folder / "config.json").write_text(original)
    assert zoo.NodeClassifier.from_preset(folder).count_params() == model.count_params()


def test_weights_that_are_no_hdf5_are_named_despite_a_right_checksum(folder):
    weights = folder / "model.weights.h5"
    weights.write_bytes(weights.read_bytes()[:2000])
    edit_config(folder, lambda config: config.update(weights_sha256=checksum(weights)))
    with pytest.raises(ValueError, match="model.weights.h5 does not hold"):
        zoo.NodeClassifier.from_preset(folder)


def test_an_encoder_that_was_compiled_by_itself_is_saved(tmp_path):
    model = zoo.NodeClassifier(zoo.encoders.GCN([4]), 3)
    model.adapt(GRAPH)
    model.encoder.compile("adam", "mse")
    model.save_to_preset(tmp_path / "mine")
    np.testing.assert_array_equal(
        zoo.NodeClassifier.from_preset(tmp_path / "mine").get_weights()[0], model.get_weights()[0]
    )
