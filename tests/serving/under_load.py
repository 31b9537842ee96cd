"""A mix of valid and malformed requests, sent to the C++ loader from 8 threads."""

import numpy as np

from tests.serving import questions
from tests.serving.servers import definitions, loader_process
from tfgnn_zoo.client import request_body
from tfgnn_zoo.serving.readme import signatures_of

# What to send in place of an input, wherever a signature has it.
FAULTS = [
    ("num_nodes", lambda values: np.array([10**12])),
    ("num_nodes", lambda values: np.tile(values, 2)),
    ("source", lambda values: np.full_like(values, 10**9)),
    ("target", lambda values: np.full_like(values, -1)),
    ("target", lambda values: values[1:]),
    ("pair_target", lambda values: values + 10**6),
    ("features", lambda values: values[:, 1:]),
    ("features", lambda values: values * np.nan),
    ("feature_columns", lambda values: values + 10**6),
    ("keywords", lambda values: np.tile(values, 2)),
    ("ids", lambda values: values + " unknown"),
    ("ids", lambda values: values[0, ...]),
    ("neighbors", lambda values: values + " unknown"),
    ("neighbors", lambda values: values[:, 0]),
    ("k", lambda values: values * 10**9),
    ("k", lambda values: -values),
]


def run(model, version, stored, count, variants):
    """Returns the outcomes, and the process's resident memory after each tenth of the requests."""
    signatures, asked = signatures_of(version), []
    for seed in range(variants):
        asked += questions.about_graph(model, signatures, questions.piece(model, stored, 10 + 7 * seed))
        asked += questions.about_stored(model, signatures, stored, seed)
    valid = [
        (request_body(name, inputs), {key: np.asarray(values).tolist() for key, values in expected.items()})
        for name, inputs, expected in asked
    ]
    malformed = [
        request_body(name, signatures[name].checked(inputs | {key: spoil(inputs[key])}))
        for name, inputs in {question.signature: question.inputs for question in asked}.items()
        for key, spoil in FAULTS
        if key in inputs
    ]
    job = {"folder": str(version), "definitions": definitions(version), "count": count, "threads": 8}
    with loader_process("load", job | {"valid": valid, "malformed": malformed}) as result:
        return result | {"distinct": {"valid": len(valid), "malformed": len(malformed)}}
