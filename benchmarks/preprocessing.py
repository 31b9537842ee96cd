"""Times the structural preprocessing layers: `python benchmarks/preprocessing.py debian tolokers`."""

import resource
import sys
import time

import tensorflow as tf

from tfgnn_zoo import datasets, preprocessing, tensors

LAYERS = {
    "Degree()": preprocessing.Degree(),
    "PageRank()": preprocessing.PageRank(),
    "ClusteringCoefficient()": preprocessing.ClusteringCoefficient(),
    "CycleCounts([3])": preprocessing.CycleCounts([3]),
    "CycleCounts([4])": preprocessing.CycleCounts([4]),
    "VirtualNode()": preprocessing.VirtualNode(),
    "VirtualEdges()": preprocessing.VirtualEdges(),
}


def main(names: list[str]) -> None:
    for name in names:
        graph = datasets.load(name)
        print(f"{name}: {graph.num_nodes} nodes, {graph.adjacency.nnz} adjacency entries")
        features, block = tf.ones((graph.num_nodes, 1)), tensors.to_block(graph.adjacency)
        for label, layer in LAYERS.items():
            start, outcome = time.perf_counter(), "done"
            try:
                layer(features, block)
            except tf.errors.InvalidArgumentError:
                outcome = "refused"
            seconds = time.perf_counter() - start
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
            print(f"  {label:24} {outcome} in {seconds:.2f} s; the process has peaked at {peak} MB")


if __name__ == "__main__":
    main(sys.argv[1:])
