import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import tfgnn_zoo as zoo
from tests.report.reports import HOSTILE, drawn_texts, page, ready
from tests.tasks.cases import communities

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def tab():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=FLAGS) as browser,
    ):
        # Without the page's own policy, so that it is the escaping that is tested.
        yield browser.new_page(bypass_csp=True, offline=True)


def test_the_page_shows_its_images_asks_for_nothing_and_keeps_names_as_text(tab, tmp_path):
    graph = communities(24).with_labels(np.arange(24) % 6, HOSTILE)
    scores = {name: {"accuracy": 0.5, HOSTILE[4]: 1} for name in [*HOSTILE, "long" * 50]}
    html = page(
        ready(zoo.NodeClassifier, graph, 6), graph, scores=scores, notes=HOSTILE, history={"loss": [1]}
    )
    path = tmp_path / "report.html"
    path.write_text(html, encoding="utf-8")
    requests, complaints = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.goto(path.as_uri())

    assert requests == [path.as_uri()] and not complaints
    assert tab.locator("script").count() == 0
    assert tab.locator("#summary li").all_inner_texts() == HOSTILE
    assert tab.locator("#scores tbody th").all_inner_texts() == list(scores)
    assert sorted(tab.locator("#classes tbody th").all_inner_texts()) == sorted(HOSTILE)
    assert {"<script>alert(1…/script>", *HOSTILE[1:]} <= drawn_texts(html)
    colors = tab.evaluate(
        """[...document.images].map(image => {
            const canvas = new OffscreenCanvas(200, 200).getContext("2d");
            canvas.drawImage(image, 0, 0, 200, 200);
            return new Set(new Uint32Array(canvas.getImageData(0, 0, 200, 200).data.buffer)).size;
        })"""
    )
    assert len(colors) == 4 and min(colors) > 20
    tab.set_viewport_size({"width": 375, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") == 375
