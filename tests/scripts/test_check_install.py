import pytest

from scripts.check_install import check_contents, claimed_pythons

TRACKED = ["tfgnn_zoo/report/page.html", "models/mine/config.json", "datasets/mine/card.toml"]
HELD = [
    "tfgnn_zoo/report/page.html",
    "tfgnn_zoo/_bundled/models/mine/config.json",
    "tfgnn_zoo/_bundled/datasets/mine/card.toml",
    "tfgnn_zoo-0.1.0.dist-info/METADATA",
]


def test_a_wheel_must_hold_what_is_tracked_and_no_more():
    check_contents(HELD, TRACKED)
    with pytest.raises(ValueError, match=r"lacks \['tfgnn_zoo/report/page.html'\]"):
        check_contents(HELD[1:], TRACKED)
    with pytest.raises(ValueError, match=r"has \['tests/conftest.py'\]"):
        check_contents([*HELD, "tests/conftest.py"], TRACKED)


def test_the_pythons_are_those_that_the_project_claims():
    assert claimed_pythons({"requires-python": ">=3.11,<3.14"}) == ["3.11", "3.12", "3.13"]
