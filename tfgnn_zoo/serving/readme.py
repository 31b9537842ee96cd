"""Writes an export's README: its notes, and each signature with a `curl` line."""

import json
import re
import shlex
from pathlib import Path

import tensorflow as tf
from google.protobuf.json_format import MessageToDict

from tfgnn_zoo.client import Signature, Spec, Tensors, read_signatures, request_body
from tfgnn_zoo.client.rest_api import LOCAL_SERVER, model_url
from tfgnn_zoo.remote_files import Location
from tfgnn_zoo.serving import server_config
from tfgnn_zoo.serving.meta_graph import read_saved_model

_MAX_INLINE_BODY = 600
_NOTES_HEADING = "## Notes"


def write_readme(version: Path, model: str, examples: dict[str, list[Tensors]], notes: list[str]) -> None:
    """Describes the SavedModel in `version`, which a server knows as `model`."""
    lines = [
        f"# {_escaped(model)}",
        "",
        "A SavedModel for TF Serving. Run the `curl` lines from this folder, with a server on localhost.",
        *_describe_server_flags(version),
    ]
    for name, signature in signatures_of(version).items():
        lines += ["", f"## `{name}`", ""]
        lines += [_row("input", *item) for item in signature.inputs.items()]
        lines += [_row("output", *item) for item in signature.outputs.items()]
        for request in examples.get(name, [])[:1]:
            data = request_body(name, signature.checked(request))
            if len(data) > _MAX_INLINE_BODY:
                (version / "assets.extra" / f"{name}.json").write_text(data)
                data = f"@assets.extra/{name}.json"
            command = ["curl", "-d", data, f"{model_url(LOCAL_SERVER, model)}:predict"]
            lines += ["", f"    {shlex.join(command)}"]
    if notes:
        lines += ["", _NOTES_HEADING, "", *(f"- {_escaped(note)}" for note in notes)]
    (version / "README.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


def read_notes(version: Location) -> list[str]:
    """Returns what an export says of itself: that it contains a graph, or why a signature is left out."""
    with tf.io.gfile.GFile(f"{version}/README.md") as file:
        notes = file.read().replace("\r\n", "\n").partition(f"\n{_NOTES_HEADING}\n\n")[2]
    return [re.sub(r"\\(.)", r"\1", line.removeprefix("- ")) for line in notes.splitlines()]


def signatures_of(version: Path) -> dict[str, Signature]:
    """Returns an export's signatures as a server would describe them, the default first."""
    (graph,) = read_saved_model(version).meta_graphs
    names = sorted(graph.signature_def, key=lambda name: (name != "serving_default", name))
    return read_signatures(
        {name: MessageToDict(graph.signature_def[name], preserving_proto_field_name=True) for name in names}
    )


def _describe_server_flags(version: Path) -> list[str]:
    captions = {
        server_config.FLAGS_FILE: "Start the server with the flags in `{}`:",
        server_config.BATCHING_FLAGS_FILE: (
            "To batch requests to the stored graph, use those in `{}` instead. The server then refuses "
            'requests that hold a graph, and each row of `neighbors` must start with `""`.'
        ),
    }
    lines = []
    for name, caption in captions.items():
        if (version / name).exists():
            lines += ["", caption.format(name), "", f"    {' '.join((version / name).read_text().split())}"]
    return lines


def _row(role: str, name: str, spec: Spec) -> str:
    # An indented block shows a column's name as it is, and JSON keeps it on one line.
    shape = ", ".join("any" if length < 0 else str(length) for length in spec.shape)
    return f"    {role:<7}{json.dumps(name):<20} {'string' if spec.is_text else spec.dtype} [{shape}]"


def _escaped(text: str) -> str:
    """Returns text on one line, with no Markdown or HTML in effect."""
    return re.sub(r"[\\`*\[\]<>&!#|~]|\b_|_\b", r"\\\g<0>", " ".join(text.splitlines()))
