"""The stages of one query's search, each divided into chunks and handed to workers."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from ccframe.model import Alignments, Columns, Map
from ccframe.model.columns import CONTEXT, EVALUE
from ccframe.model.letters import codes_of
from ccframe.model.verdict import CONVINCING_EVALUE
from ccframe.plugin.homology import Homologues
from ccframe.scheduling import Call, Cost, Workers
from ccframe.search.method import Method
from ccframe.search.plugin_calls import PluginCalls
from ccframe.search.ranking import NONE, Ranking, Scored
from ccframe.store.targets import Targets

_CELLS = 10**8  # in one call to a plugin: a fraction of a second, which is how long Ctrl-C waits
_SCORED_CELLS = 3 * 10**7  # in one batch for scorers, which may hold its templates' dense maps
_HOMOLOGOUS_PVALUE = 1e-4  # of phmmer: such a template is aligned whatever the prefilter says


class Stages:
    """It runs in one thread. `excluded` are sorted template numbers; `only` replaces any shortlist."""

    def __init__(
        self,
        query: Map,
        method: Method,
        targets: Targets,
        workers: Workers,
        excluded: np.ndarray = NONE,
        only: np.ndarray | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        self.query, self.method, self.targets = query, method, targets
        self.excluded, self.only = excluded, only
        self.searched = len(targets) - len(excluded)
        self.library_size = method.request.library_size or self.searched
        self.whole = PluginCalls(query, method, targets)
        self._prefilter_holds_gil = bool(method.prefilter and method.prefilter.holds_gil)
        self._parts = {np.arange(len(query)).tobytes(): self.whole}
        self.work, self.reused = Cost(), 0  # of the workers; alignments that an earlier run stored
        self._workers, self._progress, self._own_start = workers, progress, time.thread_time()

    @property
    def cost(self) -> Cost:
        """All the time that has gone into this query."""
        own = time.thread_time() - self._own_start
        return self.work.plus(Cost(own, own))

    def calls_for(self, positions: np.ndarray) -> PluginCalls:
        """Kept, since the same positions are often aligned again."""
        if (key := positions.astype(int).tobytes()) not in self._parts:
            self._parts[key] = PluginCalls(self.query.take(positions), self.method, self.targets)
        return self._parts[key]

    def unranked(self, positions: np.ndarray, shortlisted: bool = False) -> Ranking:
        """A ranking of these positions that has no rows yet."""
        part = self.calls_for(positions)
        shortlist = self.shortlist(part, self.sizes) if shortlisted else NONE
        columns = {name: np.empty(0) for name in self.method.columns if name != CONTEXT}
        return Ranking(part, positions, self.library_size, shortlist, NONE, columns, Alignments.of([]), NONE)

    def extended(self, ranking: Ranking, numbers: np.ndarray) -> Ranking:
        """With a row for each of these templates."""
        if not len(new := self.targets.by_length(np.setdiff1d(numbers, ranking.templates))):
            return ranking
        return ranking.including(self.score(ranking.calls, new, self.align(ranking.calls, new)))

    def evalues(self, ranking: Ranking) -> np.ndarray:
        """For the templates really searched, so that a stated `library_size` changes no domain."""
        return ranking.columns[EVALUE] * (self.searched / max(self.library_size, 1))

    def convincing(self, ranking: Ranking) -> Ranking:
        return ranking.take(self.evalues(ranking) <= CONVINCING_EVALUE)

    @cached_property
    def sizes(self) -> list[int]:
        """How many templates each stage of the prefilter keeps: no stages if all templates are aligned."""
        prefilter: Any = self.method.prefilter
        if not self.method.shortlisted_by:
            return []
        sizes = prefilter.stages(self.searched, self.method.settings_of(prefilter))
        return [max(int(size), self.method.request.top or 1) for size in sizes]

    @cached_property
    def homologues(self) -> Homologues:
        """What a sequence search finds for the whole query."""
        return self.homologues_of(self.query, _HOMOLOGOUS_PVALUE)

    def homologues_of(self, protein: Map, pvalue: float) -> Homologues:
        """None, unless its letters count."""
        if not (self.method.request.letters and protein.sequence and codes_of(protein).any()):
            return Homologues.merged([])
        found = self.targets.homologues(protein.sequence, pvalue)
        found = found.take(np.flatnonzero(~np.isin(found.indices, self.excluded)))
        return found.take(np.sort(np.unique(self.targets.originals(found.indices), return_index=True)[1]))

    @cached_property
    def stood_for(self) -> np.ndarray:
        """The near copies that stay out of the shortlist."""
        is_shortlisted = self.method.shortlisted_by and self.only is None
        return self.targets.stood_for(self.excluded) if is_shortlisted else NONE

    def shortlist(self, part: PluginCalls, sizes: Sequence[int]) -> np.ndarray:
        """The templates that the prefilter's stages leave, the most promising first."""
        if not (self.searched and part.weights.any()):
            return NONE
        if self.only is not None:
            return self.only
        numbers = None if sizes else self._all_but(self.excluded)
        for stage, size in enumerate(sizes):
            # A stage that would keep all is passed over, but for the last, which gives the order.
            if stage < len(sizes) - 1 and size >= (self.searched if numbers is None else len(numbers)):
                continue
            found = None
            if stage == 0:
                call = partial(PluginCalls.look_up, count=size, excluded=self._unlisted)
                (found,) = self._run(part, [call], self._prefilter_holds_gil)
            if found is None:
                numbers = self._all_but(self._unlisted) if numbers is None else numbers
                found = numbers, self._promise(part, numbers, stage)
            numbers = found[0]
            if len(numbers) > size or stage == len(sizes) - 1:
                numbers = numbers[self.targets.best_first(*found)[:size]]
        assert numbers is not None
        return numbers

    def best_among(self, part: PluginCalls, numbers: np.ndarray) -> np.ndarray:
        """As many as a shortlist holds, by the prefilter's last stage. An index alone cannot choose."""
        if len(self.sizes) < 2 or len(numbers) <= self.sizes[-1]:
            return numbers
        scores = self._promise(part, numbers, len(self.sizes) - 1)
        return numbers[self.targets.best_first(numbers, scores)[: self.sizes[-1]]]

    def _promise(self, part: PluginCalls, numbers: np.ndarray, stage: int) -> np.ndarray:
        """Their scores in a stage of the prefilter."""
        ordered, scores = numbers[order := self.targets.length_order(numbers)], np.empty(len(numbers))
        chunks = _chunks(part, ordered, self._workers.share, _CELLS)
        calls = [partial(PluginCalls.screen, numbers=ordered[each], stage=stage) for each in chunks]
        scores[order] = np.concatenate([np.empty(0), *self._run(part, calls, self._prefilter_holds_gil)])
        return scores

    def align(self, part: PluginCalls, numbers: np.ndarray) -> Alignments:
        aligner = part.method.aligner
        chunks = _chunks(part, numbers, self._workers.share, _CELLS, most=aligner.batch_size)
        calls = [partial(PluginCalls.align, numbers=numbers[chunk]) for chunk in chunks]
        return Alignments.concatenate(self._run(part, calls, aligner.holds_gil, self._progress))

    def score(self, part: PluginCalls, numbers: np.ndarray, alignments: Alignments) -> Scored:
        calls = [
            partial(PluginCalls.score, numbers=numbers[chunk], alignments=alignments.take(chunk))
            for chunk in _chunks(part, numbers, self._workers.share, _SCORED_CELLS, squares=True)
        ]
        return Scored(numbers, alignments, _joined(self._run(part, calls)))

    def vectors(self, part: PluginCalls, numbers: np.ndarray) -> np.ndarray | None:
        """The prefilter's, if it has any. Looking them up needs no worker."""
        if not hasattr(self.method.prefilter, "vectors"):
            return None
        owners = self.targets.owners(numbers)
        pieces = [part.vectors(numbers[owners == owner]) for owner in np.unique(owners)]
        if pieces[0] is None:
            return None
        return np.concatenate(pieces)[np.argsort(np.argsort(owners, kind="stable"))]

    def described(self, ranking: Ranking) -> Ranking:
        """With the statistics that are had for reported hits only. One of those may take seconds."""
        if not (self.method.backends(reported_only=True) and len(ranking)):
            return ranking
        hits = (ranking.take(slice(row, row + 1)).scored() for row in range(len(ranking)))
        calls = [partial(PluginCalls.describe, numbers=a, alignments=b, columns=c) for a, b, c in hits]
        part, columns = ranking.calls, _joined(self._run(ranking.calls, calls))
        return replace(ranking, columns=part.per_query(columns, self.library_size, reported_only=True))

    def _all_but(self, numbers: np.ndarray) -> np.ndarray:
        return np.delete(np.arange(len(self.targets)), numbers)

    @cached_property
    def _unlisted(self) -> np.ndarray:
        return np.union1d(self.excluded, self.stood_for) if len(self.stood_for) else self.excluded

    def _run(
        self,
        part: PluginCalls,
        calls: Sequence[Call],
        holds_gil: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> list[Any]:
        start, values = time.thread_time(), []
        # The longest templates go first, so that the workers finish together.
        for done in self._workers.run(part, calls[::-1], holds_gil) if calls else ():
            values.append(done.value)
            self.work = self.work.plus(done.cost)
            if progress:
                progress(len(values) / len(calls))
        self._own_start += time.thread_time() - start  # if this thread did the work, it is counted already
        return values[::-1]


def _chunks(
    part: PluginCalls, numbers: np.ndarray, share: int, cells: int, most: int = 0, squares: bool = False
) -> list[slice]:
    """At least `share` runs of `numbers`, each within one library and of about equal cost. 0 is no `most`."""
    if not len(numbers):
        return []
    lengths = part.targets.lengths[numbers]
    costs = (lengths * (np.maximum(lengths, len(part.query)) if squares else len(part.query))).cumsum()
    count, step = max(share, -(-costs.item(-1) // cells)), most or len(numbers)
    ends = costs.searchsorted([costs.item(-1) * each // count for each in range(count + 1)], "right")
    owners = part.targets.owners(numbers)
    runs = pairwise(sorted({*ends.tolist(), *(1 + (owners[1:] != owners[:-1]).nonzero()[0]).tolist()}))
    return [
        slice(first, min(first + step, stop)) for start, stop in runs for first in range(start, stop, step)
    ]


def _joined(batches: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
