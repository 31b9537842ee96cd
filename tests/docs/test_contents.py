import re
import sys

import tfgnn_zoo as zoo
from tests.docs.pages import ROOT


def test_the_readme_links_every_page_and_example():
    linked = set(re.findall(r"\]\(([^)#]+)", (ROOT / "README.md").read_text("utf-8")))
    files = [*ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.py")]
    assert {file.relative_to(ROOT).as_posix() for file in files} <= linked


def test_the_reference_covers_every_public_name():
    listed = set(re.findall(r"^::: (\S+)", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE))
    for name in zoo.__all__:
        value = getattr(zoo, name)
        home = getattr(value, "__module__", value.__name__)
        package = ".".join(home.split(".")[:2])
        exported = getattr(sys.modules[package], "__all__", ())
        assert {home, f"{home}.{name}"} & listed or (package in listed and name in exported), name
