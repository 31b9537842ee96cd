"""From a graph to a good model, with nothing to tune."""

from tfgnn_zoo.auto.training import train

__all__ = ["train"]
