"""Stands in for `tensorflow_model_server`: its flags and REST routes on loopback, in front of the C++ loader.

It reads one line of JSON, with `models` (lists of `servers.describe_version`), `flags` and `labels`,
and prints its port. As in the server, an unknown flag or a failed warm-up request stops it from starting.
"""

import argparse
import functools
import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from tests.serving.loader import batcher, json_rules
from tests.serving.loader.c_api import (
    FAILED_PRECONDITION,
    INVALID_ARGUMENT,
    LoadedModel,
    StatusError,
    disable_xla_compilation,
)

ROUTE = re.compile(r"/v1/models/([^/:]+)(?:/versions/(\d+)|/labels/([^/:]+))?(/metadata|:predict)")
# With the defaults of model_servers/main.cc.
FLAGS = {
    "rest_api_timeout_in_ms": 30_000,
    "enable_batching": False,
    "enable_per_model_batching_parameters": False,
    "enable_model_warmup": True,
    "xla_cpu_compilation_enabled": False,
    "xla_gpu_compilation_enabled": False,
}


class Servable:
    """One loaded version. If it batches, each request is a batch by itself."""

    def __init__(self, options, directory, definitions, batching_parameters, warmup_bodies):
        self.model, self.definitions = LoadedModel(directory, definitions), definitions
        parameters = batching_parameters if options.enable_per_model_batching_parameters else {}
        self.batching_parameters = parameters if options.enable_batching else None
        for body in warmup_bodies if options.enable_model_warmup else ():
            self.predict(body)

    def predict(self, body):
        signature, inputs = json_rules.decode(body, self.definitions)
        run = functools.partial(self.model.run, signature)
        if self.batching_parameters is None:
            return json_rules.encode(run(inputs))
        (result,) = batcher.run_batched(run, [inputs], self.batching_parameters)
        if isinstance(result, StatusError):
            raise result
        return json_rules.encode(result)


class Handler(BaseHTTPRequestHandler):
    """The server has `models`, which maps a name and then a version number to a `Servable`, and `labels`."""

    def do_GET(self):
        version, servable = self.find_servable("/metadata")
        if servable:
            metadata = {"signature_def": {"signature_def": servable.definitions}}
            self.reply(200, json.dumps({"model_spec": {"version": str(version)}, "metadata": metadata}))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if servable := self.find_servable(":predict")[1]:
            try:
                self.reply(200, servable.predict(body))
            except StatusError as error:
                status = 400 if error.code in (INVALID_ARGUMENT, FAILED_PRECONDITION) else 500
                self.reply(status, json.dumps({"error": str(error)}))

    def find_servable(self, action):
        route = ROUTE.fullmatch(self.path)
        if route and route[4] == action and (versions := self.server.models.get(unquote(route[1]))):
            version = self.server.labels.get(route[3]) if route[3] else int(route[2] or max(versions))
            if version in versions:
                return version, versions[version]
        self.reply(404, json.dumps({"error": "Servable not found for request"}))
        return None, None

    def reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())


def run_server(models, flags, labels):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name, default in FLAGS.items():
        parser.add_argument(f"--{name}", type=json.loads, default=default)
    options = parser.parse_args(flags)
    if not (options.xla_cpu_compilation_enabled or options.xla_gpu_compilation_enabled):
        disable_xla_compilation()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.labels = labels
    server.models = {
        name: {int(Path(each["directory"]).name): Servable(options, **each) for each in versions}
        for name, versions in models.items()
    }
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    run_server(**json.loads(sys.stdin.readline()))
