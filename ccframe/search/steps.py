"""The calls into plugins, each for one query and a chunk of templates, with their answers checked."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ccframe.model import Alignments, Columns, InputError, Map, OptionError, PluginError, StoreError
from ccframe.plugin import Aligner, Batch, Statistics, Templates
from ccframe.processes import one_blas_thread
from ccframe.search.method import Method
from ccframe.search.targets import Targets

T = TypeVar("T")

_SELF_EXPLAINING = (PluginError, OptionError, StoreError)


class Steps:
    """What workers do for one query. It can be sent to another process.

    `numbers` are templates of one library, as `Targets` numbers them.
    """

    def __init__(self, query: Map, method: Method, targets: Targets) -> None:
        self.query, self.method, self.targets = query, method, targets
        self._prepared: dict[str, Any] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Steps, (self.query, self.method, self.targets)

    @cached_property
    def weights(self) -> np.ndarray:
        return self.query.to_dense(self.method.choices.representation)

    def screen(self, numbers: np.ndarray, stage: int) -> np.ndarray:
        screener: Any = self.method.screener
        settings, query = self.method.settings_of(screener), self._prepare(screener)
        templates, indices = self._locate(numbers, settings.representation)

        def call(rows: slice) -> np.ndarray:
            scores = screener.screen(query, templates, indices[rows], stage, settings)
            return _column(np.asarray(scores, float), len(indices[rows]))

        return self._guard(f"the shortlist of {screener.name}", numbers, call)

    def align(self, numbers: np.ndarray) -> Alignments:
        aligner = self.method.aligner
        settings, query = self.method.settings_of(aligner), self._prepare(aligner)
        templates, indices = self._locate(numbers, settings.representation)

        def call(rows: slice) -> Alignments:
            alignments = aligner.align(query, templates, indices[rows], settings)
            return _checked(alignments, len(self.query), templates.maps.lengths[indices[rows]])

        return self._guard(f"aligner {aligner.name}", numbers, call)

    def score(self, numbers: np.ndarray, alignments: Alignments) -> Columns:
        """The scorers' columns, and the per-pair ones of the statistics that are had for every alignment."""
        batch = self._batch(numbers, alignments)
        columns = {"aligner_score": alignments.scores}
        for name, scorer in self.method.scorers.items():
            settings = self.method.settings_of(scorer)

            def call(rows: slice, scorer: Any = scorer, settings: Any = settings) -> np.ndarray:
                some = _rows_of(batch, rows)
                return _column(np.asarray(scorer.score(some, settings), float), len(some))

            if name not in self.method.objections:
                columns[name] = self._guard(f"scorer {name}", numbers, call)
        return self._per_pair(numbers, batch, columns, reported_only=False)

    def describe(self, numbers: np.ndarray, alignments: Alignments, columns: Columns) -> Columns:
        """Add the per-pair columns of the statistics that are had for reported hits only."""
        return self._per_pair(numbers, self._batch(numbers, alignments), columns, reported_only=True)

    def per_query(self, columns: Columns, library_size: int, *, reported_only: bool) -> Columns:
        """Add the columns that need all of a query's scores."""
        for backend in self.backends(reported_only):
            with self._blamed(f"statistics backend {backend.name}"):
                added = backend.per_query(dict(columns), library_size, self.method.settings_of(backend))
                columns = {**columns, **_columns(added, len(columns["rc"]))}
                for name in backend.columns:
                    if name not in columns or columns[name].ndim != 1:
                        raise ValueError(f"it did not fill its column {name}")
        return columns

    def backends(self, reported_only: bool) -> list[Statistics]:
        return [
            backend
            for name, backend in self.method.statistics.items()
            if backend.reported_only == reported_only and name not in self.method.objections
        ]

    def _per_pair(self, numbers: np.ndarray, batch: Batch, columns: Columns, reported_only: bool) -> Columns:
        added: Columns = {}
        for backend in self.backends(reported_only):

            def call(rows: slice, backend: Statistics = backend) -> Columns:
                some, scores = _rows_of(batch, rows), {name: values[rows] for name, values in columns.items()}
                return _columns(backend.per_pair(some, scores, self.method.settings_of(backend)), len(some))

            added |= self._guard(f"statistics backend {backend.name}", numbers, call)
        return columns | added

    def _prepare(self, aligner: Aligner) -> Any:
        with self._lock, self._blamed(f"aligner {aligner.name}"):
            if aligner.name not in self._prepared:
                settings = self.method.settings_of(aligner)
                with one_blas_thread():
                    self._prepared[aligner.name] = aligner.prepare_query(self.query, settings)
            return self._prepared[aligner.name]

    def _locate(self, numbers: np.ndarray, representation: str | None) -> tuple[Templates, np.ndarray]:
        owner = int(self.targets.owners(numbers[0]))
        return self.targets.libraries[owner].templates(representation), numbers - self.targets.starts[owner]

    def _batch(self, numbers: np.ndarray, alignments: Alignments) -> Batch:
        templates, indices = self._locate(numbers, self.method.choices.representation)
        return Batch(self.query, self.weights, templates, indices, alignments)

    @contextmanager
    def _blamed(self, plugin: str) -> Iterator[None]:
        try:
            yield
        except _SELF_EXPLAINING:
            raise
        except Exception as error:
            raise PluginError(f"{plugin} failed: {_cause(error)}") from error

    def _guard(self, plugin: str, numbers: np.ndarray, call: Callable[[slice], T]) -> T:
        """Call a plugin on a whole chunk. If that fails, halve the chunk until the template is found."""
        try:
            return call(slice(None))
        except _SELF_EXPLAINING:
            raise
        except Exception as error:
            failure = error
        start, stop = 0, len(numbers)
        while stop - start > 1:
            middle = (start + stop) // 2
            try:
                call(slice(start, middle))
                start = middle
            except Exception:
                stop = middle
        where = f"a batch of {len(numbers)} templates"
        try:
            call(slice(start, stop))
        except Exception as error:
            where, failure = f"template {self.targets.ids[numbers[start]]}", error
        raise PluginError(f"{plugin} failed on {where}: {_cause(failure)}") from failure


def _cause(error: Exception) -> str:
    return str(error) if type(error) in (ValueError, InputError) else f"{type(error).__name__}: {error}"


def _rows_of(batch: Batch, rows: slice) -> Batch:
    if rows == slice(None):
        return batch  # and with it the contacts that an earlier plugin asked for
    alignments = batch.alignments.take(np.arange(len(batch))[rows])
    return Batch(batch.query, batch.weights, batch.templates, batch.indices[rows], alignments)


def _column(values: np.ndarray, count: int) -> np.ndarray:
    if values.shape != (count,):
        raise ValueError(f"it returned an array of shape {values.shape} for {count} templates")
    return values


def _columns(returned: Mapping[str, Any], count: int) -> Columns:
    columns = {name: np.asarray(values) for name, values in returned.items()}
    for name, values in columns.items():
        if values.shape[:1] != (count,):
            raise ValueError(f"its column {name} has shape {values.shape}, for {count} templates")
    return {name: each.astype(object) if each.dtype.kind == "U" else each for name, each in columns.items()}


def _checked(alignments: Alignments, query_length: int, template_lengths: np.ndarray) -> Alignments:
    """Kernels trust alignments, so a bad one must stop here."""
    if not isinstance(alignments, Alignments):
        raise ValueError(f"it returned a {type(alignments).__name__}, not Alignments")
    count = len(template_lengths)
    offsets = np.asarray(alignments.offsets).astype(np.int64, casting="same_kind", copy=False)
    pairs, sizes = np.asarray(alignments.pairs), np.diff(offsets)
    if offsets.shape != (count + 1,):
        raise ValueError(f"it returned {len(sizes)} alignments for {count} templates")
    if offsets[0] or (sizes < 0).any() or pairs.shape != (offsets[-1], 2) or pairs.dtype.kind not in "iu":
        raise ValueError("its alignments are not pairs of whole numbers that fit their offsets")

    filled = np.flatnonzero(sizes)
    first, last = pairs[offsets[filled]], pairs[offsets[filled + 1] - 1]
    outside = (
        (first < 0).any(axis=1) | (last[:, 0] >= query_length) | (last[:, 1] >= template_lengths[filled])
    )
    backward = (pairs[1:] <= pairs[:-1]).reshape(-1, 2)
    backward[offsets[filled[1:]] - 1] = False  # from one alignment to the next
    if outside.any() or backward.any():
        for alignment, length in zip(alignments, template_lengths.tolist(), strict=True):
            alignment.check(query_length, length)
    scores = (
        _column(np.asarray(each, float), count) for each in (alignments.scores, alignments.second_scores)
    )
    return Alignments(offsets, np.ascontiguousarray(pairs, np.int32), *scores)
