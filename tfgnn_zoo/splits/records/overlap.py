"""What happens when a split that is to be scored overlaps the training data."""

import warnings

# The rest of a split that overlaps this much is too different from the split to stand in for it.
MAX_OVERLAP_FRACTION = 0.25
UNRELATED_HINT = (
    "If this is an unrelated graph whose ids match by coincidence, pass unrelated=True (--unrelated)."
)


class TrainingOverlapError(ValueError):
    """The rows or edges to score were trained on."""


def check_overlap(trained_count: int, total_count: int, description: str, advice: str) -> None:
    """Raises an error for a large overlap, and warns that a small one is left out."""
    message = f"The model was trained on {trained_count:,} of the {total_count:,} {description}"
    if trained_count and trained_count >= MAX_OVERLAP_FRACTION * total_count:
        raise TrainingOverlapError(f"{message}. {advice} {UNRELATED_HINT}")
    if trained_count:
        warnings.warn(f"{message}, so those are not scored. {UNRELATED_HINT}", stacklevel=2)
