import pytest

from tests.cli.test_commands import run, run_process
from tfgnn_zoo import presets


def listed(*options):
    _, *lines = run("list", *options).splitlines()
    return {line.split()[0]: line.split()[1:] for line in lines}


def test_every_preset_has_one_line_with_its_scores():
    rows, scores = listed(), presets.scores("gcn_link_cora")
    assert sorted(rows) == presets.names()
    task, dataset, metric, shipped, mean, _, spread = rows["gcn_link_cora"]
    assert (task, dataset, metric) == ("link", "cora", "auc")
    expected = [100 * scores[part]["auc"] for part in ("test", "test_mean", "test_std")]
    assert list(map(float, (shipped, mean, spread))) == pytest.approx(expected, abs=0.05)


def test_the_filters_work_alone_and_together():
    links = {name for name in presets.names() if "_link_" in name}
    cora = {name for name in presets.names() if name.endswith("_cora")}
    assert set(listed("--task", "link")) == links
    assert set(listed("--dataset", "cora")) == cora
    assert set(listed("--task", "link", "--dataset", "cora")) == links & cora


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--task", "links"], "'node', 'link', 'embed', 'graph', not 'links'"),
        (["--dataset", "Cora"], "'cora', 'debian'.*not 'Cora'"),
        (["--task", "graph", "--dataset", "cora"], "No graph preset was trained on cora"),
    ],
)
def test_a_filter_that_matches_nothing_says_why(options, message):
    with pytest.raises(ValueError, match=message):
        run("list", *options)


def test_it_imports_nothing_heavy_and_keeps_names_whole_in_a_narrow_terminal():
    result = run_process("list", PYTHONPROFILEIMPORTTIME="1", COLUMNS="50")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported and not imported & {"tensorflow", "keras", "pandas", "scipy", "numpy"}
    assert set(presets.names()) <= set(result.stdout.split())


def test_a_folder_named_like_a_preset_does_not_change_the_list(tmp_path, monkeypatch):
    expected = listed()
    (tmp_path / "gcn_cora").mkdir()
    (tmp_path / "gcn_cora" / "config.json").write_text("{}")
    monkeypatch.chdir(tmp_path)
    assert listed() == expected
