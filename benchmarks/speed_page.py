"""Writes what speed.py measured between the markers of docs/speed.md, and draws its chart.

uv run python benchmarks/speed_page.py
"""

import re
from pathlib import Path

import typer
from timing import chart, markdown
from timing.results import DEFAULT_PATH, Results

from tfgnn_zoo.files import staged

PAGE = Path(__file__).parents[1] / "docs" / "speed.md"


def main(results: Path = DEFAULT_PATH, page: Path = PAGE) -> None:
    if not results.exists():
        raise typer.BadParameter(f"There is no {results}. Run benchmarks/speed.py first.")
    saved, text = Results(results), page.read_text()
    for name, block in markdown.blocks(saved).items():
        opening = f"<!-- {name} -->"
        text, count = re.subn(f"{opening}.*?(?=<!-- end -->)", f"{opening}\n\n{block}\n\n", text, flags=re.S)
        if count != 1:
            raise ValueError(f"{page} must hold {opening} and its <!-- end --> once, not {count} times.")
    chart.draw(saved, page.with_suffix(".svg"))
    with staged(page) as beside:
        beside.write_text(text)


if __name__ == "__main__":
    typer.run(main)
