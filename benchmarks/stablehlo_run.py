"""Runs what stablehlo_lower.py wrote through JAX: checks it, then times it beside PyG on the same device.

    python benchmarks/stablehlo_run.py FOLDER

It needs jax, torch, torch-geometric and scipy. Both sides multiply in full float32, without dropout.
"""

import os
import sys
from functools import partial
from pathlib import Path

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # PyTorch needs room on the same GPU.
os.environ["NVIDIA_TF32_OVERRIDE"] = "0"

import jax
import jax.extend
import numpy as np
import pyg_side
import torch
import workloads

TOLERANCE = 1e-5


def compiled(path: Path, arrays: list[np.ndarray]):
    backend = jax.extend.backend.get_backend()
    executable = backend.compile_and_load(path.read_text(), backend.devices()[:1])
    arguments = [jax.device_put(array) for array in arrays]
    return lambda: jax.block_until_ready(executable.execute(arguments))


def arrays_in(path: Path) -> list[np.ndarray]:
    return list(np.load(path).values())


def pyg_seconds(model: str, graph: dict) -> dict[str, tuple[float, str]]:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    features, labels = (torch.tensor(graph[key], device=device) for key in ("features", "labels"))
    times = {"train": [], "predict": []}

    def step(network, edges, gradients: bool) -> None:
        with torch.set_grad_enabled(gradients):
            loss = torch.nn.functional.cross_entropy(network(features, *edges), labels)
        if gradients:
            network.zero_grad()
            loss.backward()
        loss.item()

    for layout, compile_it in [("edge list", False), ("csr", False), ("edge list", True)]:
        network = pyg_side.Network(model, workloads.architecture(model, "random"), 128, 40).to(device).eval()
        edges = [part.to(device) for part in pyg_side.edges_of(model, graph["adjacency"], layout)]
        step(network, edges, False)
        network = torch.compile(network) if compile_it else network
        for kind, found in times.items():
            seconds = workloads.median_seconds(partial(step, network, edges, kind == "train"), seconds=0.5)
            found.append((seconds, layout + ", compiled" * compile_it))
    return {kind: min(found) for kind, found in times.items()}


def main(folder: Path) -> None:
    jax.config.update("jax_enable_x64", True)  # Indices are int64.
    print("Device:", jax.devices()[0].device_kind)
    errors = []
    for path in sorted(folder.glob("*.check.mlir")):
        name = path.name.split(".")[0]
        results = compiled(
            path, arrays_in(folder / "inputs.npz") + arrays_in(folder / f"{name}.weights.npz")
        )()
        pairs = zip(results, arrays_in(folder / f"{name}.expected.npz"), strict=True)
        errors.append(np.max([np.abs(np.asarray(got) - wanted).max() for got, wanted in pairs]))
        print(f"{name}: loss, predictions and gradients differ by at most {errors[-1]:.1e}", flush=True)

    scale = float(np.load(folder / "timed_scale.npy"))
    inputs, graph = workloads.program_inputs(scale), workloads.random_graph(scale)
    for name in workloads.MODELS:
        for kind, (seconds, mode) in pyg_seconds(name, graph).items():
            run = compiled(folder / f"{name}.{kind}.mlir", inputs + arrays_in(folder / f"{name}.weights.npz"))
            ours = workloads.median_seconds(run, seconds=0.5)
            times = f"{ours * 1e3:.2f} ms; PyG {seconds * 1e3:.2f} ms ({mode})"
            print(f"{name} {kind}: {times}; ratio {seconds / ours:.2f}", flush=True)
    if not np.max(errors) <= TOLERANCE:
        sys.exit(f"A result is off by more than {TOLERANCE}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
