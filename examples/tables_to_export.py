"""Goes from two untidy tables to an export, and asks it about customers whom it has never seen.

It writes `churn/` in the current folder.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import tensorflow as tf

import tfgnn_zoo as zoo

folder = Path("churn")
folder.mkdir(exist_ok=True)

# Made-up customers. One leaves if most of those whom they talk to are prepaid, whatever their own plan.
rng = np.random.default_rng(0)
ids, prepaid = np.array([f"{number:05}" for number in range(600)]), rng.random(600) < 0.5
ends = rng.integers(600, size=(1500, 2))
left = np.bincount(ends.ravel(), prepaid[ends[:, ::-1]].ravel() - 0.5, 600) > 0
calls = pd.DataFrame(ids[ends], columns=["Caller", "Callee"])
customers = pd.DataFrame(
    {
        "Customer ID": ids,
        "Monthly Bill": [f"{bill:.2f} €".replace(".", ",") for bill in rng.normal(40, 10, 600)],
        "Plan": np.where(prepaid, "prepaid", rng.choice([" family ", "business", ""], 600)),
        "Age": np.where(rng.random(600) < 0.1, "N/A", rng.integers(18, 80, 600).astype(str)),
        "Churned": np.where(rng.random(600) < 0.2, "", np.where(left, "yes", "no")),
    }
)
# As a spreadsheet might save them: semicolons, a byte-order mark, and some rows twice.
calls.to_csv(folder / "calls.tsv", sep="\t", index=False)
pd.concat([customers, customers[:5]]).to_csv(
    folder / "customers.csv", sep=";", index=False, encoding="utf-8-sig"
)

graph = zoo.read_tables(folder / "calls.tsv", folder / "customers.csv", label="Churned", report=print)
model = zoo.train(graph, task="node", time_limit=8)
version = model.export(folder / "served", graph=graph)
print(f"{version / 'README.md'} names each input, and has a curl line for TF Serving.")

# Without a server, TensorFlow runs the same signature. These two differ only in whom they talk to.
export = tf.saved_model.load(version)
answer = export.signatures["new_nodes"](
    monthly_bill=tf.constant([45.0, 45.0]),
    plan=tf.constant(["family", "family"]),
    age=tf.constant([np.nan, np.nan]),
    neighbors=tf.constant([ids[prepaid][:5], ids[~prepaid][:5]]),
)
assert not any(answer["errors"].numpy()), answer["errors"]  # Such as an unknown id among the neighbours.
verdicts = answer["classes"].numpy().astype(str).tolist()
print(f"Will they leave? With prepaid friends: {verdicts[0]}. With others: {verdicts[1]}.")
