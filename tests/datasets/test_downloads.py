import hashlib
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pooch
import pytest

from tfgnn_zoo import datasets
from tfgnn_zoo.datasets import downloads, text_files
from tfgnn_zoo.datasets.cards import Card, RemoteFile

CONTENT = b"source,target\n" * 500


class Handler(BaseHTTPRequestHandler):
    """Answers in the way that the last part of the path names."""

    def do_GET(self):
        behaviour = self.path.strip("/")
        self.server.requests.append(behaviour)
        if behaviour == "silent":
            self.server.finished.wait()
            return
        self.send_response(404 if behaviour == "absent" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"truncated": CONTENT[:100], "corrupt": CONTENT.upper()}.get(behaviour, CONTENT))

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.finished = [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("TFGNN_ZOO_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def data_folder(tmp_path, monkeypatch):
    (tmp_path / "data/toy").mkdir(parents=True)
    monkeypatch.setenv("TFGNN_ZOO_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


def card_of(server, *behaviours):
    checksum = hashlib.sha256(CONTENT).hexdigest()
    address = f"http://127.0.0.1:{server.server_port}"
    files = tuple(RemoteFile(f"toy/{name}.csv", f"{address}/{name}", checksum) for name in behaviours)
    return Card("toy", "", "", "", "", files)


def test_a_file_is_downloaded_once(server, cache):
    for _ in range(2):
        assert downloads.fetch(card_of(server, "whole"), download=True) == [cache / "toy/whole.csv"]
    assert (cache / "toy/whole.csv").read_bytes() == CONTENT
    assert server.requests == ["whole"]


@pytest.mark.parametrize("behaviour", ["truncated", "corrupt", "absent", "silent"])
def test_a_failed_download_leaves_nothing_and_says_which_file_goes_where(
    server, cache, behaviour, monkeypatch
):
    if behaviour == "silent":
        monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.1)
    card = card_of(server, behaviour, "whole")
    with pytest.raises(FileNotFoundError) as error:
        downloads.fetch(card, download=True)
    for file in card.files:
        assert f"{file.url}\n    as {cache / file.path}" in str(error.value)
    assert server.requests == [behaviour]
    assert not list((cache / "toy").iterdir())


def test_a_damaged_download_is_fetched_again(server, cache):
    [path] = downloads.fetch(card_of(server, "whole"), download=True)
    path.write_bytes(CONTENT[:10])
    downloads.fetch(card_of(server, "whole"), download=True)
    assert path.read_bytes() == CONTENT


def test_the_data_folder_is_read_first_and_never_written(server, cache, data_folder):
    (data_folder / "toy/mine.csv").write_bytes(CONTENT)
    paths = downloads.fetch(card_of(server, "mine", "whole"), download=True)
    assert paths == [data_folder / "toy/mine.csv", cache / "toy/whole.csv"]
    assert server.requests == ["whole"]
    assert list((data_folder / "toy").iterdir()) == paths[:1]


def test_a_wrong_file_in_the_data_folder_is_refused_and_kept(server, data_folder):
    (data_folder / "toy/whole.csv").write_bytes(b"mine")
    with pytest.raises(OSError, match=r"whole\.csv is damaged"):
        downloads.fetch(card_of(server, "whole"), download=True)
    assert (data_folder / "toy/whole.csv").read_bytes() == b"mine"


def test_with_downloads_off_only_the_missing_files_are_asked_for(server, data_folder):
    (data_folder / "toy/mine.csv").write_bytes(CONTENT)
    with pytest.raises(FileNotFoundError) as error:
        downloads.fetch(card_of(server, "mine", "whole"), download=False)
    assert str(data_folder / "toy/whole.csv") in str(error.value)
    assert "mine.csv" not in str(error.value)
    assert not server.requests


def test_an_archive_is_never_unpacked_and_another_one_is_refused(data_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(data_folder)
    path = data_folder / datasets.card("mutag").files[0].path
    path.parent.mkdir(exist_ok=True)
    members = {
        "A": "1,2\n2,1",
        "graph_indicator": "1\n1\n2",
        "graph_labels": "0\n1",
        "node_labels": "0\n1\n0",
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(f"../{path.stem}_{name}.txt", text)
        archive.writestr(str(tmp_path / "absolute.txt"), "outside")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(OSError, match="is damaged or is another file"):
        datasets.load("mutag", download=False)
    assert len(text_files.read_tu(path)) == 2
    assert set(tmp_path.rglob("*")) == before
