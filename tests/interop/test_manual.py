from tests.docs import pages


def test_every_snippet_of_the_page_runs(tfgnn, dataset, tmp_path, monkeypatch):
    pages.run(pages.NEEDS_TFGNN, dataset, tmp_path, monkeypatch)
    assert list(tmp_path.glob("all/subgraphs.tfrecord-*"))
