"""The look that all figures share, users' names as plain text in them, and their files."""

import io
import re
import warnings
from collections.abc import Iterable
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY, INK = "#2a6fbb", "#d9730d", "#a9b1bb", "#3b4552"
PALETTE = (
    BLUE,
    ORANGE,
    "#2e9e6b",
    "#c8385a",
    "#8460c4",
    "#8a5a3c",
    "#e58bc8",
    "#b5b520",
    "#22b5c9",
    "#1c2a4a",
)
_NOT_PRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Replaces the characters that break an SVG file, command a terminal or reverse the text after them."""
    return _NOT_PRINTABLE.sub(lambda match: " " if match[0].isspace() else "\ufffd", str(text))


def label(name: object, limit: int = 24) -> str:
    """Returns a name short enough to draw, in which Matplotlib will see no formula."""
    text = printable(name)
    if len(text) > limit:  # Long names tend to differ at their ends.
        text = f"{text[: limit - 9]}…{text[-8:]}"
    return text.replace("$", r"\$")


def labels(names: Iterable[object], limit: int = 24) -> list[str]:
    return [label(name, limit) for name in names]


def panels(
    count: int = 1, width: float = 5.0, height: float = 4.0, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Returns a figure that pyplot does not know of, and its axes, side by side."""
    figure = Figure((width, height), layout="constrained")
    row = list(figure.subplots(1, count, squeeze=False, **options)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(color=GREY, labelcolor=INK)
    return figure, row


def encoded(figure: Figure, file_format: str = "svg") -> bytes:
    """Returns a figure's file. An SVG keeps text as text, so that its viewer finds fonts for any script."""
    file, is_svg = io.BytesIO(), file_format == "svg"
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}), warnings.catch_warnings():
        if is_svg:
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        metadata = dict.fromkeys(("Date", "Creator", "Format", "Type")) if is_svg else None
        figure.savefig(file, format=file_format, dpi=150, metadata=metadata)
    return file.getvalue()
