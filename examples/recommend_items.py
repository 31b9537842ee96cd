"""Recommends films to users, from nothing but a table of who watched what."""

import keras
import numpy as np
import pandas as pd

import tfgnn_zoo as zoo

# Made-up viewings. Each user likes one of five genres, and now and then watches anything.
rng = np.random.default_rng(0)
genres = np.array(["comedy", "horror", "western", "musical", "noir"])
users, likes = np.array([f"user-{number}" for number in range(200)]), rng.choice(genres, 200)
viewer = rng.integers(200, size=3000)
watched = np.where(rng.random(3000) < 0.9, likes[viewer], rng.choice(genres, 3000))
viewings = pd.DataFrame({"user": users[viewer], "movie": [f"{each}-{rng.integers(40)}" for each in watched]})

# These column names make the graph bipartite. With others, pass bipartite=True.
graph = zoo.read_tables(viewings, report=print)
split = zoo.splits.edges(graph, validation=0.05, test=0.10, seed=0)

keras.utils.set_random_seed(0)
model = zoo.LinkPredictor(zoo.encoders.GraphSAGE([32, 32]))
stop = keras.callbacks.EarlyStopping("val_auc", mode="max", patience=20, restore_best_weights=True)
model.fit(split, epochs=200, callbacks=[stop], verbose=0)
scores = model.evaluate(split, split="test", return_dict=True)
print(f"AUC on the held-out viewings: {scores['auc']:.1%}")

rows, _ = model.recommend(graph, graph.rows(users), k=5)
films = [graph.ids[found[found >= 0]] for found in rows]  # A negative row pads a short list.
for user, genre, suggested in zip(users[:3], likes, films, strict=False):
    print(f"{user} likes {genre}: {', '.join(suggested)}")
