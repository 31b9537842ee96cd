"""Random damage to bytes, text, tables, arrays and JSON, for `fuzz_readers.py`."""

import copy
import datetime
import decimal
import io
import random
import re
from typing import Any

import numpy as np
import pandas as pd

CELLS = [
    *("", " ", '"', '""', ",", ";", "\t", "|", "\n", "\r", "\0", "#", "# ", "\ufeff", "\u2028", "\\", "'"),
    *("NA", "inf", "-inf", "1e999", "1e38", "-", "1,5", "1.234", "1,234.5", "(5)", "5%", "$", "²", "٣", "e5"),
    *(
        "a|b",
        "id",
        "source",
        "target",
        "label",
        "user",
        "item",
        "column_1",
        "1",
        "0",
        "9" * 400,
        "x" * 200_000,
    ),
]
VALUES = [
    *(None, True, False, 0, 1, -1, 3, 10**5, 10**9, 10**30, 0.5, -0.5, 1e308, float("nan"), float("inf")),
    *("", "x", "../x", "float16", "int8", "\ud800", [], [[]], [None], [10**9], [1, 2, 3], {}, {"a": 1}),
]
COLUMNS = [
    *(
        [None] * 4,
        [b"\xff", b"a", b"", None],
        [[1], [], [2, 3], None],
        [{"a": 1}] * 4,
        [True, None, False, True],
    ),
    *([2**63, 1, 2, 3], [1e300, np.inf, np.nan, 0], [decimal.Decimal("1.5")] * 4, [datetime.time(1)] * 4),
    *(pd.date_range("2020", periods=4, tz="UTC"), pd.to_timedelta(range(4)), pd.interval_range(0, 4)),
    *(pd.Categorical([1, None, 2, 1]), np.arange(4, dtype=np.float16), pd.period_range("2020", periods=4)),
]


def binary(rng: random.Random, data: bytes) -> bytes:
    if rng.random() < 0.1:
        return data[: rng.randrange(len(data))]
    changed = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(len(data))
        changed[at] = rng.choice([0, 0x7F, 0xFF, rng.randrange(256), data[at] ^ 1 << rng.randrange(8)])
    return bytes(changed)


def text(rng: random.Random, data: bytes) -> bytes:
    """Changes cells, delimiters, lines or bytes."""
    if rng.random() < 0.1:
        return binary(rng, data)
    lines = [re.split("(,)", line) for line in data.decode().split("\n")]
    for _ in range(rng.choice([1, 1, 2, 4])):
        line, choice, cell = rng.choice(lines), rng.random(), rng.choice(CELLS)
        at = rng.randrange(len(line))
        if choice < 0.5:
            line[at] = rng.choice([cell, cell + line[at], line[at] + cell])
        elif choice < 0.7:
            for other in lines[rng.randrange(2) : -1]:
                other[at : at + 1] = [rng.choice([cell, cell, rng.choice(CELLS)])]
        elif choice < 0.8:
            lines.insert(rng.randrange(len(lines)), list(line))
        else:
            lines = [other for other in lines if rng.random() < 0.6] or [line]
    delimiter = rng.choices([",", ";", "\t", " "], [5, 1, 1, 1])[0]
    return "\n".join("".join(delimiter if part == "," else part for part in line) for line in lines).encode()


def frame(rng: random.Random, table: pd.DataFrame) -> pd.DataFrame:
    """Gives a column another type, or makes columns the index."""
    table = table.assign(**{rng.choice(list(table)): rng.choice(COLUMNS)})
    if rng.random() < 0.2:
        plain = [name for name, column in table.items() if column.dtype not in (object, np.float16)]
        table = table.set_index(rng.sample(plain, rng.randint(1, 2)), drop=rng.random() < 0.5)
    return table[: rng.choice([0, 1, 4, 4, 4, 4])]


def array(rng: random.Random, data: bytes) -> bytes:
    """Gives a `.npy` file another type, shape or value, or a header that claims a huge shape."""
    values, file, choice = np.load(io.BytesIO(data)), io.BytesIO(), rng.random()
    if choice < 0.1:
        header = np.lib.format.header_data_from_array_1_0(values)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (rng.choice([10**9, 10**12, 10**30]),)})
        return file.getvalue()
    if choice < 0.4:
        values = values.astype(
            rng.choice(["f2", "f8", "c8", "u8", "i1", "?", "U3", "S3", "M8[s]", ">i4", "i4,i4"])
        )
    elif choice < 0.7:
        values = np.resize(values, rng.choice([(), (0,), (1,), (4, 0), (4, 1), (4, 2), (2, 2, 2), (9,)]))
    else:
        values.flat[rng.randrange(values.size)] = rng.choice([-1, -100, 0, 3, 100])
    np.save(file, values)
    return file.getvalue()


def document(rng: random.Random, content: dict[str, Any]) -> dict[str, Any]:
    """Replaces or removes a value anywhere in parsed JSON."""
    places, waiting = [], [content]
    while waiting:
        holder: Any = waiting.pop()
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            waiting += [holder[key]] if isinstance(holder[key], dict | list) else []
    (holder, key), (other, other_key) = rng.choices(places, k=2)
    if rng.random() < 0.15:
        del holder[key]
    else:
        holder[key] = copy.deepcopy(other[other_key] if rng.random() < 0.15 else rng.choice(VALUES))
    return content
