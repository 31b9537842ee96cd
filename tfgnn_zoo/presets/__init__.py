"""Trained models as folders of data. Listing them and reading their recipes does not import TensorFlow."""

from tfgnn_zoo.presets.catalog import locate, names, recipe, scores
from tfgnn_zoo.presets.recipes import Recipe

__all__ = ["Recipe", "locate", "names", "recipe", "scores"]
