"""A tiny export that repeats its inputs. Run as a module, it writes versions from rival processes."""

import multiprocessing
import os
import signal
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfgnn_zoo.serving import server_config, versions

COLUMN = "keywords"
TEXT = "'; touch injected; echo '$(touch injected)` \"é\n# ```"
EXAMPLES = {
    "serving_default": [{COLUMN: np.array([TEXT], object), "rows": np.array([], np.int64)}],
    "wide": [{"features": np.full((rows, 400), np.nan, np.float32)} for rows in (1, 100)],
}


def repeat_numbers(features):
    with tf.control_dependencies([tf.Assert(tf.size(features) > 0, ["features must not be empty"])]):
        return {"values": tf.identity(features)}


def write(path, notes=()):
    def trace(function, *specs):
        return tf.function(function, autograph=False).get_concrete_function(*specs)

    text, rows = tf.TensorSpec([None], tf.string, COLUMN), tf.TensorSpec([None], tf.int64, "rows")
    signatures = {
        "serving_default": trace(lambda text, rows: {"text": text, "rows": rows}, text, rows),
        "wide": trace(repeat_numbers, tf.TensorSpec([None, None], tf.float32, "features")),
    }
    config_files = server_config.build_config_files("cpu", False, EXAMPLES)
    return versions.write_version(
        tf.Module(), signatures, EXAMPLES, path, tf.saved_model.SaveOptions(), list(notes), config_files
    )


def write_in_step(path, barrier):
    """Both rivals choose their number before either renames."""
    rename, waits = Path.rename, [barrier.wait]

    def rename_together(draft, version):
        while waits:
            waits.pop()(60)
        return rename(draft, version)

    Path.rename = rename_together
    print(write(path).name, flush=True)


def write_until_killed(path):
    versions.write_warmup = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
    write(path)


if __name__ == "__main__":
    # Forked, so that TensorFlow is imported once.
    context, root = multiprocessing.get_context("fork"), Path(sys.argv[1])
    rival = write_in_step, (root / "shared", context.Barrier(2))
    for target, arguments in (rival, rival, (write_until_killed, (root / "killed",))):
        context.Process(target=target, args=arguments).start()
