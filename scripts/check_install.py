"""Installs a commit as a user would, on each Python and at both ends of the declared versions.

    uv run python scripts/check_install.py [--commit HEAD] [--pythons 3.11 3.12 3.13]

Each run makes a fresh environment, tries the package without its extras, then adds them and tries those.
Runs that passed are kept in .runs/install/COMMIT and skipped, so the same command resumes.
"""

import argparse
import json
import os
import pkgutil
import re
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module, metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PRESET = "sage_mean_debian"
_IN_THE_WHEEL = {
    "tfgnn_zoo": "tfgnn_zoo",
    "models": "tfgnn_zoo/_bundled/models",
    "datasets": "tfgnn_zoo/_bundled/datasets",
}
# Each of these would let the checkout, or the environment that runs this script, stand in for the install.
_HIDDEN = ("PYTHONPATH", "VIRTUAL_ENV", "TFGNN_ZOO_DATA", "TF_USE_LEGACY_KERAS")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--commit", default="HEAD")
    parser.add_argument("--pythons", nargs="+", help="Versions or paths. By default, all that are claimed.")
    parser.add_argument("--inside", choices=["bare", "extras"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        {"bare": try_bare, "extras": try_extras}[options.inside]()
        return

    commit = run("git", "rev-parse", options.commit, cwd=ROOT).strip()
    folder = ROOT / ".runs" / "install" / commit
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "pyproject.toml").write_text(run("git", "show", f"{commit}:pyproject.toml", cwd=ROOT))
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    sources = {"wheel": build_wheel(commit, folder).as_uri(), "git": f"git+{ROOT.as_uri()}@{commit}"}
    for python in options.pythons or claimed_pythons(project):
        minor = int(run("uv", "python", "find", "--no-project", "--show-version", python).split(".")[1])
        # Alternating gives each Python, and each end, both ways of installing.
        ways = ("wheel", "git") if minor % 2 else ("git", "wheel")
        for end, way in zip(("lowest", "highest"), ways, strict=True):
            result = folder / f"3.{minor}-{end}-{way}.json"
            if not result.exists():
                result.write_text(json.dumps(check(python, end, sources[way], project), indent=1))
            print(f"{result.stem} passed, with the versions in {result}", flush=True)


def claimed_pythons(project: dict) -> list[str]:
    first, beyond = map(int, re.findall(r"3\.(\d+)", project["requires-python"]))
    return [f"3.{minor}" for minor in range(first, beyond)]


def build_wheel(commit: str, folder: Path) -> Path:
    with tempfile.TemporaryDirectory() as source:
        run("git", "archive", "--output", f"{source}/source.tar.gz", "--prefix=source/", commit, cwd=ROOT)
        run("uv", "build", "--wheel", "--out-dir", folder, f"{source}/source.tar.gz")
    (wheel,) = folder.glob("*.whl")
    tracked = run("git", "ls-tree", "-r", "--name-only", commit, *_IN_THE_WHEEL, cwd=ROOT).splitlines()
    with zipfile.ZipFile(wheel) as archive:
        check_contents(archive.namelist(), tracked)
    print(f"{wheel.name}: {len(tracked)} files, {wheel.stat().st_size / 1e6:.1f} MB", flush=True)
    return wheel


def check_contents(held: list[str], tracked: list[str]) -> None:
    """Requires the package, the presets and the datasets, and nothing else but the wheel's own metadata."""
    needed = {f"{_IN_THE_WHEEL[top]}/{rest}" for top, rest in (name.split("/", 1) for name in tracked)}
    found = {name for name in held if not name.split("/")[0].endswith(".dist-info")}
    if found != needed:
        raise ValueError(
            f"The wheel lacks {sorted(needed - found)}, and has {sorted(found - needed)} besides."
        )


def check(python: str, end: str, source: str, project: dict) -> dict[str, dict[str, str]]:
    """Returns the versions of the direct dependencies that each stage passed with."""
    versions = {}
    with tempfile.TemporaryDirectory() as scratch:
        run("uv", "venv", "--python", python, ".venv", cwd=scratch)
        requirements = project["dependencies"]
        for stage, extras in (("bare", {}), ("extras", project["optional-dependencies"])):
            requirements = requirements + [line for lines in extras.values() for line in lines]
            if end == "lowest":
                # To uv, the package's dependencies are direct only if they are asked for by name.
                lowest = ("--resolution", "lowest-direct", "--only-binary", ":all:")
                run("uv", "pip", "install", *lowest, *requirements, cwd=scratch)
            named = f"tfgnn-zoo[{','.join(extras)}]" if extras else "tfgnn-zoo"
            run("uv", "pip", "install", f"{named} @ {source}", cwd=scratch)
            legacy = {"TF_USE_LEGACY_KERAS": "1"} if extras else {}
            run(f"{scratch}/.venv/bin/python", "-I", __file__, "--inside", stage, cwd=scratch, **legacy)
            installed = json.loads(run("uv", "pip", "list", "--format", "json", cwd=scratch))
            direct = {re.split(r"[^\w-]", line)[0] for line in requirements}
            versions[stage] = {each["name"]: each["version"] for each in installed if each["name"] in direct}
    return versions


def run(*command: object, cwd: object = None, **variables: str) -> str:
    environment = {name: value for name, value in os.environ.items() if name not in _HIDDEN} | variables
    words = list(map(str, command))
    done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def try_bare() -> None:
    import numpy as np
    import pandas as pd
    import tensorflow as tf

    import tfgnn_zoo as zoo

    assert Path(zoo.__file__).is_relative_to(sys.prefix), zoo.__file__
    installed = {each.name.replace("_", "-") for each in metadata.distributions()}
    assert not installed & {"tensorflow-gnn", "tf-keras", "apache-beam", "tensorflow-serving-api"}
    for module in pkgutil.walk_packages(zoo.__path__, "tfgnn_zoo."):
        import_module(module.name)
    command = Path(sys.executable).with_name("tfgnn-zoo")
    assert "--edges" in run(command, "train", "--help")
    assert PRESET in run(command, "list")

    debian = zoo.datasets.load("debian")
    accuracy = zoo.NodeClassifier.from_preset(PRESET).evaluate(debian, return_dict=True)["accuracy"]
    assert abs(accuracy - zoo.presets.scores(PRESET)["test"]["accuracy"]) < 1e-3, accuracy

    ids = np.arange(60)
    pd.DataFrame({"source": ids, "target": (ids + 2) % 60}).to_csv("edges.csv", index=False)
    pd.DataFrame({"id": ids, "size": ids % 2 + ids / 200, "label": ids % 2}).to_csv("nodes.csv", index=False)
    graph = zoo.splits.nodes(zoo.read_tables(edges="edges.csv", nodes="nodes.csv"))
    model = zoo.NodeClassifier(zoo.encoders.GAT([4]), 2)
    history = model.fit(graph, epochs=3, verbose=0).history
    assert history["loss"][-1] < history["loss"][0], history
    model.save_to_preset("model")
    run(command, "predict", "model", "--edges", "edges.csv", "--nodes", "nodes.csv", "--output", "out.csv")
    confidence = model.predict(graph).max(axis=1)
    np.testing.assert_allclose(pd.read_csv("out.csv").confidence, confidence, atol=1e-3)
    scores = {"GAT": model.evaluate(graph, return_dict=True)}
    page = zoo.report.render(model, graph, history=history, scores=scores, metric="accuracy", notes=[])
    assert "<svg" in page or "<img" in page
    model.export("served", graph=graph)
    served = tf.saved_model.load("served/1")
    answer = served.signatures["lookup"](ids=tf.constant(list(graph.ids)))
    np.testing.assert_allclose(np.max(answer["probabilities"], axis=1), confidence, atol=1e-5)

    assert "tensorflow-gnn" in error_of(ImportError, lambda: zoo.interop.to_graph_tensor(graph))
    assert "grpc" in error_of(ImportError, ask_an_empty_server)


def try_extras() -> None:
    import tfgnn_zoo as zoo

    graph = zoo.read_tables(edges="edges.csv", nodes="nodes.csv")
    zoo.interop.write_records([graph], "records")
    (back,) = zoo.interop.read_records("records")
    assert (back.adjacency != graph.adjacency).nnz == 0
    assert zoo.NodeClassifier.from_preset("model").predict(graph).shape == (60, 2)
    assert "UNIMPLEMENTED" in error_of(OSError, ask_an_empty_server)


def ask_an_empty_server() -> None:
    import grpc

    import tfgnn_zoo as zoo

    server = grpc.server(ThreadPoolExecutor(1))
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        zoo.client.GrpcClient("model", f"127.0.0.1:{port}").send({"ids": ["0"]}, "lookup")
    finally:
        server.stop(0)


def error_of(kind: type[Exception], call) -> str:
    try:
        call()
    except kind as error:
        return str(error)
    raise AssertionError(f"No {kind.__name__} was raised.")


if __name__ == "__main__":
    main()
