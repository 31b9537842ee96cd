"""SavedModels for TF Serving."""

from tfgnn_zoo.serving.exporting import export

__all__ = ["export"]
