"""Groups of related proteins, from a search of each against all.

Closeness is stated by E-value, so that it means the same for any fit, scorer and kind of map.
tests/benchmarks/clusters.py chooses the levels on SCOPe's tuning half.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from ccframe.analysis.linkage import Pair, average_linkage
from ccframe.build import build_library
from ccframe.inputs import LoadOptions
from ccframe.inputs.queries import Queries, warn_skipped
from ccframe.model import CcframeError, Hits, OptionError
from ccframe.plugin import default_registry
from ccframe.scorers.kinship import Kinship
from ccframe.search import search_many
from ccframe.store.library import Library

LEVELS = {"family": 0.0001, "superfamily": 0.03, "fold": 5.0}
"""Two members merge up to this E-value, as for a library of NOMINAL_SIZE, once their kinship is counted."""

NOMINAL_SIZE = 10_000
_FARTHEST, _NEAREST = 300.0, 1e-12  # E-values beyond these count as these
_USUAL_Z, _Z_WEIGHT = 1.0, 1.5  # of a look-alike's letters, and of each unit beyond that, in -ln E
_WHOLE = 0.6  # a cover that few relatives fall below
_LEAD = 2.0  # decades
_TRUST = 0.25  # the share of a level's decades that two large clusters may lack
_COPY = 1e-9  # an E-value: members that are as close count as one towards that trust
_CROWDED = 0.5  # of the aligned templates are near enough: more would be, had they been aligned

_Numbers = TypeVar("_Numbers", float, np.ndarray)


def cluster(
    sources: Any,
    *,
    level: str = "superfamily",
    mode: str = "fast",
    load_options: LoadOptions | None = None,
    on_error: Callable[[CcframeError], None] | None = None,
    **keywords: Any,
) -> dict[str, list[str]]:
    """The ids in each cluster by its representative, which is the first of them. The largest come first.

    `sources` is a Library or its path, or else queries, which are kept in a temporary library.
    `level` is one of LEVELS. The other arguments are those of `search_many`.
    """
    if level not in LEVELS:
        raise OptionError(f"unknown level {level!r}; choose from {', '.join(LEVELS)}")
    on_error = on_error or warn_skipped
    with ExitStack() as stack:
        if (library := _library_among(sources)) is None:
            registry, threads = keywords.get("registry") or default_registry(), keywords.get("threads")
            queries = Queries(
                sources, (load_options or LoadOptions()).for_mode(mode), registry, threads=threads
            )
            maps = (query.selected() for query in queries.usable(on_error, keywords.get("progress")))
            # Dask's workers open the library themselves, and seldom share this machine's temporary folder.
            folder = stack.enter_context(
                TemporaryDirectory(prefix=".ccframe-", dir="." if keywords.get("scheduler") else None)
            )
            library = build_library(maps, Path(folder, "members.h5"), threads=threads, registry=registry)
        return Neighbours(library, mode=mode, on_error=on_error, **keywords).clusters(LEVELS[level])


class Neighbours:
    """Each member of a library is searched against the others, with these keywords of `search_many`."""

    def __init__(self, library: Library, **keywords: Any) -> None:
        self._library = library
        self._keywords: dict[str, Any] = keywords | {
            "split": False,
            "circular": False,
            "top": None,
            "stats": Kinship.name,
            "library_size": NOMINAL_SIZE,
        }
        self._ids = sorted(library.ids)  # so that the order of the input changes nothing
        self._numbers = {id: number for number, id in enumerate(self._ids)}
        self._similarities: dict[Pair, float] = {}
        self._reach = np.zeros(len(self._ids))  # the similarity that a crowd of its neighbours have
        if len(self._ids) > 1:
            self._search(library, {id: [id] for id in self._ids})

    def clusters(self, evalue: float) -> dict[str, list[str]]:
        least, known = float(_decades(evalue)), set()
        while True:
            crowded, values = self._reach >= least, np.array(list(self._similarities.values()))
            levelled = dict(zip(self._similarities, _levelled(values, least).tolist(), strict=True))
            groups = average_linkage(levelled, crowded, least, _TRUST, _levelled(_decades(_COPY), least))
            # A crowd sees only itself. So one of it looks again, without the cluster that it is in.
            scouts = {}
            for group in groups:
                if crowded[group].any() and (key := (group[0], len(group))) not in known:
                    known.add(key)
                    scouts[self._ids[group[crowded[group].argmax()]]] = [self._ids[each] for each in group]
            if not scouts or len(groups) == 1:
                return self._by_representative(groups)
            self._search((self._library[id] for id in scouts), scouts)

    def _search(self, queries: Iterable[Any], exclude: dict[str, list[str]]) -> None:
        with closing(search_many(queries, self._library, exclude=exclude, **self._keywords)) as answers:
            for hits in answers:
                self._add(hits)

    def _add(self, hits: Hits) -> None:
        if len(hits) and "evalue" not in hits.info.statistics:
            raise OptionError(
                f"clustering needs E-values, and {hits.query.id} gets none. {' '.join(hits.info.notes)}"
            )
        own, similarities = self._numbers[hits.query.id], _similarities(hits)
        for id, similarity in zip(hits.values("template"), similarities.tolist(), strict=True):
            if similarity > 0:
                pair = min(own, other := self._numbers[id]), max(own, other)
                self._similarities[pair] = max(similarity, self._similarities.get(pair, 0))
        if 0 < hits.info.aligned < hits.info.searched:
            self._reach[own] = max(self._reach[own], np.quantile(similarities, 1 - _CROWDED))

    def _by_representative(self, groups: list[list[int]]) -> dict[str, list[str]]:
        """Members are in the order of how close they are to the rest of their cluster."""
        homes = {member: group[0] for group in groups for member in group}
        closeness = [0.0] * len(self._ids)
        for (i, j), similarity in sorted(self._similarities.items()):
            if homes[i] == homes[j]:
                closeness[i] += similarity
                closeness[j] += similarity
        ordered = (
            sorted(group, key=lambda member: -closeness[member])
            for group in sorted(groups, key=len, reverse=True)
        )
        return {self._ids[group[0]]: [self._ids[member] for member in group] for group in ordered}


def _similarities(hits: Hits) -> np.ndarray:
    """Letters that are alike raise them, and a match of parts has less than one of wholes."""
    evalues, z, cover = (np.array(hits.values(name), float) for name in ("evalue", *Kinship.columns))
    evalues *= np.exp(-_Z_WEIGHT * np.fmax(z - _USUAL_Z, 0))
    return _decades(evalues) * np.minimum(cover / _WHOLE, 1) ** 2


def _decades(evalues: _Numbers) -> _Numbers:
    """How far they are below the farthest."""
    return np.log10(_FARTHEST / np.fmin(evalues, _FARTHEST).clip(_NEAREST))


def _levelled(similarities: _Numbers, least: float) -> _Numbers:
    """In the same order, but none is more than _LEAD above the least.

    Or a few close pairs would outweigh many unrelated ones, and a chain of two domains join the kin of both.
    """
    excess = np.maximum(similarities - least, 0)
    return np.minimum(similarities, least) + excess / (1 + excess / _LEAD)


def _library_among(sources: Any) -> Library | None:
    if isinstance(sources, list | tuple) and len(sources) == 1:
        (sources,) = sources
    if isinstance(sources, str | os.PathLike) and os.fspath(sources).endswith(".h5"):
        return Library(sources)
    return sources if isinstance(sources, Library) else None
