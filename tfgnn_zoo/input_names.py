"""The names under which an export takes a table's columns."""

import keyword
import re
import unicodedata
from collections.abc import Iterable

RESERVED = frozenset(
    ("num_nodes", "source", "target", "weight", "known_labels", "graph_index", "pair_source", "pair_target")
    + ("ids", "neighbors", "k", "self")
)


def input_names(columns: Iterable[str]) -> dict[str, str]:
    """Returns each column's input name, which TensorFlow will leave as it is.

    A name is put in lower case without accents, and each run of other characters than letters and digits
    becomes `_`. `column_` goes before one that is reserved, is a Python keyword or starts with a digit.
    If nothing is left, or the name is taken, the column's position is added.
    """
    columns = list(columns)
    names = {column: column for column in columns if _is_usable(column)}
    taken = set(names.values())
    for position, column in enumerate(columns):
        if column in names:
            continue
        letters = (char for char in unicodedata.normalize("NFKD", column) if not unicodedata.combining(char))
        plain = re.sub("[^a-z0-9]+", "_", "".join(letters).lower()).strip("_")
        name = plain if _is_usable(plain) else f"column_{plain or position}"
        while name in taken:
            name += f"_{position}"
        names[column] = name
        taken.add(name)
    return {column: names[column] for column in columns}


def _is_usable(name: str) -> bool:
    return (
        bool(re.fullmatch("[a-z][a-z0-9_]*", name)) and name not in RESERVED and not keyword.iskeyword(name)
    )
