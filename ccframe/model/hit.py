"""What a search returns."""

from __future__ import annotations

import html
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ccframe.model import pairwise
from ccframe.model.alignment import Alignment, Alignments
from ccframe.model.assembly import Assembly
from ccframe.model.columns import DERIVED, EVALUE, FROM_INFO, PROB, RC, STANDARD, Columns
from ccframe.model.errors import InputError, OptionError, StoreError
from ccframe.model.info import SearchInfo
from ccframe.model.map import Map
from ccframe.model.pairwise import Pairwise
from ccframe.model.reason import Reason, flaw_of
from ccframe.model.verdict import LIKELY, Candidate, Membership, Verdict

if TYPE_CHECKING:
    import pandas as pd

_NOTEBOOK_ROWS = 20


@dataclass(frozen=True)
class Hit:
    """One template's row. Every column is an attribute: `hit.template`, `hit.evalue`, `hit.rmsd`."""

    columns: Mapping[str, Any]
    alignment: Alignment = field(repr=False)
    _hits: Hits = field(repr=False, compare=False)
    _row: int = field(repr=False, compare=False)

    def __getattr__(self, name: str) -> Any:
        if name != "columns" and name in self.columns:
            return self.columns[name]
        if name in STANDARD:
            return None
        if name not in DERIVED:
            raise AttributeError(f"a hit has no column {name!r}")
        return getattr(self._pairwise, name) if name in pairwise.COLUMNS else self.alone.values(name)[0]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.columns, *DERIVED]

    @cached_property
    def _pairwise(self) -> Pairwise:
        return Pairwise(self)

    @property
    def info(self) -> SearchInfo:
        return self._hits.info

    @property
    def positions(self) -> np.ndarray:
        """Those of the query that were searched: its domain's."""
        parts = self._hits.parts
        own = (part for part in parts if len(parts) == 1 or part.number == self.domain)
        return next((part.positions for part in own), np.arange(len(self.query_map)))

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


@dataclass(frozen=True, eq=False)
class Part:
    """What a search found for one domain besides its reported hits, whatever `top` and `evalue` were."""

    number: int  # from 1, along the chain
    positions: np.ndarray = field(repr=False)  # in the query, from 0
    range: str  # the same in the file's own numbers, as `--range` takes them
    scores: np.ndarray = field(repr=False)  # the ranking scores of all that was aligned, best first
    leaders: Hits = field(repr=False)  # the best hit, and the best of another fold
    membership: Membership | None = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class Domain(Part):
    """A part of a query that was searched by itself. A query that was not split is its one domain."""

    hits: Hits = field(repr=False)

    @cached_property
    def best(self) -> Hit | None:
        return self.leaders[0] if len(self.leaders) else None

    @cached_property
    def runner_up(self) -> Hit | None:
        """The best hit of another fold or, without labels, of a protein that is no copy of the best."""
        return self.leaders[1] if len(self.leaders) > 1 else None

    @cached_property
    def verdict(self) -> Verdict:
        best, runner_up = (_candidate(hit) if hit else None for hit in (self.best, self.runner_up))
        verdict = Verdict(best, runner_up)
        if len(self.positions) < len(self.hits.query):
            verdict = Verdict(best, runner_up, self.number, self.range)
        return replace(verdict, reason=self._reason(verdict))

    @property
    def superfamily(self) -> str | None:
        """The best hit's, where that is likely."""
        if self.membership and self.membership.prob >= LIKELY and self.verdict.status != "unconvincing":
            return self.membership.superfamily
        return None

    def _reason(self, verdict: Verdict) -> Reason | None:
        query, info = self.hits.query, self.hits.info
        if verdict.status in ("convincing", "uncalibrated"):
            return None
        if verdict.best is None and info.libraries and not info.searched:
            return Reason.EXCLUDED
        if isinstance(query, Assembly):
            return Reason.NO_INTERFACE if verdict.status == "unconvincing" else None
        if flaw := flaw_of(query, self.positions):
            return flaw
        return None if verdict.best is None or verdict.best.matches else Reason.NO_MATCH


def _candidate(hit: Hit) -> Candidate:
    stored = {
        name: hit.columns.get(name) for name in ("template", "label", "fold", "fold_name", RC, EVALUE, PROB)
    }
    scorer, stored["description"] = hit.info.scorer, hit.template_description
    return Candidate(**stored, scorer=scorer, score=hit.columns.get(scorer), cut=hit.qauthor_cut)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False, repr=False)
class Hits(Sequence[Hit]):
    """One query's hits, best first, held by column."""

    query: Map
    columns: Columns
    alignments: Alignments
    info: SearchInfo = field(default_factory=SearchInfo)
    find_template: Callable[[Hit], Map] | None = None
    parts: Sequence[Part] = ()  # without any, the query is one domain and these are all its hits

    def __post_init__(self) -> None:
        if not isinstance(self.info, SearchInfo):
            object.__setattr__(self, "info", SearchInfo.of(self.info))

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
        return self.info.scorer

    @property
    def domains(self) -> list[Domain]:
        """In the order of the chain, with those that have no hits."""
        return list(self._domains)

    @cached_property
    def _domains(self) -> list[Domain]:
        domains = []
        for part in self.parts or [self._undivided()]:
            own = self if len(self.parts) < 2 else self.take(self.columns["domain"] == part.number)
            own = replace(own, parts=[part])
            leaders = replace(own, columns=part.leaders.columns, alignments=part.leaders.alignments)
            domains.append(Domain(**vars(replace(part, leaders=leaders)), hits=own))
        return domains

    def _undivided(self) -> Part:
        folds = self.values("fold")
        rivals = (row for row in range(1, len(self)) if not folds[0] or folds[row] != folds[0])
        leaders = self.take(np.array([0, *islice(rivals, 1)][: len(self)], int))
        scores = np.array(self.values(self.scorer), float)
        return Part(1, np.arange(len(self.query)), self.query.range_text(), scores, leaders)

    def take(self, indices: np.ndarray | slice) -> Hits:
        """The hits at these indices, or where this mask is true."""
        indices = np.arange(len(self))[indices]
        columns = {name: column[indices] for name, column in self.columns.items()}
        return replace(self, columns=columns, alignments=self.alignments.take(indices))

    def check_names(self, names: Iterable[str]) -> None:
        known = dict.fromkeys([*STANDARD, *self.columns, *DERIVED])
        for name in names:
            if name not in known:
                raise OptionError(f"unknown column {name!r}; choose from {', '.join(known)}")

    def values(self, name: str) -> list[Any]:
        """A stored or derived column as plain Python values, with None for missing ones."""
        if name in self.columns:
            column = self.columns[name]
            missing = column != column
            return (np.where(missing, np.array(None), column) if missing.any() else column).tolist()
        if name in pairwise.COLUMNS:
            return [getattr(each, name) for each in self._pairwise]
        if name == "target":
            return self.values("template")
        if name == "bits":
            sign = 1 if self.info.higher_is_better else -1
            return [None if score is None else sign * score for score in self.values(self.scorer)]
        if name == "description":
            return [self.query.description or None] * len(self)
        if name == "copies":
            return [",".join(self.info.copies) or None] * len(self)
        return [self.info[name] if name in FROM_INFO else None] * len(self)

    @cached_property
    def _pairwise(self) -> list[Pairwise]:
        return [Pairwise(hit) for hit in self]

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

    def place_names(self) -> list[str]:
        """The columns that say where hits lie, by the files' own numbers."""
        try:
            self.values("tauthor")
        except (InputError, StoreError):  # stored hits outlive their library, which alone has those numbers
            return ["qauthor", "qauthor_cut", "tstart", "tend"]
        return ["qauthor", "qauthor_cut", "tauthor"]

    def to_pandas(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """One row for each hit, with positions from 0 and `info` as `attrs`. It needs pandas.

        `columns` may name derived ones, such as `rmsd`. By default they are the stored and the table's.
        """
        import pandas as pd

        if columns is None:
            columns = [*self.columns, *self.place_names()]
        names = [columns] if isinstance(columns, str) else list(columns)
        self.check_names(names)
        frame = pd.DataFrame({n: self.columns[n] if n in self.columns else self.values(n) for n in names})
        frame.attrs.update(self.info)
        return frame

    def _repr_html_(self) -> str:
        shown = self[:_NOTEBOOK_ROWS]
        names = [name for name in self.columns if any(value is not None for value in shown.values(name))]
        how = ", ".join(f"{key} {self.info[key]}" for key in ("representation", "scorer") if self.info[key])
        caption = f"{self.query.id}: {len(shown)} of {len(self)} hits; positions from 0; {how}"
        rows = "".join(map(_html_row, zip(*map(shown.values, names), strict=True)))
        return f"<table><caption>{html.escape(caption)}</caption>{_html_row(names, 'th')}{rows}</table>"


def _html_row(values: Sequence[Any], tag: str = "td") -> str:
    texts = ("" if v is None else f"{v:.3g}" if isinstance(v, float) else str(v) for v in values)
    return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in texts)}</tr>"
