"""Errors as an output with a message per row. A raised error would fail every request in a server's batch."""

import tensorflow as tf

from tfgnn_zoo.client.signatures import ERRORS
from tfgnn_zoo.serving import checks
from tfgnn_zoo.serving.signature import Tensors

UNKNOWN_ID = "holds an unknown id, which is not in the stored graph: "


class RowErrors:
    """The first error of each row of a request, or "" while the row has none."""

    def __init__(self, row_count: tf.Tensor) -> None:
        self._row_count, self._messages = row_count, tf.fill([row_count], "")

    def add(self, is_invalid: tf.Tensor, message: str, details: tf.Tensor | str = "") -> None:
        """Records `message`, followed by the row's entry of `details`, where `is_invalid` is true."""
        is_first = is_invalid & (self._messages == "")
        self._messages = tf.where(is_first, tf.strings.join([message, details]), self._messages)

    def add_for_entries(
        self, rows: tf.Tensor, is_invalid: tf.Tensor, message: str, details: tf.Tensor | None = None
    ) -> None:
        """Like `add` for entries that belong to `rows`. A row reports its first invalid entry."""
        entry_count = tf.size(rows)
        indices = tf.where(is_invalid, tf.range(entry_count), entry_count)
        first = tf.minimum(tf.math.unsorted_segment_min(indices, rows, self._row_count), entry_count)
        row_details = "" if details is None else tf.gather(tf.concat([details, [""]], 0), first)
        self.add(first < entry_count, message, row_details)

    def mask_outputs(self, outputs: Tensors) -> Tensors:
        """Records an error for each non-finite row, and replaces every row that has an error by 0 or ""."""
        for values in outputs.values():
            if values.dtype.is_floating:
                self.add(find_invalid_rows(~tf.math.is_finite(values)), checks.NON_FINITE_RESULT)
        is_valid = self._messages == ""
        # Unlike `tf.where`, this op applies a vector condition to whole rows.
        return {
            name: tf.raw_ops.Select(condition=is_valid, x=values, y=tf.zeros_like(values))
            for name, values in outputs.items()
        }

    def attach_to(self, outputs: Tensors) -> Tensors:
        """Returns the masked outputs, and the messages as one more."""
        outputs = self.mask_outputs(outputs)
        return outputs | {ERRORS: self._messages}


def find_invalid_rows(is_invalid: tf.Tensor) -> tf.Tensor:
    """Reduces a mask of any rank to one value per row."""
    return tf.reduce_any(is_invalid, tf.range(1, tf.rank(is_invalid)))
