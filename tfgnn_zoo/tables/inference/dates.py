"""Whether a column holds dates, and their format."""

import re

import numpy as np
import pandas as pd

from tfgnn_zoo.tables.kinds import ISO_DATETIME, MISSING, parse_datetimes
from tfgnn_zoo.tables.table import Table

_SAMPLE_SIZE = 100
_FORMATS = (
    *(
        separator.join(fields)
        for separator in "/.-"
        for year in ("%Y", "%y")
        for fields in (("%d", "%m", year), ("%m", "%d", year))
    ),
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%y-%m-%d", "%d-%b-%Y", "%d-%b-%y", "%Y年%m月%d日"),
    *(form.replace("%b", month) for month in ("%b", "%B") for form in ("%d %b %Y", "%b %d, %Y", "%b %d %Y")),
)
# Dotted numbers with a short year must have two digits each, unlike the version 1.2.10.
_VERSION = r"[0-9]\.[0-9]+\.[0-9]{2}|[0-9]{2}\.[0-9]\.[0-9]{2}"
_DIRECTIVES = {"%Y": "[0-9]{4}", "%y": "[0-9]{2}", "%d": "[0-9]{1,2}", "%m": "[0-9]{1,2}"}


def resembles_dates(written: pd.Index, min_fraction: float) -> bool:
    """Whether at least `min_fraction` of a sample of these distinct texts are dates."""
    sample = written[:: len(written) // _SAMPLE_SIZE + 1]
    if sample.str.fullmatch(_VERSION).any():
        return False
    formats = _list_matching_formats(sample)
    if not formats:
        return False
    invalid = np.all([parse_datetimes(pd.Series(sample), date_format)[1] for date_format in formats], axis=0)
    return 1 - invalid.mean() >= min_fraction


def infer_date_format(table: Table, column: str, given: str | None, saved: str | None) -> str | None:
    """Returns the format of the dates that are not ISO 8601. Raises if two formats give different dates."""
    codes, distinct = table.factorize(column)
    written = distinct[~distinct.str.lower().isin(MISSING) & ~distinct.str.fullmatch(ISO_DATETIME)]
    if written.empty or (saved and not given):
        return saved or given
    matching = _list_matching_formats(written[:: len(written) // _SAMPLE_SIZE + 1])
    formats = [given, *matching] if given else matching
    parsed = {date_format: parse_datetimes(pd.Series(distinct), date_format) for date_format in formats}
    fewest = min((invalid.sum() for _, invalid in parsed.values()), default=0)
    best = [date_format for date_format, (_, invalid) in parsed.items() if invalid.sum() == fewest]
    if given in matching or given in best or not best:
        return given
    for other in best[1:]:
        first, second = parsed[best[0]][0], parsed[other][0]
        problem = f"is an ambiguous date. Pass date_format={best[0]!r} or date_format={other!r}."
        table.reject_rows(
            ((first != second) & (first.notna() | second.notna())).to_numpy()[codes], column, problem
        )
    return best[0]


def _list_matching_formats(sample: pd.Index) -> list[str]:
    """Returns the formats whose punctuation and digit counts some cell has, which spares parsing the rest."""
    lines = "\n".join(sample.str.slice(0, 40))
    return [date_format for date_format in _FORMATS if re.search(_convert_to_pattern(date_format), lines)]


def _convert_to_pattern(date_format: str) -> str:
    fields = re.sub("%.", lambda field: _DIRECTIVES.get(field[0], "[A-Za-z]+"), re.escape(date_format))
    return f"(?m)^{fields}(?:[ T]|$)"
