"""Groups of related proteins, from a search of each against all.

A pair is as close as the search says. tests/benchmarks/clusters.py chooses the levels, on domains set aside.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from ccframe.analysis.linkage import Pair, average_linkage
from ccframe.build import build_library
from ccframe.inputs import LoadOptions
from ccframe.inputs.queries import Queries, warn_skipped
from ccframe.model import CcframeError, Hits, OptionError
from ccframe.model.columns import EVALUE, PROB
from ccframe.plugin import default_registry
from ccframe.scorers.kinship import Kinship
from ccframe.search import search_many
from ccframe.store.library import Library
from ccframe.store.library_manifest import MANIFEST


class Level(NamedTuple):
    """Two members merge from these log odds of a shared superfamily, or of a shared fold."""

    odds: float
    of_folds: bool = False


LEVELS = {"family": Level(3.0), "superfamily": Level(0.0), "fold": Level(-0.5, of_folds=True)}

NOMINAL_SIZE = 10_000  # E-values are for so many templates, so that the effort is the same for any set
_SOFTNESS = 2.0  # log odds: pairs far past the level count alike, or a few would outweigh many unrelated ones
_NEGLIGIBLE = 0.02  # a similarity, where one at the level has a half
_WHOLE = 0.6  # a cover that few relatives fall below
_TRUST = 0.4  # the share of the level's similarity that two large clusters may lack
_COPY = 0.99  # a similarity: members that are as close count as one towards that trust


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


class _Found(NamedTuple):
    """One member's hits, with their log odds. A scorer that has no probability has its E-values for both."""

    member: int
    others: np.ndarray
    superfamily: np.ndarray
    fold: np.ndarray
    cover: np.ndarray
    shortlisted: bool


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
        self._found: list[_Found] = []
        if len(self._ids) > 1:
            self._search(library, {id: [id] for id in self._ids})

    def clusters(self, level: Level) -> dict[str, list[str]]:
        known = set()
        while True:
            similarities, crowded = self._similarities(level)
            groups = average_linkage(similarities, crowded, 0.5, _TRUST, _COPY)
            # A crowd sees only itself. So one of it looks again, without the cluster that it is in.
            scouts = {}
            for group in groups:
                if crowded[group].any() and (key := (group[0], len(group))) not in known:
                    known.add(key)
                    scouts[self._ids[group[crowded[group].argmax()]]] = [self._ids[each] for each in group]
            if not scouts or len(groups) == 1:
                return self._by_representative(groups, similarities)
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
        evalues, prob, cover = (
            np.array(hits.values(name), float) for name in (EVALUE, PROB, "contact_cover")
        )
        with np.errstate(divide="ignore"):
            fold = -np.log(evalues)
            superfamily = np.where(np.isnan(prob), fold, np.log(prob) - np.log1p(-prob))
        others = np.array([self._numbers[id] for id in hits.values("template")], int)
        shortlisted = 0 < hits.info.aligned < hits.info.searched
        self._found.append(
            _Found(self._numbers[hits.query.id], others, superfamily, fold, cover, shortlisted)
        )

    def _similarities(self, level: Level) -> tuple[dict[Pair, float], np.ndarray]:
        """From 0 to 1, and less for a match of parts. Then who has more relatives than it aligned."""
        similarities: dict[Pair, float] = {}
        crowded = np.zeros(len(self._ids), bool)
        for own, others, superfamily, fold, cover, shortlisted in self._found:
            values = (
                1 + np.tanh(((fold if level.of_folds else superfamily) - level.odds) / (2 * _SOFTNESS))
            ) / 2
            values *= np.minimum(cover / _WHOLE, 1) ** 2
            crowded[own] |= shortlisted and np.median(values) >= 0.5
            near = values > _NEGLIGIBLE
            for other, value in zip(others[near].tolist(), values[near].tolist(), strict=True):
                pair = min(own, other), max(own, other)
                similarities[pair] = max(value, similarities.get(pair, 0))
        return similarities, crowded

    def _by_representative(
        self, groups: list[list[int]], similarities: dict[Pair, float]
    ) -> dict[str, list[str]]:
        """Members are in the order of how close they are to the rest of their cluster."""
        homes = {member: group[0] for group in groups for member in group}
        closeness = [0.0] * len(self._ids)
        for (i, j), similarity in sorted(similarities.items()):
            if homes[i] == homes[j]:
                closeness[i] += similarity
                closeness[j] += similarity
        ordered = (
            sorted(group, key=lambda member: -closeness[member])
            for group in sorted(groups, key=len, reverse=True)
        )
        return {self._ids[group[0]]: [self._ids[member] for member in group] for group in ordered}


def _library_among(sources: Any) -> Library | None:
    if isinstance(sources, list | tuple) and len(sources) == 1:
        (sources,) = sources
    if isinstance(sources, str | os.PathLike) and (
        os.fspath(sources).endswith(".h5") or os.path.isfile(Path(sources, MANIFEST))  # noqa: PTH113
    ):
        return Library(sources)
    return sources if isinstance(sources, Library) else None
