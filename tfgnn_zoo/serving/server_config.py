"""The server flags, batching parameters and TPU converter options that are written beside an export."""

from tfgnn_zoo.client import Tensors
from tfgnn_zoo.client.base import DEFAULT_TIMEOUT_SECONDS
from tfgnn_zoo.serving import checks

FLAGS_FILE = "server_flags.txt"
BATCHING_FLAGS_FILE = "batching_server_flags.txt"
BATCHING_PARAMETERS_FILE = "batching_params.pbtxt"  # TF Serving looks for this name in a version.
CONVERTER_OPTIONS_FILE = "converter_options.pbtxt"
TPU_ALIAS = "tpu_func"

# Every image of the server disables XLA unless it gets one of these. The GPU flag enables the CPU's too.
_XLA_FLAGS = {
    "cpu": [],
    "gpu": ["--xla_gpu_compilation_enabled=true"],
    "tpu": ["--xla_cpu_compilation_enabled=true"],
}
# With per-model parameters, the server does not batch the exports that have no parameters file.
_BATCHING_FLAGS = ["--enable_batching=true", "--enable_per_model_batching_parameters=true"]
_BATCHING_PARAMETERS = f"""\
# The most rows in a request. Batches are smaller, so that each is within every signature's row limit.
max_batch_size {{ value: {checks.MAX_ROWS} }}
enable_large_batch_splitting {{ value: true }}
max_execution_batch_size {{ value: 128 }}
max_enqueued_batches {{ value: 1000 }}
batch_timeout_micros {{ value: 1000 }}
# Without this, requests whose neighbors differ in width fail each other.
pad_variable_length_inputs: true
"""
_CONVERTER_OPTIONS = f"""\
tpu_functions {{ function_alias: "{TPU_ALIAS}" }}
# This pass would lower the float32 sums, and refuses an export made with bfloat16=True.
bfloat16_optimization: DISABLED
"""


def build_config_files(target: str, has_graph: bool, examples: dict[str, list[Tensors]]) -> dict[str, str]:
    """Returns the content of each file, by name. `examples` are the export's warm-up requests."""
    flags = [f"--rest_api_timeout_in_ms={DEFAULT_TIMEOUT_SECONDS * 1000}", *_XLA_FLAGS[target]]
    files = {FLAGS_FILE: "\n".join(flags) + "\n"}
    if has_graph:
        flags += _BATCHING_FLAGS
        # Warm-up goes through the batcher, which refuses inputs of different lengths and so fails the load.
        inputs = [values for requests in examples.values() for each in requests for values in each.values()]
        if any(len(values) != 1 for values in inputs):
            flags.append("--enable_model_warmup=false")
        files[BATCHING_FLAGS_FILE] = "\n".join(flags) + "\n"
        files[BATCHING_PARAMETERS_FILE] = _BATCHING_PARAMETERS
    if target == "tpu":
        files[CONVERTER_OPTIONS_FILE] = _CONVERTER_OPTIONS
    return files
