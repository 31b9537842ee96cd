"""Makes Keras and `ops` choose as they do on a GPU host, and counts the resulting XLA compilations."""

import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import tensorflow as tf
from tensorflow.tsl.profiler.protobuf import xplane_pb2


@contextmanager
def simulate_gpu():
    """`jit_compile="auto"` may then resolve to XLA, and every thread uses the segment back end."""
    devices = [tf.config.PhysicalDevice(f"/physical_device:{kind}:0", kind) for kind in ("CPU", "GPU")]

    def list_devices(device_type=None):
        return [device for device in devices if device_type in (None, device.device_type)]

    with mock.patch.multiple(tf.config, list_physical_devices=list_devices, get_visible_devices=list_devices):
        yield


@contextmanager
def count_compilations():
    """Yields an object whose `count`, set on exit, is the number of executables that XLA has compiled."""
    compilations = SimpleNamespace()
    with tempfile.TemporaryDirectory() as log_directory:
        with tf.profiler.experimental.Profile(log_directory, tf.profiler.experimental.ProfilerOptions(1)):
            yield compilations
        (path,) = Path(log_directory).rglob("*.xplane.pb")
        compilations.count = sum(
            plane.event_metadata[event.metadata_id].name == "CpuCompiler::RunBackend"
            for plane in xplane_pb2.XSpace.FromString(path.read_bytes()).planes
            for line in plane.lines
            for event in line.events
        )
