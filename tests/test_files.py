"""No failure while saving loses what was there, or leaves half a result."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests import saving
from tfgnn_zoo.files import staged


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("saves")


@pytest.fixture(scope="module")
def events(root):
    command = [sys.executable, "-m", "tests.saving", root]
    result = subprocess.run(
        command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=True
    )
    print(result.stderr)
    told = list(map(json.loads, result.stdout.splitlines()))
    return lambda kind, event: [facts for facts in told if (facts["kind"], facts["event"]) == (kind, event)]


@pytest.mark.parametrize("kind", saving.KINDS)
def test_a_full_disk_is_named_and_changes_nothing(events, root, kind):
    attempts = events(kind, "full")
    assert len(attempts) >= 3
    for attempt in attempts:
        assert attempt["unchanged"], attempt
        assert attempt["error"].startswith("OSError") and str(root / kind / "saved") in attempt["error"], (
            attempt
        )


@pytest.mark.parametrize("kind", saving.KINDS)
def test_a_kill_in_mid_write_leaves_the_old_result(events, root, kind):
    assert [facts["status"] for facts in events(kind, "killed")] == [-signal.SIGXFSZ]
    (save, read), path = saving.KINDS[kind], root / kind / "saved"
    assert read(path) == 1
    if kind != "download":  # That one changes the environment.
        save(path, 2)
        assert read(path) == 2


@pytest.mark.parametrize("kind", saving.RIVALLED)
def test_of_two_processes_one_result_is_kept_whole_and_a_loser_is_told(events, root, kind):
    for turn in range(2):
        rivals = [facts for facts in events(kind, "race") if facts["turn"] == turn]
        assert len(rivals) == 2
        assert rivals[0]["found"] in [facts["number"] for facts in rivals if not facts["error"]]
        assert all("another process" in facts["error"] for facts in rivals if facts["error"])
    assert [path.name for path in (root / f"raced-{kind}").iterdir()] == ["saved"]


def write(folder, text, **options):
    with staged(folder, **options) as draft:
        draft.mkdir()
        (draft / "file").write_text(text)


def between_the_renames(monkeypatch, action):
    """Runs `action` once a swap has moved the old folder aside, before it moves the new one in."""
    rename, waiting = Path.rename, [action]

    def watched(path, target):
        if waiting and path.parent.name.startswith(".partial-"):
            waiting.pop()()
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", watched)


def test_the_old_folder_stays_in_sight_during_a_swap_and_returns_after_ctrl_c(tmp_path, monkeypatch):
    def look_and_interrupt():
        assert [path.read_text() for path in tmp_path.glob("saved.previous-*/file")] == ["old"]
        raise KeyboardInterrupt

    write(tmp_path / "saved", "old")
    between_the_renames(monkeypatch, look_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "saved", "new", replace_folder=True)
    assert list(tmp_path.iterdir()) == [tmp_path / "saved"]
    assert (tmp_path / "saved/file").read_text() == "old"


def test_a_rival_that_slips_into_a_swap_is_not_replaced(tmp_path, monkeypatch):
    write(tmp_path / "saved", "old")
    between_the_renames(monkeypatch, lambda: write(tmp_path / "saved", "rival"))
    with pytest.raises(FileExistsError, match="another process"):
        write(tmp_path / "saved", "new", replace_folder=True)
    assert [path.read_text() for path in tmp_path.glob("*/file")] == ["rival"]


@pytest.mark.parametrize("kind", ["preset", "graph"])
def test_a_reader_never_gets_part_of_each_of_two_results(kind, tmp_path, monkeypatch):
    from tfgnn_zoo import graph, presets

    (save, read), path = saving.KINDS[kind], tmp_path / "saved"
    save(path, 1)
    module, step = (presets.storage, "check_config") if kind == "preset" else (graph.storage, "_assemble")
    original = getattr(module, step)

    def after_a_save(*arguments):
        monkeypatch.undo()
        save(path, 2)
        return original(*arguments)

    monkeypatch.setattr(module, step, after_a_save)
    with pytest.raises(OSError, match="was replaced while it was being read"):
        read(path)
    assert read(path) == 2


@pytest.mark.parametrize(("kind", "mode"), [("table", 0o600), ("graph", 0o700)])
def test_what_was_private_stays_private(kind, mode, tmp_path):
    save, path = saving.KINDS[kind][0], tmp_path / "saved"
    save(path, 1)
    path.chmod(mode)
    save(path, 2)
    assert path.stat().st_mode & 0o777 == mode
