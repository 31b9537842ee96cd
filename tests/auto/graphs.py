import numpy as np
import pandas as pd


def tables(nodes=90, seed=0):
    """Three teams that mostly talk among themselves. `age` is noise, and every tenth label is blank."""
    rng = np.random.default_rng(seed)
    ids, teams = np.array([f"{row:03}" for row in range(nodes)]), np.arange(nodes) % 3
    source, step = rng.integers(nodes, size=(2, 4 * nodes))
    edges = pd.DataFrame({"from": ids[source], "to": ids[(source + 3 * step) % nodes]})
    labels = np.where(np.arange(nodes) % 10 == 9, "", np.array(["red", "green", "blue"])[teams])
    return edges, pd.DataFrame({"id": ids, "age": rng.normal(40, 9, nodes).round(1), "team": labels})
