"""Reports on trained models, the plots in them, and explanations of single predictions."""

from tfgnn_zoo.report.answer_plots import plot_calibration, plot_confusion, plot_precision_recall, plot_values
from tfgnn_zoo.report.embedding_plot import plot_embeddings
from tfgnn_zoo.report.explaining import Explanation, explain
from tfgnn_zoo.report.explanation_plot import plot_explanation
from tfgnn_zoo.report.held_out import Outcomes, outcomes
from tfgnn_zoo.report.learning_plot import plot_learning_curves
from tfgnn_zoo.report.page import render

__all__ = [
    "Explanation",
    "Outcomes",
    "explain",
    "outcomes",
    "plot_calibration",
    "plot_confusion",
    "plot_embeddings",
    "plot_explanation",
    "plot_learning_curves",
    "plot_precision_recall",
    "plot_values",
    "render",
]
