import pytest

from tests.docs import pages

RUNNABLE = [page for page in pages.PAGES if page != pages.NEEDS_TFGNN and "```py" in page.read_text("utf-8")]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.stem)
def test_every_snippet_runs(page, dataset, tmp_path, monkeypatch):
    assert len(pages.snippets(page)) == page.read_text("utf-8").count("```py")
    pages.run(page, dataset, tmp_path, monkeypatch)


def test_few_snippets_are_only_compiled():
    excused = [page.stem for page in pages.PAGES for snippet in pages.snippets(page) if snippet.excuse]
    assert excused == ["distributed", "serving", "tf-gnn"]


def test_a_broken_snippet_fails_at_its_line_of_the_page(dataset, tmp_path, monkeypatch):
    page = tmp_path / "page.md"
    page.write_text(
        "```python\nones = 1\n```\n<!-- not run: no server -->\n\n```python\nask()\n```\n"
        "- A list:\n  ```python\n  ones + twos\n  ```\n"
    )
    with pytest.raises(NameError, match="twos") as caught:
        pages.run(page, dataset, tmp_path, monkeypatch)
    assert (caught.traceback[-1].path, caught.traceback[-1].lineno + 1) == (page, 11)
