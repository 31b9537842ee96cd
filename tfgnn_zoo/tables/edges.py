"""The endpoints of an edge table, and the nodes that they name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.tables.ids import find_id_rows, standardize_ids, to_id_keys
from tfgnn_zoo.tables.kinds import as_text
from tfgnn_zoo.tables.table import Table


@dataclass(frozen=True)
class Endpoints:
    """The source and target columns, dictionary-encoded.

    Attributes:
        table: The edge table.
        columns: The names of the source and target columns.
        codes: For the sources and for the targets, each edge's index into that column's `ids`.
        ids: The distinct ids of each column.
        prefixes: What stands before the ids of each column, if anything.
    """

    table: Table
    columns: tuple[str, str]
    codes: tuple[np.ndarray, ...]
    ids: tuple[pd.Index, ...]
    prefixes: Sequence[str] = ()

    @classmethod
    def from_table(cls, table: Table, source: str, target: str) -> Self:
        columns = source, target
        if table.lists_all_nodes:
            cells = [table.frame[column].astype("category").cat for column in columns]
            ids = tuple(pd.Index(as_text(pd.Series(column.categories))) for column in cells)
            return cls(table, columns, tuple(column.codes.to_numpy() for column in cells), ids)
        codes, ids = zip(*map(table.factorize, columns), strict=True)

        def find_rows(side: int, value: str) -> np.ndarray:
            return np.asarray(ids[side] == value, bool)[codes[side]]

        for side, column in enumerate(columns):
            problem = "is blank. Give the edge both ends, or remove the row."
            table.reject_rows(find_rows(side, ""), column, problem)
        if table.delimiter:
            repeats_header = find_rows(0, source) & find_rows(1, target)
            table.reject_rows(repeats_header, source, "repeats the header. Remove that line.")
        return cls(table, columns, codes, ids)

    @cached_property
    def shared_ids(self) -> pd.Index:
        """The ids that occur both as a source and as a target."""
        return self.ids[0][find_id_rows(*self.ids) >= 0]

    def standardize(self, integer_ids: bool) -> Self:
        return replace(self, ids=tuple(standardize_ids(ids, self.table, integer_ids) for ids in self.ids))

    def add_prefixes(self, prefixes: Sequence[str]) -> Self:
        """Turns `1` into `user:1` or `item:1`, unless the column is already written so."""
        if not prefixes:
            return self
        ids = tuple(
            ids if ids.str.startswith(prefix).all() else prefix + ids
            for prefix, ids in zip(prefixes, self.ids, strict=True)
        )
        return replace(self, ids=ids, prefixes=prefixes)

    def list_node_ids(self) -> pd.Index:
        """Returns each id once: the sources in order of appearance, then the other targets."""
        ids = self.ids[0].append(self.ids[1])
        return ids[~to_id_keys(ids).duplicated()]

    def compute_node_types(self, node_ids: pd.Index) -> np.ndarray:
        """Returns whether each node is on the target side."""
        if self.prefixes:
            return np.asarray(node_ids.str.startswith(self.prefixes[1]), bool)
        is_source, is_target = (find_id_rows(node_ids, ids) >= 0 for ids in self.ids)
        if (alone := ~is_source & ~is_target).any():  # The new item i7 goes with i1 and i2, not with u1.
            forms = node_ids.str.replace("[0-9]+", "0", regex=True)
            is_target[alone] = forms[alone].isin(forms[is_target]) & ~forms[alone].isin(forms[is_source])
        return is_target

    def find_node_rows(self, node_ids: pd.Index, problem: str) -> list[np.ndarray]:
        """Returns the position in `node_ids` of each source and each target."""
        rows = [find_id_rows(ids, node_ids)[codes] for ids, codes in zip(self.ids, self.codes, strict=True)]
        unknown = [side < 0 for side in rows]
        side = int(np.argmin([mask.argmax() if mask.any() else len(mask) for mask in unknown]))
        self.table.reject_rows(unknown[side], self.columns[side], problem)
        return rows


def source_rows(graph: Graph, ids: Sequence[str]) -> np.ndarray:
    """`graph.rows`, where a source of a bipartite graph may lack its prefix."""
    if graph.node_types is None:
        return graph.rows(ids)
    return graph.rows(add_missing_prefix(to_text_ids(ids), to_text_ids(graph.ids)[graph.node_types == 0]))


def to_text_ids(ids: Sequence | np.ndarray) -> pd.Index:
    return pd.Index(as_text(pd.Series(ids)))


def add_missing_prefix(ids: pd.Index, side_ids: pd.Index) -> pd.Index:
    """Reads `1` as `user:1` where that is how the graph tells its sides apart."""
    prefixed = (side_ids[0].partition(":")[0] if len(side_ids) else "") + ":" + ids
    return substitute_unknown_ids(ids, prefixed, side_ids)


def substitute_unknown_ids(ids: pd.Index, alternatives: pd.Index, known: pd.Index) -> pd.Index:
    """Replaces each id that is not in `known` with its alternative, if that is."""
    if alternatives is ids:
        return ids
    return ids.where((find_id_rows(ids, known) >= 0) | (find_id_rows(alternatives, known) < 0), alternatives)
