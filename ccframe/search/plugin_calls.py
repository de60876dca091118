"""The calls into plugins, each for one query and a chunk of templates, with their answers checked."""

from __future__ import annotations

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from ccframe.model import Alignments, Columns, InputError, Map, OptionError, PluginError, StoreError
from ccframe.model.columns import RC
from ccframe.model.contents import Contents
from ccframe.plugin import Batch, Candidates
from ccframe.plugin.answers import BadAlignment, checked_alignments, checked_columns, one_each
from ccframe.plugin.prefilter import candidates_of
from ccframe.processes import one_blas_thread
from ccframe.scheduling import Call
from ccframe.search.method import Method, Plugin
from ccframe.store.targets import Targets

_NAMED_TEMPLATES = 8


class PluginCalls:
    """What workers do for one map: a query, or a part of one. It can be sent to another process.

    `numbers` are templates of one library, as `Targets` numbers them.
    """

    def __init__(self, query: Map, method: Method, targets: Targets) -> None:
        self.query, self.method, self.targets = query, method, targets
        self._prepared: dict[int, Any] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return PluginCalls, (self.query, self.method, self.targets)

    @property
    def plugins(self) -> list[Plugin]:
        return self.method.plugins

    @cached_property
    def weights(self) -> np.ndarray:
        if self.query.cb is not None and self.method.request.representation is None:
            return Contents.of(self.query).weights  # the same, and wanted anyway
        return self.query.to_dense(self.method.request.representation)

    def against(self, targets: Targets) -> PluginCalls:
        """The same query, as far as it is prepared, for other templates."""
        other = PluginCalls(self.query, self.method, targets)
        other._prepared = dict(self._prepared)
        return other

    def look_up(self, count: int, excluded: np.ndarray) -> Candidates | None:
        """The best of each library by the prefilter's index, or None if it has none."""
        prefilter: Any = self.method.prefilter
        settings, numbers, scores = self.method.settings_of(prefilter), [], []
        libraries = self.targets.templates(settings.representation)
        for start, templates in zip(self.targets.starts, libraries, strict=False):
            own = excluded[(excluded >= start) & (excluded < start + len(templates))] - start
            with self._blaming(f"prefilter {prefilter.name}"):
                found = candidates_of(prefilter, self._prepare(prefilter), templates, count, own, settings)
            if found is None:
                return None
            numbers.append(found.indices + start)
            scores.append(found.scores)
        return Candidates(np.concatenate(numbers), np.concatenate(scores))

    def screen(self, numbers: np.ndarray, stage: int) -> np.ndarray:
        prefilter: Any = self.method.prefilter
        settings = self.method.settings_of(prefilter)
        templates, indices = self.targets.locate(numbers, settings.representation)
        with self._blaming(f"prefilter {prefilter.name}", numbers):
            scores = prefilter.screen(self._prepare(prefilter), templates, indices, stage, settings)
            return one_each(scores, len(indices))

    def vectors(self, numbers: np.ndarray) -> Any:
        prefilter: Any = self.method.prefilter
        settings = self.method.settings_of(prefilter)
        with self._blaming(f"prefilter {prefilter.name}", numbers):
            return prefilter.vectors(*self.targets.locate(numbers, settings.representation), settings)

    def align(self, numbers: np.ndarray) -> Alignments:
        aligner = self.method.aligner
        settings = self.method.settings_of(aligner)
        templates, indices = self.targets.locate(numbers, settings.representation)
        with self._blaming(f"aligner {aligner.name}", numbers):
            alignments = aligner.align(self._prepare(aligner), templates, indices, settings)
            return checked_alignments(alignments, len(self.query), templates, indices)

    def score(self, numbers: np.ndarray, alignments: Alignments) -> Columns:
        """The scorers' columns, and the per-pair ones of the statistics that are had for every alignment."""
        batch, columns = self._batch(numbers, alignments), {"aligner_score": alignments.scores}
        for name, scorer in self.method.scorers.items():
            if name not in self.method.objections:
                with self._blaming(f"scorer {name}", numbers):
                    scores = scorer.scores(self._for(scorer, batch), self.method.settings_of(scorer))
                    columns |= {each: one_each(scores[each], len(batch)) for each in (name, *scorer.columns)}
        return self._per_pair(numbers, batch, columns, reported_only=False)

    def congruences(self, numbers: np.ndarray, alignments: Alignments) -> np.ndarray:
        """r_c alone, which unlike other scores holds for a circular permutation too."""
        scorer = self.method.scorers[RC]
        return scorer.score(self._batch(numbers, alignments), self.method.settings_of(scorer))

    def describe(self, numbers: np.ndarray, alignments: Alignments, columns: Columns) -> Columns:
        """Add the per-pair statistics that are had for reported hits only."""
        return self._per_pair(numbers, self._batch(numbers, alignments), columns, reported_only=True)

    def per_query(self, columns: Columns, library_size: int, reported_only: bool = False) -> Columns:
        """Add the statistics that need all of a query's scores."""
        for backend in self.method.backends(reported_only):
            with self._blaming(f"statistics backend {backend.name}"):
                added = backend.per_query(dict(columns), library_size, self.method.settings_of(backend))
                columns = {**columns, **checked_columns(added, len(columns[RC]))}
                for name in backend.columns:
                    if name not in columns or columns[name].ndim != 1:
                        raise ValueError(f"it did not fill its column {name}")
        return columns

    def crash_of(self, call: Call) -> PluginError:
        plugin: Any = self.method.aligner if call.func is PluginCalls.align else self.method.prefilter
        return PluginError(f"{plugin.name} crashed its process{self._on(call.keywords.get('numbers'))}")

    def _per_pair(self, numbers: np.ndarray, batch: Batch, columns: Columns, reported_only: bool) -> Columns:
        added: Columns = {}
        for backend in self.method.backends(reported_only):
            with self._blaming(f"statistics backend {backend.name}", numbers):
                settings = self.method.settings_of(backend)
                added |= checked_columns(
                    backend.per_pair(self._for(backend, batch), dict(columns), settings), len(batch)
                )
        return columns | added

    def _prepare(self, plugin: Plugin) -> Any:
        with self._lock:
            if id(plugin) not in self._prepared and hasattr(plugin, "prepare_query"):
                with one_blas_thread():
                    self._prepared[id(plugin)] = plugin.prepare_query(
                        self.query, self.method.settings_of(plugin)
                    )
            return self._prepared.get(id(plugin))

    def _batch(self, numbers: np.ndarray, alignments: Alignments) -> Batch:
        templates, indices = self.targets.locate(numbers, self.method.request.representation)
        return Batch(self.query, self.weights, templates, indices, alignments)

    def _for(self, plugin: Plugin, batch: Batch) -> Batch:
        if (prepared := self._prepare(plugin)) is not None:
            batch = copy.copy(batch)  # unlike `replace`, it keeps the contacts that r_c has asked for
            object.__setattr__(batch, "prepared", prepared)
        return batch

    @contextmanager
    def _blaming(self, plugin: str, numbers: np.ndarray | None = None) -> Iterator[None]:
        try:
            yield
        except (PluginError, OptionError, StoreError):
            raise
        except BadAlignment as error:
            raise PluginError(f"{plugin} failed on template {error}") from error
        except Exception as error:
            cause = error if type(error) in (ValueError, InputError) else f"{type(error).__name__}: {error}"
            raise PluginError(f"{plugin} failed{self._on(numbers)}: {cause}") from error

    def _on(self, numbers: np.ndarray | None) -> str:
        if numbers is None:
            return ""
        names = ", ".join(self.targets.ids(numbers[:_NAMED_TEMPLATES]))
        more = f" and {len(numbers) - _NAMED_TEMPLATES} more" * (len(numbers) > _NAMED_TEMPLATES)
        return f" on template {names}" if len(numbers) == 1 else f" on the batch of templates {names}{more}"
