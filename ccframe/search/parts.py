"""Searching one query, or parts of it, up to a ranking of all that was aligned. It sees no labels."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ccframe.model import Alignments, Columns, Map
from ccframe.search.method import Method
from ccframe.search.provenance import Keys
from ccframe.search.steps import Steps
from ccframe.search.targets import Targets
from ccframe.search.workers import Call, Workers
from ccframe.store.index_cache import Aligned, Cost, QueryCache, Shortlisted

_LANES = 16  # vectorised kernels take this many templates at a time, so chunks are multiples of it
_CELLS = 10**8  # in one call to an aligner: a fraction of a second, which is how long Ctrl-C waits
_SCORED_CELLS = 3 * 10**7  # in one batch for scorers, which may hold its templates' dense maps


class Reuse(NamedTuple):
    """Where stored work is found, and under which keys."""

    cache: QueryCache
    keys: Keys


@dataclass(frozen=True, eq=False)
class Found:
    """All the templates that one part of a query was aligned to, best first."""

    positions: np.ndarray  # of the part, in the whole query
    templates: np.ndarray  # as `Targets` numbers them
    columns: Columns
    score: np.ndarray  # what they are ranked by, turned so that higher is better
    _steps: Steps
    _alignments: Alignments  # left in the order that they were made in, since most are never reported
    _order: np.ndarray

    def __len__(self) -> int:
        return len(self.templates)

    def alignments(self, rows: np.ndarray) -> Alignments:
        """These rows' alignments, in positions of the whole query."""
        taken = self._alignments.take(self._order[rows])
        if self.positions[-1] >= len(self.positions):
            taken.pairs[:, 0] = self.positions[taken.pairs[:, 0]]
        return taken


class PartSearch:
    """One query's search. It runs in one thread, and hands the heavy work to `workers`.

    `candidates` are the templates to search, ordered as `Targets.by_length`.
    """

    def __init__(
        self,
        query: Map,
        method: Method,
        targets: Targets,
        candidates: np.ndarray,
        workers: Workers,
        reuse: Reuse | None = None,
    ) -> None:
        self.query, self.method, self.targets, self.candidates = query, method, targets, candidates
        self.library_size = method.choices.library_size or len(candidates)
        self.reused = 0  # alignments that came from the index
        self.progress = 0.0  # the share that has been aligned
        self._workers, self._reuse = workers, reuse
        self._whole = Steps(query, method, targets)
        self._work = Cost()  # of the workers, and of whoever made what is reused
        self._own_start = time.thread_time()

    @property
    def cost(self) -> Cost:
        """All the time that has gone into this query."""
        own = time.thread_time() - self._own_start
        return self._work.plus(Cost(own, own))

    @property
    def weights(self) -> np.ndarray:
        return self._whole.weights

    def part(self, positions: np.ndarray | None = None) -> Found:
        """Search these increasing positions of the query, by default all."""
        if positions is None or len(positions) == len(self.query):
            return self._search(self._whole, np.arange(len(self.query)))
        return self._search(Steps(self.query.take(positions), self.method, self.targets), positions)

    def describe(self, found: Found, rows: np.ndarray) -> Columns:
        """These rows' columns, with those of the statistics that are had for reported hits only."""
        steps, columns = found._steps, {name: values[rows] for name, values in found.columns.items()}
        if not (steps.backends(reported_only=True) and len(rows)):
            return columns
        calls = [
            partial(
                Steps.describe,
                numbers=found.templates[row],
                alignments=found._alignments.take(found._order[row]),
                columns={name: values[row] for name, values in found.columns.items()},
            )
            for row in rows[:, None]  # one at a time, since each may take seconds
        ]
        return steps.per_query(_joined(self._run(steps, calls)), self.library_size, reported_only=True)

    def _search(self, steps: Steps, positions: np.ndarray) -> Found:
        numbers = self._shortlist(steps) if steps.weights.any() else self.candidates[:0]
        if not len(numbers):
            columns = dict.fromkeys(steps.method.columns, np.empty(0))
            return Found(positions, numbers, columns, np.empty(0), steps, Alignments.of([]), numbers)

        alignments = self._align(steps, numbers)
        calls = [
            partial(Steps.score, numbers=numbers[chunk], alignments=_slice(alignments, chunk))
            for chunk in self._chunks(steps, numbers, _SCORED_CELLS, squares=True)
        ]
        columns = steps.per_query(_joined(self._run(steps, calls)), self.library_size, reported_only=False)
        score = columns[self.method.scorer] * (1 if self.method.higher_is_better else -1)
        order = np.lexsort((self.targets.id_ranks[numbers], -alignments.second_scores, -score))
        columns = {name: values[order] for name, values in columns.items()}
        return Found(positions, numbers[order], columns, score[order], steps, alignments, order)

    def _shortlist(self, steps: Steps) -> np.ndarray:
        screener: Any = self.method.screener
        numbers = self.candidates
        if screener is None:
            return numbers
        stages = screener.stages(len(numbers), steps.method.settings_of(screener))
        sizes = [max(int(size), self.method.choices.top or 1) for size in stages]
        if min(sizes, default=len(numbers)) >= len(numbers):
            return numbers
        if not self._reuse:
            return self._screen(steps, sizes)
        key = self._reuse.keys.shortlist(steps, sizes, numbers)
        if stored := self._reuse.cache.shortlist(key):
            self._work = self._work.plus(stored.cost)
            return stored.templates
        before, numbers = self._work, self._screen(steps, sizes)
        self._reuse.cache.new_shortlists[key] = Shortlisted(numbers, self._work.plus(before, -1))
        return numbers

    def _screen(self, steps: Steps, sizes: Sequence[int]) -> np.ndarray:
        numbers, holds_gil = self.candidates, bool(steps.method.screener and steps.method.screener.holds_gil)
        for stage, size in enumerate(sizes):
            if size < len(numbers):
                chunks = self._chunks(steps, numbers, _CELLS)
                calls = [partial(Steps.screen, numbers=numbers[chunk], stage=stage) for chunk in chunks]
                scores = np.concatenate(self._run(steps, calls, holds_gil))
                numbers = numbers[_best(scores, size, self.targets.id_ranks[numbers])]
        return numbers

    def _align(self, steps: Steps, numbers: np.ndarray) -> Alignments:
        if not self._reuse:
            return self._align_afresh(steps, numbers)
        key, cache = self._reuse.keys.alignments(steps), self._reuse.cache
        batches, missing = cache.alignments(key), numbers
        for stored in batches:
            known = np.isin(missing, stored.templates)
            self._work = self._work.plus(stored.cost, known.sum() / len(stored.templates))
            self.reused += int(known.sum())
            missing = missing[~known]
        if len(missing):
            before, fresh = self._work, self._align_afresh(steps, missing)
            batches.append(Aligned(missing, fresh, self._work.plus(before, -1)))
            cache.new_alignments.setdefault(key, []).append(batches[-1])
            if len(missing) == len(numbers):
                return fresh
        templates = np.concatenate([batch.templates for batch in batches])
        rows = np.empty(len(self.targets), np.int64)
        rows[templates] = np.arange(len(templates))
        return Alignments.concatenate(batch.alignments for batch in batches).take(rows[numbers])

    def _align_afresh(self, steps: Steps, numbers: np.ndarray) -> Alignments:
        aligner = self.method.aligner
        chunks = self._chunks(steps, numbers, _CELLS, most=aligner.batch_size)
        calls = [partial(Steps.align, numbers=numbers[chunk]) for chunk in chunks]
        return Alignments.concatenate(self._run(steps, calls, aligner.holds_gil, shows_progress=True))

    def _chunks(
        self, steps: Steps, numbers: np.ndarray, cells: int, *, most: int | None = None, squares: bool = False
    ) -> list[slice]:
        """Runs of `numbers`, each within one library, of about equal cost and at most `most` templates."""
        lengths = self.targets.lengths[numbers]
        costs = np.cumsum(lengths * (np.maximum(lengths, len(steps.query)) if squares else len(steps.query)))
        budget = min(cells, costs[-1] / self._workers.share)
        unit = 1 if most and most % _LANES else _LANES
        chunks, start = [], 0
        for end in np.cumsum(np.bincount(self.targets.owners(numbers))).tolist():
            while start < end:
                size = int(np.searchsorted(costs, (costs[start - 1] if start else 0) + budget)) + 1 - start
                stop = min(start + min(-(-size // unit) * unit, most or end), end)
                chunks.append(slice(start, stop))
                start = stop
        return chunks

    def _run(
        self,
        steps: Steps,
        calls: Sequence[Call],
        holds_gil: bool = False,
        shows_progress: bool = False,
    ) -> list[Any]:
        start, values = time.thread_time(), []
        # The longest templates go first, so that the workers finish together.
        for done in self._workers.run(steps, calls[::-1], holds_gil):
            values.append(done.value)
            self._work = self._work.plus(done.cost)
            if shows_progress:
                self.progress = max(self.progress, len(values) / len(calls))
        self._own_start += time.thread_time() - start  # if this thread did the work, it is counted already
        return values[::-1]


def _best(scores: np.ndarray, count: int, tie_ranks: np.ndarray) -> np.ndarray:
    """A mask of the `count` highest scores."""
    scores = np.where(np.isnan(scores), -np.inf, scores)
    last = np.partition(scores, -count)[-count]
    kept, tied = scores > last, np.flatnonzero(scores == last)
    kept[tied[np.argsort(tie_ranks[tied])[: count - kept.sum()]]] = True
    return kept


def _slice(alignments: Alignments, chunk: slice) -> Alignments:
    """Like `take`, without copying."""
    offsets = alignments.offsets[chunk.start : chunk.stop + 1]
    pairs = alignments.pairs[offsets[0] : offsets[-1]]
    return Alignments(offsets - offsets[0], pairs, alignments.scores[chunk], alignments.second_scores[chunk])


def _joined(batches: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
