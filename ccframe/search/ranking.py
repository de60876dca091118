"""The templates that one part of a query was aligned to."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ccframe.model import Alignments, Columns
from ccframe.model.alignment import TIE_BREAK
from ccframe.model.columns import EVALUE
from ccframe.search.plugin_calls import PluginCalls

NONE = np.empty(0, np.int64)


class Scored(NamedTuple):
    """Alignments with their per-pair columns, in no order."""

    templates: np.ndarray  # as `Targets` numbers them
    alignments: Alignments
    columns: Columns


@dataclass(frozen=True, eq=False)
class Ranking:
    """Rows, best first."""

    calls: PluginCalls
    positions: np.ndarray  # of the part, in the whole query
    library_size: int  # that its statistics are for
    shortlist: np.ndarray  # the most promising first: waves take them from the front
    templates: np.ndarray
    columns: Columns
    _pool: Alignments  # left in the order that they were made in, since most are never reported
    _rows: np.ndarray  # in the pool

    def __len__(self) -> int:
        return len(self.templates)

    @property
    def merit(self) -> np.ndarray:
        """The ranking score, turned so that higher is better."""
        method = self.calls.method
        return self.columns[method.scorer] * (1 if method.higher_is_better else -1)

    def alignments(self) -> Alignments:
        """In positions of the part."""
        return self._pool.take(self._rows)

    def spans(self) -> np.ndarray:
        """Each row's first and last position in the part."""
        return np.column_stack([ends[self._rows, 0] for ends in self._pool.bounds()])

    def scored(self) -> Scored:
        return Scored(self.templates, self.alignments(), self.columns)

    def rows_of(self, templates: np.ndarray) -> np.ndarray:
        """The best row of each of these, which must all have one."""
        order = np.argsort(self.templates, kind="stable")
        return order[np.searchsorted(self.templates, templates, sorter=order)]

    def passing(self) -> np.ndarray:
        """A mask of the rows that the user's E-value cut and the paper's filter let through."""
        request, passes = self.calls.method.request, np.ones(len(self), bool)
        if request.evalue is not None:
            passes &= self.columns[EVALUE] <= request.evalue
        if request.significant:
            passes &= self.columns["significant"].astype(bool)
        return passes

    def take(self, rows: np.ndarray | slice) -> Ranking:
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(self, templates=self.templates[rows], columns=columns, _rows=self._rows[rows])

    def including(self, more: Scored) -> Ranking:
        """With more rows, and the statistics of all that it then has."""
        if not len(more.templates):
            return self
        columns = more.columns
        if len(self):
            shared = [name for name in columns if name in self.columns]
            columns = {name: np.concatenate([self.columns[name], columns[name]]) for name in shared}
        joined = replace(
            self,
            templates=np.concatenate([self.templates, more.templates]),
            columns=self.calls.per_query(columns, self.library_size),
            _pool=Alignments.concatenate([self._pool, more.alignments]),
            _rows=np.concatenate([self._rows, len(self._pool) + np.arange(len(more.templates))]),
        )
        tie_breaks = joined._pool.column(TIE_BREAK)[joined._rows]
        return joined.take(self.calls.targets.best_first(joined.templates, joined.merit, tie_breaks))
