"""Exact records of the rows and edges that a model was trained on, so that it is never scored on them."""
