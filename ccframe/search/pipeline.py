"""One query from its map to its hits, by way of the results index if there is one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ccframe.model import Hits, InputError, Map, OptionError, PluginError, Representation
from ccframe.search.answer import answer_of, range_text
from ccframe.search.domains import choose_parts
from ccframe.search.exclusions import Exclusions
from ccframe.search.method import Method
from ccframe.search.parts import Found, PartSearch, Reuse
from ccframe.search.provenance import Keys
from ccframe.search.queries import Query
from ccframe.search.targets import Targets
from ccframe.search.workers import Workers
from ccframe.store.index_recorder import Answer, Recorder


@dataclass
class Status:
    """How one query's search is going, for another thread to see."""

    search: PartSearch | None = None


class Pipeline:
    """What all the queries of a search share. Any number of threads may call `hits` at once."""

    def __init__(self, method: Method, targets: Targets, exclusions: Exclusions | None = None) -> None:
        self.method, self.targets, self.exclusions = method, targets, exclusions or Exclusions({})
        aligner = method.aligner
        self._usable = targets.usable(aligner.name, aligner.needs, method.choices.representation)

    def hits(
        self,
        query: Query,
        workers: Workers,
        record: tuple[Recorder, Keys] | None = None,
        status: Status | None = None,
    ) -> Hits:
        candidates, status = self._usable, status or Status()
        if excluded := self.exclusions.for_query(query.map.id):
            candidates = candidates[~np.isin(candidates, self.targets.numbers_of(excluded))]
        if record is None:
            answer = self._compute(query, candidates, workers, None, status)
        else:
            recorder, keys = record
            key, cache = keys.answer(query.map, query.selection, candidates), None
            if (stored := recorder.stored(key, query.map)) is None:
                cache = recorder.cache()
                stored = self._compute(query, candidates, workers, Reuse(cache, keys), status)
            answer = stored
            recorder.store(query.place, key, answer, cache)
        info = {
            **answer.hits.info,
            "libraries": [str(library.path) for library in self.targets.libraries],
            "from_index": status.search is None,
            "reused": status.search.reused if status.search else answer.hits.info["aligned"],
        }
        return replace(answer.hits, info=info, find_template=self.targets.find_template)

    def _compute(
        self, query: Query, candidates: np.ndarray, workers: Workers, reuse: Reuse | None, status: Status
    ) -> Answer:
        try:
            method = self._method_for(query.map)
            status.search = PartSearch(query.map, method, self.targets, candidates, workers, reuse)
            return answer_of(status.search, _parts(status.search, query.selection))
        except PluginError as error:
            raise PluginError(f"{query.map.id}: {error}") from error

    def _method_for(self, query: Map) -> Method:
        """An objection that a template would meet too is to the settings, and ends the whole search."""
        libraries = self.targets.templates(self.method.choices.representation)
        try:
            return self.method.for_query(query, libraries)
        except OptionError as error:
            self.method.for_query(self.targets[self._usable[len(self._usable) // 2]], libraries)
            raise InputError(f"{query.id}: {error}") from error


def _parts(search: PartSearch, selection: np.ndarray | None) -> list[Found]:
    query, method = search.query, search.method
    if selection is None:
        check_contacts(query, search.weights, method)
        return choose_parts(search) if method.choices.split else [search.part()]
    selected = replace(query.take(selection), id=f"{query.id} ({range_text(selection)})")
    check_contacts(selected, selected.to_dense(method.choices.representation), method)
    return [search.part(selection)]


def check_contacts(protein: Map, weights: np.ndarray, method: Method) -> None:
    if not np.isfinite(weights).all():
        raise InputError(f"{protein.id} has weights that are NaN or infinite")
    if not weights.any():
        representation = Representation.of(protein.kind, method.choices.representation)
        raise InputError(
            f"{protein.id} has no contacts in the {representation} representation, "
            "so there is nothing to align"
        )
