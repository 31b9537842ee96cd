"""Errors and warnings as one line each."""

import re
import sys

# Keras sets the cause in bold among a layer's arguments, and TensorFlow below the stack that made the op.
_CAUSES = (r"\x1b\[1m([^\x1b]*)\x1b\[0m", r"assertion failed: \[(.*?)\]")


def expected_errors() -> tuple[type[Exception], ...]:
    """Returns the errors that bad input gives. TensorFlow's are among them once a command has started it."""
    tf = sys.modules.get("tensorflow")
    return (ValueError, OSError, *([tf.errors.InvalidArgumentError] if tf else []))


def cause(error: Exception) -> str:
    message = str(error)
    for pattern in _CAUSES:
        if found := re.search(pattern, message):
            message = found[1]
    return message


def warning_line(message: Warning | str, *category_and_place: object, **more: object) -> str:
    return f"Warning: {message}\n"
