"""Column kinds, the dtype that records each, and parsers for cells in their standard notation."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Text has a dtype that pandas never picks by itself, so that a plain column of strings is still inferred.
DTYPES = {
    "number": np.dtype("float64"),
    "boolean": pd.BooleanDtype(),
    "category": pd.CategoricalDtype(),
    "text": pd.ArrowDtype(pa.large_string()),
    "datetime": pd.DatetimeTZDtype("us", "UTC"),
}
KINDS = (*DTYPES, "vector")  # A vector's dtype depends on its width: see make_vector_dtype.

# Only among numbers and booleans: as a category or an id, NA may be Namibia.
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "\\n"})
BOOLEAN_PAIRS = (("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"))
BOOLEANS = {word: float(value) for pair in BOOLEAN_PAIRS for value, word in enumerate(pair)}
NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|[+-]?(?i:inf)"
# A leading zero, or more digits than a float holds, marks a code.
CODE = r"0[0-9]+|[0-9]{16,}"
ISO_DATETIME = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9].*)?"
TIME_FORMATS = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p")
_COMPONENT = rf"(?:{NUMBER}|(?i:nan))"
VECTOR = rf"[\[({{]?\s*{_COMPONENT}(?:(?:\s*[,;]\s*|\s+){_COMPONENT})*\s*[\])}}]?"


def make_vector_dtype(width: int) -> pd.ArrowDtype:
    return pd.ArrowDtype(pa.list_(pa.float64(), width))


def get_dtype_kind(dtype: Any) -> str | None:
    """Returns the kind that `dtype` records, or `None` for plain strings and objects."""
    if isinstance(dtype, pd.CategoricalDtype):
        return "category"
    if dtype == DTYPES["text"]:
        return "text"
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "value_field"):
        return "vector"
    if dtype.kind == "M":
        return "datetime"
    if pd.api.types.is_numeric_dtype(dtype):
        return "boolean" if pd.api.types.is_bool_dtype(dtype) else "number"
    return None


def contains_lists(column: pd.Series) -> bool:
    if column.dtype == object:
        return any(map(pd.api.types.is_list_like, column))
    return get_dtype_kind(column.dtype) == "vector"


def as_text(column: pd.Series) -> pd.Series:
    """Returns the cells as trimmed text: "" where missing, and a whole float without its ".0"."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if column.dtype == object:
        column = column.infer_objects()
    if contains_lists(column):
        raise ValueError(
            f"Column {column.name!r} holds lists. Only a feature or a label may be a list of numbers."
        )
    try:
        text = column.astype("string[pyarrow]").fillna("").str.strip()
    except UnicodeError:
        raise ValueError(f"Column {column.name!r} is not UTF-8 text. Decode it, or leave it out.") from None
    return text.str.removesuffix(".0") if pd.api.types.is_float_dtype(column) else text


def parse_numbers(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Returns numbers and booleans as float64, NaN where missing, and a mask of any other cells."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan), np.zeros(len(column), bool)
    codes, distinct = pd.factorize(as_text(column))
    words = distinct.str.lower()
    numeric = np.asarray(words.str.fullmatch(f"(?:{NUMBER})"), bool)
    values = np.full(len(words), np.nan)
    values[numeric] = words[numeric].astype("float64")
    values[~numeric] = [BOOLEANS.get(word, np.nan) for word in words[~numeric]]
    return values[codes], (np.isnan(values) & ~words.isin(MISSING))[codes]


def parse_datetimes(column: pd.Series, date_format: str | None = None) -> tuple[pd.Series, np.ndarray]:
    """Returns UTC datetimes, NaT where missing, and a mask of invalid cells. A naive time is taken as UTC.

    ISO 8601 is always accepted. `date_format` is a `strptime` format, which a time of day may follow.
    """
    if get_dtype_kind(column.dtype) == "datetime":
        return pd.to_datetime(column, utc=True).astype(DTYPES["datetime"]), np.zeros(len(column), bool)
    codes, distinct = pd.factorize(as_text(column))
    text = pd.Series(distinct)
    values = pd.Series(pd.NaT, text.index, DTYPES["datetime"])
    present = ~text.str.lower().isin(MISSING)
    # The masks also keep pandas from reading "now" and "today" as the current time.
    attempts = [("ISO8601", text.str.fullmatch(ISO_DATETIME))]
    if date_format:
        time_formats = [""] if "%M" in date_format else TIME_FORMATS
        attempts += [(date_format + suffix, text.str.contains("[0-9]")) for suffix in time_formats]
    for pattern, eligible in attempts:
        if (pending := (eligible & values.isna()).to_numpy(bool)).any():
            parsed = pd.to_datetime(text[pending], format=pattern, utc=True, errors="coerce")
            values[pending] = parsed.astype(DTYPES["datetime"])
    invalid = (present & values.isna()).to_numpy(bool)
    return values.take(codes).set_axis(column.index).rename(column.name), invalid[codes]


def parse_number_lists(column: pd.Series) -> tuple[pa.Array, np.ndarray]:
    """Returns each cell as a list of float64, null where missing, and a mask of invalid cells."""
    if contains_lists(column):
        try:
            lists = pa.table([pa.array(column, from_pandas=True)], ["cells"])[0].combine_chunks()
            if not pa.types.is_string(lists.type.value_type):
                return lists.cast(pa.large_list(pa.float64()), safe=False), np.zeros(len(column), bool)
        except (pa.ArrowException, AttributeError, TypeError, ValueError, OverflowError):
            pass  # Mixed cells are parsed as text, which identifies the invalid ones.
        column = column.astype(object).map(format_list)
    text = as_text(column)
    missing = text.str.lower().isin(MISSING).to_numpy()
    # As NumPy and PyTorch print them: [np.float64(0.5)], array([0.5], dtype=float32), tensor([0.5]).
    text = text.str.replace(r"np\.\w+\(([^)]*)\)", r"\1", regex=True)
    text = text.str.replace(r"^(?:array|tensor)\((\[[^]]*\])[^]]*\)$", r"\1", regex=True)
    # In "0,5 1,5" and "0,5; 1,5" the commas are decimal marks, not separators.
    decimal_commas = text.str.contains("[0-9],[0-9]") & text.str.contains(r";|[0-9]\s+[-+0-9]")
    valid = (text.str.fullmatch(VECTOR) & ~decimal_commas).to_numpy(bool) & ~missing
    spaced = text.where(valid).str.replace(r"[][(){},;]", " ", regex=True).str.strip()
    cells = pa.table([pa.array(spaced, pa.large_string())], ["cells"])[0].combine_chunks()
    return pc.ascii_split_whitespace(cells).cast(pa.large_list(pa.float64())), ~valid & ~missing


def parse_vectors(column: pd.Series, width: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Returns a float64 `[rows, width]` matrix with NaN rows where missing, and a mask of invalid cells.

    A cell of another length than `width`, by default the most frequent length, is invalid.
    """
    lists, invalid = parse_number_lists(column)
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    if width is None:
        width = int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    complete = lengths == width
    matrix = np.full((len(column), width), np.nan)
    values = lists.filter(complete).flatten().to_numpy(zero_copy_only=False)
    matrix[complete] = values.reshape(complete.sum(), width)
    return matrix, invalid | (~complete & (lengths > 0))


def format_list(cell: Any) -> Any:
    """Returns a list-like cell as text, and any other cell unchanged."""
    return f"[{', '.join(map(str, cell))}]" if pd.api.types.is_list_like(cell) else cell


def is_boolean_pair(spellings: pd.Series | pd.Index) -> bool:
    """Whether distinct, non-missing spellings come from one pair such as yes/no, unlike T, F and N."""
    words = set(spellings.str.lower())
    if words <= set("tfyn"):  # Single letters are also codes, in which case matters.
        return len(spellings) == 2 and tuple(sorted(words)) in BOOLEAN_PAIRS
    return any(words <= set(pair) for pair in BOOLEAN_PAIRS)


def out_of_range(values: np.ndarray) -> np.ndarray:
    """Returns a mask of the values that float32 cannot hold."""
    return np.abs(values) > np.finfo(np.float32).max


def infer_kind(column: pd.Series) -> str:
    """Returns the kind that a column's dtype records or, for plain strings, that its values suggest."""
    if kind := get_dtype_kind(column.dtype):
        return kind
    text = as_text(column)
    distinct = pd.Series(text.unique())
    distinct = distinct[~distinct.str.lower().isin(MISSING)]
    if distinct.empty:
        return "category"
    if is_boolean_pair(distinct):
        return "boolean"
    if distinct.str.fullmatch(f"(?:{NUMBER})").all():
        return "category" if distinct.str.fullmatch(f"(?:{CODE})").any() else "number"
    varied = len(distinct) > min(50, (text != "").sum() / 2)
    return "text" if varied and distinct.str.contains(r"\S[\s,;|]+\S").mean() > 0.5 else "category"
