"""What a search returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

import numpy as np

from ccframe.model.alignment import Alignment, Alignments
from ccframe.model.map import Map

Columns = dict[str, np.ndarray]
"""Equally long arrays by column name. Text has dtype object. A missing value is NaN or None."""


@dataclass(frozen=True)
class Hit:
    """One template's row. Every column is an attribute: `hit.template`, `hit.rc`, `hit.evalue`."""

    columns: Mapping[str, Any]
    alignment: Alignment = field(repr=False)

    def __getattr__(self, name: str) -> Any:
        if name == "columns" or name not in self.columns:
            raise AttributeError(f"a hit has no column {name!r}")
        return self.columns[name]


@dataclass(frozen=True, eq=False)
class Hits(Sequence[Hit]):
    """One query's hits, best first, held by column."""

    query: Map
    columns: Columns
    alignments: Alignments
    info: Mapping[str, Any] = field(default_factory=dict)  # how they were got; holds JSON values only

    def __len__(self) -> int:
        return len(self.alignments)

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> Hits: ...
    def __getitem__(self, index: int | slice) -> Hit | Hits:
        if isinstance(index, slice):
            return self.take(np.arange(len(self))[index])
        row = {name: column.item(index) for name, column in self.columns.items()}
        return Hit(
            {name: None if value != value else value for name, value in row.items()}, self.alignments[index]
        )

    def take(self, indices: np.ndarray) -> Hits:
        columns = {name: column[indices] for name, column in self.columns.items()}
        return replace(self, columns=columns, alignments=self.alignments.take(indices))
