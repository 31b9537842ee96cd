"""The shuffle and the cut that every split is made of."""

import numpy as np


def shuffle(count: int, seed: int) -> np.ndarray:
    """Returns a permutation that is the same under every NumPy version.

    NumPy promises that of a bit generator's stream, but not of `Generator.permutation`, and a saved
    model's test set must not move.
    """
    return np.argsort(np.random.PCG64(seed).random_raw(count), kind="stable")


def cut(ordered: np.ndarray, validation: float, test: float, name: str) -> list[np.ndarray]:
    """Returns the training, validation and test parts, in that order along `ordered`, each sorted.

    A part with a fraction above zero is never empty.
    """
    if not (validation >= 0 and test >= 0 and validation + test < 1):
        raise ValueError(
            f"validation and test must be fractions that add up to less than 1, not {validation} and {test}."
        )
    sizes = [max(1, round(fraction * len(ordered))) if fraction else 0 for fraction in (validation, test)]
    if sum(sizes) >= len(ordered):
        raise ValueError(
            f"There are only {len(ordered)} {name}: after {sizes[0]} for validation and {sizes[1]} for "
            "testing, none would be left to train on."
        )
    return [np.sort(part) for part in np.split(ordered, len(ordered) - np.array([sum(sizes), sizes[1]]))]
