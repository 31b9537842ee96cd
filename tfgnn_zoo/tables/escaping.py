"""Reversible escaping of text that a spreadsheet would evaluate as a formula."""

import re
from typing import TypeVar

import pandas as pd

from tfgnn_zoo.tables.kinds import NUMBER

Cells = TypeVar("Cells", pd.Series, pd.Index)

_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
_NUMBER = re.compile(NUMBER)


def escape_formula(cell: str) -> str:
    """Prefixes an apostrophe to a formula, and to text that would otherwise read as an escaped formula."""
    return f"'{cell}" if _requires_escape(cell) else cell


def unescape_formula(cell: str) -> str:
    """The inverse of `escape_formula`. Other text that starts with an apostrophe is returned unchanged."""
    return cell[1:] if cell.startswith("'") and _requires_escape(cell) else cell


def unescape_formulas(cells: Cells) -> Cells:
    """Applies `unescape_formula` to a Series or Index of strings, and keeps its dtype."""
    if not len(cells) or not cells.str.startswith("'", na=False).any():
        return cells
    return cells.map(unescape_formula, na_action="ignore").astype(cells.dtype)


def _requires_escape(cell: str) -> bool:
    text = cell.lstrip("'")
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)
