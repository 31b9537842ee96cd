"""Peak memory of an epoch of each of `zoo.train`'s node recipes, beside the estimate by which it samples.

python benchmarks/full_graph_memory.py NODES EDGES FEATURES

With TFGNN_ZOO_MEMORY_GB below the estimate, it measures the sampled recipes.
"""

import resource
import sys
from dataclasses import replace

import numpy as np
import psutil

import tfgnn_zoo as zoo
from tfgnn_zoo.auto import candidates, scaling
from tfgnn_zoo.presets import training

nodes, edges, width = map(int, sys.argv[1:])
rng = np.random.default_rng(0)
graph = zoo.Graph.from_edges(
    *rng.integers(nodes, size=(2, edges), dtype=np.int32),
    features=rng.random((nodes, width), np.float32),
    labels=rng.integers(10, size=nodes),
)
graph = zoo.splits.nodes(graph)
before = psutil.Process().memory_info().rss
listed, _ = scaling.fitted_to_memory(graph, candidates.for_nodes(graph, {}))
for candidate in listed:
    recipe = replace(candidate.recipe, epochs=1)
    training.train(recipe, graph, scaling.callbacks_for(recipe))
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    estimate = scaling.needed_by(recipe, graph)
    print(f"{candidate.name}: {peak / 1e9:.2f} GB at the peak so far, {estimate / 1e9:.2f} GB estimated")
