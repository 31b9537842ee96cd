"""Graphs from tables, and tables from results. Nothing here imports TensorFlow."""

from tfgnn_zoo.tables.kinds import KINDS
from tfgnn_zoo.tables.options import LABEL_KINDS
from tfgnn_zoo.tables.pairs import read_pairs
from tfgnn_zoo.tables.reading import build_graph, infer_schema, read_tables
from tfgnn_zoo.tables.reporting import TableWarning
from tfgnn_zoo.tables.schema import Schema
from tfgnn_zoo.tables.writing import write_table

__all__ = [
    "KINDS",
    "LABEL_KINDS",
    "Schema",
    "TableWarning",
    "build_graph",
    "infer_schema",
    "read_pairs",
    "read_tables",
    "write_table",
]
