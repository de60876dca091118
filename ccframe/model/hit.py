"""What a search returns."""

from __future__ import annotations

import html
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ccframe.model.alignment import Alignment, Alignments
from ccframe.model.errors import InputError
from ccframe.model.map import Map

if TYPE_CHECKING:
    import pandas as pd

Columns = dict[str, np.ndarray]
"""Equally long arrays by column name. Text has dtype object. A missing value is NaN or None."""

_NOTEBOOK_ROWS = 20
_FOLD_SUMMARY = ("template", "label", "fold", "fold_name", "rc", "evalue", "domain", "domain_range")


@dataclass(frozen=True)
class Hit:
    """One template's row. Every column is an attribute: `hit.template`, `hit.rc`, `hit.evalue`."""

    columns: Mapping[str, Any]
    alignment: Alignment = field(repr=False)
    _hits: Hits = field(repr=False, compare=False)
    _row: int = field(repr=False, compare=False)

    def __getattr__(self, name: str) -> Any:
        if name == "columns" or name not in self.columns:
            raise AttributeError(f"a hit has no column {name!r}")
        return self.columns[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.columns]

    @property
    def info(self) -> Mapping[str, Any]:
        return self._hits.info

    @property
    def query_map(self) -> Map:
        return self._hits.query

    @cached_property
    def template_map(self) -> Map:
        if self._hits.find_template is None:
            raise InputError(f"the hit to {self.template} came without its template")
        return self._hits.find_template(self)

    @property
    def alone(self) -> Hits:
        """A list of just this hit."""
        return self._hits.take(np.array([self._row]))

    def _repr_html_(self) -> str:
        return f"<table>{''.join(_html_row(item) for item in self.columns.items())}</table>"


@dataclass(frozen=True, eq=False, repr=False)
class Hits(Sequence[Hit]):
    """One query's hits, best first, held by column."""

    query: Map
    columns: Columns
    alignments: Alignments
    info: Mapping[str, Any] = field(default_factory=dict)  # how they were got; holds JSON values only
    find_template: Callable[[Hit], Map] | None = None

    def __len__(self) -> int:
        return len(self.alignments)

    def __repr__(self) -> str:
        best = f", best {self[0].template}" if len(self) else ""
        return f"<Hits of {self.query.id}: {len(self)} hits{best}>"

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> Hits: ...
    def __getitem__(self, index: int | slice) -> Hit | Hits:
        if isinstance(index, slice):
            return self.take(index)
        row = {name: column.item(index) for name, column in self.columns.items()}
        values = {name: None if value != value else value for name, value in row.items()}
        return Hit(values, self.alignments[index], self, index)

    @property
    def scorer(self) -> str:
        """The name of the column that ranks them."""
        return self.info.get("scorer", "rc")

    def take(self, indices: np.ndarray | slice) -> Hits:
        """The hits at these indices, or where this mask is true."""
        indices = np.arange(len(self))[indices]
        columns = {name: column[indices] for name, column in self.columns.items()}
        return replace(self, columns=columns, alignments=self.alignments.take(indices))

    def values(self, name: str) -> list[Any]:
        """A column as plain Python values, with None for missing ones, or for all if it is absent."""
        if name not in self.columns:
            return [None] * len(self)
        column = self.columns[name]
        missing = column != column
        return (np.where(missing, np.array(None), column) if missing.any() else column).tolist()

    def by_fold(self) -> Hits:
        """Each domain's best hit in each fold, with the number of hits that it stands for as `fold_hits`.

        A template without a label is a fold of its own.
        """
        rows = zip(self.values("domain"), self.values("fold"), self.values("template"), strict=True)
        keys = [(domain, fold, None if fold else template) for domain, fold, template in rows]
        first: dict[tuple[Any, ...], int] = {}
        for row, key in enumerate(keys):
            first.setdefault(key, row)
        best = self.take(np.array(list(first.values()), int))
        counts = np.array(list(Counter(keys).values()), int)
        return replace(best, columns={**best.columns, "fold_hits": counts})

    def leading_folds(self) -> list[dict[str, Any]]:
        """The best hits of each domain's two best folds, as JSON values: all that a verdict needs."""
        folds = self.by_fold()
        seen: Counter[int | None] = Counter()
        leaders = []
        for row, domain in enumerate(folds.values("domain")):
            seen[domain] += 1
            if seen[domain] <= 2:
                leaders.append({name: folds[row].columns.get(name) for name in (*_FOLD_SUMMARY, self.scorer)})
        return leaders

    def to_pandas(self) -> pd.DataFrame:
        """One row for each hit, with positions from 0 and `info` as `attrs`. It needs pandas."""
        import pandas as pd

        frame = pd.DataFrame(self.columns)
        frame.attrs.update(self.info)
        return frame

    def _repr_html_(self) -> str:
        shown = self[:_NOTEBOOK_ROWS]
        names = [name for name in self.columns if any(value is not None for value in shown.values(name))]
        how = ", ".join(f"{key} {self.info[key]}" for key in ("representation", "scorer") if key in self.info)
        caption = f"{self.query.id}: {len(shown)} of {len(self)} hits; positions from 0; {how}"
        rows = "".join(map(_html_row, zip(*map(shown.values, names), strict=True)))
        return f"<table><caption>{html.escape(caption)}</caption>{_html_row(names, 'th')}{rows}</table>"


def _html_row(values: Sequence[Any], tag: str = "td") -> str:
    texts = ("" if v is None else f"{v:.3g}" if isinstance(v, float) else str(v) for v in values)
    return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in texts)}</tr>"
