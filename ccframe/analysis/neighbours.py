"""The short searches that clustering is made of: a library's member against the few that are nearest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ccframe.inputs.exclusions import Exclusions
from ccframe.inputs.queries import warn_skipped
from ccframe.model import CcframeError, InputError, OptionError, PluginError
from ccframe.model.columns import EVALUE, PROB
from ccframe.model.map import check_contacts
from ccframe.plugin import Registry, default_registry
from ccframe.scheduling import Workers, in_order, start_workers, thread_count
from ccframe.scorers.kinship import Kinship
from ccframe.search.method import Method
from ccframe.search.pipeline import Pipeline
from ccframe.search.ranking import NONE, Ranking
from ccframe.search.request import Request
from ccframe.search.run import Progress
from ccframe.search.stages import Stages
from ccframe.store.library import Library
from ccframe.store.targets import Targets

NOMINAL_SIZE = 10_000  # E-values are for so many templates, so that a level is the same for any set
ALIGNED = {"fast": 20, "default": 60, "sensitive": 150}  # by each search
_SCANNED = 5  # times as many are looked up


class Found(NamedTuple):
    """One member's hits, with their log odds. A scorer that has no probability has its E-values for both."""

    member: int
    others: np.ndarray = NONE
    superfamily: np.ndarray = NONE
    fold: np.ndarray = NONE
    cover: np.ndarray = NONE
    shortlisted: bool = False
    error: CcframeError | None = None


Asked = tuple[int, list[int]]  # a member, and those to leave out
Search = Callable[[Iterable[Asked]], Iterator[Found]]


class NeighbourSearch:
    """Near copies are left out, since their original stands for them."""

    def __init__(
        self,
        library: Library,
        *,
        threads: int | None = None,
        scheduler: Any = None,
        on_error: Callable[[CcframeError], None] = warn_skipped,
        progress: Progress | None = None,
        registry: Registry | None = None,
        **choices: Any,
    ) -> None:
        request = Request.of(choices | {"stats": Kinship.name, "library_size": NOMINAL_SIZE})
        method = Method.of(request, registry or default_registry())
        self.targets = Targets.of(library, threads)
        self._pipeline = Pipeline(method, self.targets, Exclusions.of(None))
        self._start = partial(start_workers, thread_count(threads, scheduler), scheduler)
        self._on_error, self._progress = on_error, progress

    def tell(self, share: float) -> None:
        if self._progress:
            self._progress(share * len(self.targets), len(self.targets))

    @contextmanager
    def started(self) -> Iterator[Search]:
        with closing(self._start()) as workers:
            yield partial(self._search, workers)

    def _search(self, workers: Workers, asked: Iterable[Asked]) -> Iterator[Found]:
        with closing(in_order(lambda each, _: self._outcome(workers, *each), asked, workers)) as outcomes:
            for found in outcomes:
                if found.error:
                    self._on_error(found.error)
                yield found

    def _outcome(self, workers: Workers, member: int, left_out: list[int]) -> Found:
        query = self.targets[member]
        try:
            stages = self._pipeline.stages(query, workers, np.append(self.targets.copies[:, 0], left_out))
            hits = _nearest(stages)
        except InputError as error:
            return Found(member, error=error)
        except PluginError as error:
            return Found(member, error=PluginError(f"{query.id}: {error}"))
        if not len(hits):
            return Found(member)
        with np.errstate(divide="ignore"):
            fold, prob = -np.log(hits.columns[EVALUE]), hits.columns.get(PROB)
            superfamily = fold if prob is None else np.log(prob) - np.log1p(-prob)
        cover = hits.columns["contact_cover"] * hits.columns["evenness"]
        return Found(member, hits.templates, superfamily, fold, cover, len(hits) < stages.searched)


def _nearest(stages: Stages) -> Ranking:
    query, method, calls = stages.query, stages.method, stages.whole
    check_contacts(query, calls.weights, method.request.representation)
    if not method.gives_evalues:
        raise OptionError(f"clustering needs E-values, and {query.id} gets none. {' '.join(method.notes())}")
    count, sizes = ALIGNED[method.request.mode], stages.sizes
    shortlist = stages.shortlist(calls, [_SCANNED * count, count][: len(sizes)])
    nearest = shortlist[:count] if sizes else shortlist
    if query.predictor:  # its map may be too faint to find what its letters do
        nearest = np.union1d(nearest, stages.best_among(calls, stages.homologues.indices))
    return stages.extended(stages.unranked(np.arange(len(query))), nearest)
