import psutil
import pytest

from tfgnn_zoo.auto import memory


@pytest.mark.parametrize(
    ("own", "files", "room"),
    [
        ("0::/", {"memory.max": "5000", "memory.stat": "anon 1000\nfile 3900"}, 4000),
        (
            "0::/pod/job",
            {"pod/memory.max": "3000", "pod/memory.stat": "anon 2000"}
            | {"pod/job/memory.max": "max", "pod/job/memory.stat": "anon 10"},
            1000,
        ),
        (
            "5:cpu:/other\n4:memory:/docker/abc",  # Inside the container, its group is mounted as the root.
            {"memory/memory.limit_in_bytes": "9000", "memory/memory.stat": "rss 1\ntotal_rss 2000"},
            7000,
        ),
        ("0::/", {"memory.max": "max", "memory.stat": "anon 1"}, 10**6),
        (None, {}, 10**6),
    ],
)
def test_the_tightest_of_the_machine_and_its_control_groups_counts(own, files, room, tmp_path, monkeypatch):
    for name, text in (files | ({"own": own} if own else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    machine = psutil.virtual_memory()._replace(available=10**6)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: machine)
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.delenv(memory.OVERRIDE, raising=False)
    assert memory.available() == room


@pytest.mark.parametrize("text", ["lots", "0", "nan", "4GB"])
def test_an_override_must_be_a_number(text, monkeypatch):
    monkeypatch.setenv(memory.OVERRIDE, text)
    with pytest.raises(ValueError, match=f"TFGNN_ZOO_MEMORY_GB.*{text}"):
        memory.available()
