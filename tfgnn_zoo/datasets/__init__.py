"""Public datasets, and the one that ships with the package."""

from tfgnn_zoo.datasets.cards import Card, card, names
from tfgnn_zoo.datasets.loading import load

__all__ = ["Card", "card", "load", "names"]
