"""Checks on constructor arguments."""

from collections.abc import Collection
from numbers import Integral
from typing import Any, TypeVar

T = TypeVar("T")


def one_of(name: str, value: T, choices: Collection[Any]) -> T:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def positive(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or value < 1:
        raise ValueError(f"{name} must be a whole number above zero, not {value!r}.")
    return int(value)


def rate(name: str, value: float) -> float:
    if not 0 <= value < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, not {value!r}.")
    return float(value)
