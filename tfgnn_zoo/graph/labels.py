"""Validation and encoding of labels, including the rule that decides whether -1 means unknown."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tfgnn_zoo.graph.node_data import check_length, read_only
from tfgnn_zoo.graph.precision import FLOAT32_MAX, downcast_if_exact

UNKNOWN_CLASS = -1
SIGNED_CLASS_NAMES = ("-1", "1")


def find_unknown_labels(values: ArrayLike) -> np.ndarray:
    """Returns a mask of the unknown entries of numeric class labels.

    NaN is unknown. -1 is unknown if the other values are non-negative integers that include 0, or if there
    are no other values. Any other -1, as in labels of -1 and +1, is a value and is not masked.
    """
    values = np.asarray(values)
    missing, minus_one = np.isnan(values), values == UNKNOWN_CLASS
    others = values[~missing & ~minus_one]
    are_class_indices = not others.size or (others.min() == 0 and not (others % 1).any())
    return missing | minus_one if are_class_indices else missing


def mask_unknown_classes(labels: np.ndarray | None) -> np.ndarray | None:
    """Masks -1 in labels that are already encoded, so that `encode_labels` does not reinterpret a subset."""
    if labels is None or labels.dtype.kind != "i" or labels.size != len(labels):
        return labels
    return np.ma.masked_array(labels, labels == UNKNOWN_CLASS)


def encode_labels(
    labels: ArrayLike | None, class_names: Sequence[Any] | None, num_rows: int, row_name: str
) -> tuple[np.ndarray | None, tuple[str, ...] | None]:
    """Returns labels as class indices (-1 if unknown) or floats (NaN if unknown), and the class names."""
    names = None if class_names is None else tuple(str(name) for name in class_names)
    if names is not None and len(set(names)) < len(names):
        raise ValueError(f"class_names must differ from each other: {list(names)}.")
    if labels is None:
        return None, names
    # NumPy would pad every string to the length of the longest.
    has_text = isinstance(labels, list | tuple) and any(isinstance(label, str) for label in labels)
    values = np.array(labels, object if has_text else None)
    # NumPy would convert a missing value to the text "nan", or a nullable integer column to floats.
    if values.dtype.kind == "U" or isinstance(
        getattr(labels, "dtype", None), pd.api.extensions.ExtensionDtype
    ):
        values = np.array(labels, object)
    if values.ndim not in (1, 2):
        raise ValueError(
            f"labels must have shape ({row_name},) or ({row_name}, columns), not {values.shape}."
        )
    check_length("labels", len(values), num_rows, row_name)
    if values.dtype.kind in "mM":
        raise ValueError(
            f"labels have dtype {values.dtype}. Convert them to floats, such as Unix seconds, for "
            "regression, or to text for classes."
        )
    missing = pd.isna(values) | (np.ma.getmaskarray(labels) if np.ma.isMaskedArray(labels) else False)
    if values.ndim == 2 and values.shape[1] == 1:
        values, missing = values[:, 0], missing[:, 0]
    if values.ndim == 2 and names is not None and len(names) != values.shape[1]:
        raise ValueError(f"labels have {values.shape[1]} columns, but there are {len(names)} class names.")

    if values.ndim == 2:
        return _encode_floats(values, missing), names
    inferred_type = pd.api.types.infer_dtype(values[~missing])
    if values.dtype.kind == "f" or inferred_type in ("floating", "mixed-integer-float", "decimal"):
        return _encode_floats(values, missing), names
    if values.dtype.kind in "biu" or inferred_type in ("integer", "boolean"):
        indices, names = _encode_integers(values, missing, names)
    else:
        indices, names = _encode_text(values, missing, names)
    return read_only(indices.astype(np.int64, copy=False)), names


def _encode_floats(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    if values.dtype != np.float32:
        values = np.where(missing, 0, values).astype(np.float64, copy=False)
    values[missing] = np.nan
    if (np.abs(values) > FLOAT32_MAX).any():
        raise ValueError(
            f"labels hold an infinite value, or one above {FLOAT32_MAX:.3g}. Use NaN for an unknown label."
        )
    return read_only(downcast_if_exact(values))


def _encode_integers(
    values: np.ndarray, missing: np.ndarray, names: tuple[str, ...] | None
) -> tuple[np.ndarray, tuple[str, ...] | None]:
    indices = np.full(len(values), UNKNOWN_CLASS, np.int64)
    indices[~missing] = given = values[~missing].astype(np.int64)
    if indices.min() < UNKNOWN_CLASS:
        raise ValueError(
            f"labels[{indices.argmin()}] is {indices.min()}, but whole numbers are classes, from 0, with -1 "
            "for unknown. For values to predict, pass floats."
        )
    if names is not None and indices.max() >= len(names):
        raise ValueError(f"labels hold class {indices.max()}, but there are only {len(names)} class names.")
    # With class names the integers are indices into them, so -1 cannot be a class.
    if names is not None or (given[~find_unknown_labels(given)] >= 0).all():
        return indices, names
    if given.max() > 1:
        raise ValueError(
            f"labels hold -1 and values up to {given.max()} but no 0, so -1 could be a class or an unknown "
            "label. Pass None for unknown labels, or class_names=; pass text if -1 is a class; pass floats "
            "for regression."
        )
    indices[~missing] = given == 1
    return indices, SIGNED_CLASS_NAMES


def _encode_text(
    values: np.ndarray, missing: np.ndarray, names: tuple[str, ...] | None
) -> tuple[np.ndarray, tuple[str, ...]]:
    text = pd.Series(values, dtype="string").mask(missing).replace("", pd.NA)
    names = names or tuple(sorted(text.dropna().unique()))
    indices = pd.Index(names).get_indexer(text)
    unmatched = text[(indices < 0) & text.notna()]
    if len(unmatched):
        raise ValueError(
            f"The label {unmatched.iloc[0]!r} of row {unmatched.index[0]} is not in class_names."
        )
    return indices, names
