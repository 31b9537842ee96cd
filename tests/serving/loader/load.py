"""Sends many requests to the C++ loader from several threads, and prints what happened as JSON.

It reads one line of JSON: `folder`, `definitions`, `valid` (bodies with their answers), `malformed` (bodies),
`count` and `threads`. Every tenth request is malformed.
"""

import json
import os
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from tests.serving.loader import json_rules
from tests.serving.loader.c_api import INVALID_ARGUMENT, LoadedModel, StatusError

ROUNDS = 10


def agrees(answer, expected):
    """Whether each expected output is in the answer: text exactly, and numbers to 1e-5."""
    return all(
        answer[name].shape == np.shape(values)
        and (
            answer[name].tolist() == np.asarray(values).tolist()
            if answer[name].dtype == object
            else np.allclose(answer[name], values, rtol=0, atol=1e-5)
        )
        for name, values in expected.items()
    )


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def run(folder, definitions, valid, malformed, count, threads):
    model = LoadedModel(folder, definitions)

    def outcome(number):
        is_malformed = number % 10 == 9
        body, expected = (
            (malformed[number // 10 % len(malformed)], None)
            if is_malformed
            else valid[(number - number // 10) % len(valid)]
        )
        signature, inputs = json_rules.decode(body, definitions)
        try:
            answer = model.run(signature, inputs)
        except StatusError as error:
            return "refused" if is_malformed and error.code == INVALID_ARGUMENT else "wrong"
        if "errors" in answer and any(answer["errors"]):
            return "refused" if is_malformed else "wrong"
        if "k" in inputs:
            answer = {name: answer[name][:, : inputs["k"].max()] for name in ("ids", "scores")}
        return "right" if not is_malformed and agrees(answer, expected) else "wrong"

    outcomes, megabytes, start = Counter(right=0, refused=0, wrong=0), [], time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        for numbers in np.array_split(np.arange(count), ROUNDS):
            outcomes.update(pool.map(outcome, numbers.tolist()))
            megabytes.append(round(resident_megabytes(), 1))
    return {"outcomes": outcomes, "megabytes": megabytes, "seconds": round(time.perf_counter() - start, 1)}


if __name__ == "__main__":
    print(json.dumps(run(**json.loads(sys.stdin.readline()))))
