"""Times `read_tables` on a large edge list with string ids, and reports the process's peak memory.

python benchmarks/reading.py [--edges N] [--nodes N] [--layout csv|quoted|whitespace]
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tfgnn_zoo.tables import read_tables


def write_edges(path: Path, num_edges: int, num_nodes: int, layout: str) -> None:
    rng = np.random.default_rng(0)
    ids = pa.array([f"user-{number:012x}" for number in rng.integers(2**48, size=num_nodes)])
    table = pa.table({end: ids.take(rng.integers(num_nodes, size=num_edges)) for end in ("source", "target")})
    options = pyarrow.csv.WriteOptions(
        delimiter=" " if layout == "whitespace" else ",",
        quoting_style="all_valid" if layout == "quoted" else "none",
    )
    pyarrow.csv.write_csv(table, path, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--layout", choices=("csv", "quoted", "whitespace"), default="csv")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "edges.txt"
        # Written by another process, whose memory does not count towards this one's peak.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(write_edges, (path, arguments.edges, arguments.nodes, arguments.layout))
        start, cpu_start = time.perf_counter(), time.process_time()
        graph = read_tables(path)
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
        gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts in KiB.
        times = f"{seconds:.1f} s, {cpu_seconds:.1f} s of CPU"
        print(f"{path.stat().st_size / 1e6:.0f} MB, {graph}: {times}, {gigabytes:.2f} GB at peak")


if __name__ == "__main__":
    main()
