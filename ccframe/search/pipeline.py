"""One query from its map to its hits, by way of the results index if there is one."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ccframe.inputs.exclusions import EVERY_QUERY, Exclusions
from ccframe.inputs.queries import Query, Skipped
from ccframe.model import Hits, InputError, Map, OptionError, PluginError
from ccframe.model.assembly import Assembly
from ccframe.plugin.homology import HOMOLOGOUS_EVALUE
from ccframe.plugin.provenance import package_of
from ccframe.processes import one_blas_thread
from ccframe.scheduling import Call, Workers
from ccframe.search.algorithm import search_query
from ccframe.search.answer import answer_of
from ccframe.search.method import Method
from ccframe.search.reuse import Keys, ReusingStages
from ccframe.search.stages import Stages
from ccframe.store.index_recorder import Recorder
from ccframe.store.library import Library
from ccframe.store.targets import Targets

Record = tuple[Recorder, Keys]


class Pipeline:
    """What all the queries of a search share. Any number of threads may call `outcome` at once."""

    def __init__(self, method: Method, targets: Targets, exclusions: Exclusions) -> None:
        self.method, self.targets, self.exclusions = method, targets, exclusions
        self._unusable = targets.unusable(
            method.aligner.name, method.aligner.needs, method.request.representation
        )
        listed = targets.numbers_of(exclusions.of_query(EVERY_QUERY))
        self._never = np.union1d(self._unusable, np.append(listed, targets.outside(method.request.taxon)))
        self._complexes = None
        if method.request.complex:
            from ccframe.search.complexes.algorithm import ComplexSearch  # which loads Numba

            self._complexes = ComplexSearch(method, targets)
            self._never = np.union1d(self._never, self._complexes.unusable())
        # Others' plugins may count on staying in this process, and maps in memory would be prepared again.
        self.plugins = method.plugins
        are_own = set(map(package_of, self.plugins)) == {"ccframe"} and not method.request.complex
        self._can_be_sent = are_own and all(isinstance(each, Library) for each in targets.libraries)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline, (self.method, self.targets, Exclusions.of(None))

    def outcome(
        self,
        workers: Workers,
        record: Record | None,
        query: Query | Skipped,
        progress: Callable[[float], None],
    ) -> Hits | Skipped:
        if isinstance(query, Skipped):
            return query
        try:
            hits = self._hits(query, workers, record, progress)
        except InputError as error:
            return Skipped(query.map.id, error, query.place)
        except PluginError as error:
            named = PluginError(f"{query.map.id}: {error}")
            named.__cause__ = error
            return Skipped(query.map.id, named, query.place)
        paths = tuple(str(library.path) for library in self.targets.libraries)
        return replace(
            hits, info=replace(hits.info, libraries=paths), find_template=self.targets.find_template
        )

    def stages(self, query: Map, workers: Workers, excluded: np.ndarray) -> Stages:
        """For a caller that leads the search itself."""
        return Stages(
            query, self._method_for(query), self.targets, workers, np.union1d(self._never, excluded)
        )

    def _hits(
        self, query: Query, workers: Workers, record: Record | None, progress: Callable[[float], None]
    ) -> Hits:
        excluded = self._never
        if own := self.exclusions.of_query(query.map.id):
            excluded = np.union1d(excluded, self.targets.numbers_of(own))

        if self.method.request.exclude_homologues:
            excluded = np.union1d(excluded, self._homologues(query.map))

        def compute(stages_of: Callable[..., Stages]) -> Hits:
            if not (self._can_be_sent and workers.takes_whole_queries):
                return self._computed(query, excluded, workers, partial(stages_of, progress=progress))
            (done,) = workers.run(
                self, [partial(Pipeline.alone, query=query, excluded=excluded)], holds_gil=True
            )
            return done.value

        if record is None:
            return compute(Stages)
        recorder, keys = record
        key = keys.answer(query, excluded)
        if (hits := recorder.stored(key, query.map)) is not None:
            recorder.store(query.place, key, hits, None)
            return replace(hits, info=replace(hits.info, from_index=True, reused=hits.info.aligned))
        cache = recorder.cache()
        hits = compute(partial(ReusingStages, cache, keys))
        recorder.store(query.place, key, replace(hits, info=replace(hits.info, reused=0)), cache)
        return hits

    def alone(self, query: Query, excluded: np.ndarray) -> Hits:
        """In a worker's process."""
        with closing(Workers(1)) as workers:
            return self._computed(query, excluded, workers, Stages)

    def crash_of(self, call: Call) -> PluginError:
        return PluginError("the search crashed its process")

    def _computed(
        self, query: Query, excluded: np.ndarray, workers: Workers, stages_of: Callable[..., Stages]
    ) -> Hits:
        if self._complexes and isinstance(query.map, Assembly):
            return self._complexes.hits(query.map, workers, excluded)
        stages = stages_of(query.map, self._method_for(query.map), self.targets, workers, excluded)
        with one_blas_thread():  # once, since setting it takes longer than many a step
            rankings = search_query(stages, query.selection)
        return answer_of(stages, rankings, query.copies, of_range=query.selection is not None)

    def _homologues(self, query: Map) -> np.ndarray:
        if not (query.sequence or "").strip("X"):
            raise InputError(f"{query.id} has no sequence to find homologues by; give one with --sequence")
        pvalue = HOMOLOGOUS_EVALUE / len(self.targets)
        return self.targets.homologues(str(query.sequence), pvalue, every=True).indices

    def _method_for(self, query: Map) -> Method:
        """An objection that a template would meet too is to the settings, and ends the whole search."""
        libraries = self.targets.templates(self.method.request.representation)
        try:
            return self.method.for_query(query, libraries)
        except OptionError as error:
            usable = np.delete(np.arange(len(self.targets)), self._unusable)
            self.method.for_query(self.targets[self.targets.by_length(usable)[len(usable) // 2]], libraries)
            raise InputError(f"{query.id}: {error}") from error
