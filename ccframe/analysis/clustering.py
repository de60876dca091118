"""Groups of related proteins, from searches of some of them against all.

A pair is as close as the search says. tests/benchmarks/clusters.py chooses the levels, on domains set aside.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from ccframe.analysis.linkage import Pair, average_linkage
from ccframe.analysis.neighbours import Found, NeighbourSearch, Search
from ccframe.analysis.tmscores import clusters_by_tmscore
from ccframe.build import build_library
from ccframe.inputs import LoadOptions
from ccframe.inputs.queries import Queries, warn_skipped
from ccframe.model import CcframeError, OptionError
from ccframe.plugin import default_registry
from ccframe.store.library import Library
from ccframe.store.library_manifest import MANIFEST


class Level(NamedTuple):
    """Two members merge from these log odds of a shared superfamily, or of a shared fold."""

    odds: float
    of_folds: bool = False


LEVELS = {"family": Level(2.5), "superfamily": Level(0.5), "fold": Level(-1.0, of_folds=True)}

_TURNS = 32  # each searches a share of the members, side by side
_ENOUGH = 0.9  # summed similarities: a member that others have found so well needs no search of its own
_SOFTNESS = 2.0  # log odds: pairs far past the level count alike, or a few would outweigh many unrelated ones
_NEGLIGIBLE = 0.02  # a similarity, where one at the level has a half
_CROWDED = 0.25  # of the members that one meets are relatives over their whole length: it has more
_WHOLE = 0.6  # a cover that few relatives fall below
_TRUST = 0.5  # the share of the level's similarity that two large clusters may lack
_COPY = 0.99  # a similarity: members that are as close count as one towards that trust


def cluster(
    sources: Any,
    *,
    level: str = "superfamily",
    tmscore: float | None = None,
    mode: str = "fast",
    load_options: LoadOptions | None = None,
    on_error: Callable[[CcframeError], None] | None = None,
    **keywords: Any,
) -> dict[str, list[str]]:
    """The ids in each cluster by its representative, which is the first of them. The largest come first.

    `sources` is a Library or its path, or else queries, which are kept in a temporary library.
    `level` is one of LEVELS, unless `tmscore` says how near each structure must be to its representative.
    The rest are `search_many`'s, except `db`, `exclude` and `shard`.
    """
    if level not in LEVELS:
        raise OptionError(f"unknown level {level!r}; choose from {', '.join(LEVELS)}")
    if tmscore is not None and level != "superfamily":
        raise OptionError("clusters are by a level or by a TM-score, not both")
    if tmscore is not None and not 0 < tmscore <= 1:
        raise OptionError(f"a TM-score is above 0 and at most 1, not {tmscore}")
    on_error = on_error or warn_skipped
    with ExitStack() as stack:
        if (library := _library_among(sources)) is None:
            registry, threads = keywords.get("registry") or default_registry(), keywords.get("threads")
            queries = Queries(
                sources, (load_options or LoadOptions()).for_mode(mode), registry, threads=threads
            )
            usable = queries.usable(on_error, keywords.get("progress"))
            maps = (replace(query.selected(), notes=()) for query in usable)  # or the build tells them again
            # Dask's workers open the library themselves, and seldom share this machine's temporary folder.
            folder = stack.enter_context(
                TemporaryDirectory(prefix=".ccframe-", dir="." if keywords.get("scheduler") else None)
            )
            library = build_library(maps, Path(folder, "members.h5"), threads=threads, registry=registry)
        if tmscore is not None:
            return clusters_by_tmscore(library, tmscore, mode=mode, on_error=on_error, **keywords)
        return Neighbours(library, mode=mode, on_error=on_error, **keywords).clusters(LEVELS[level])


class Neighbours:
    """The members of a library, of which as many are searched as it takes. The keywords are `cluster`'s."""

    def __init__(self, library: Library, **keywords: Any) -> None:
        self._search = NeighbourSearch(library, **keywords)
        self._ids = library.ids
        self._found: list[Found] = []
        self._met_by: defaultdict[int, list[int]] = defaultdict(list)  # so that a pair is aligned once
        self._copies = self._search.targets.copies
        # In the order of ids, so that the order of the input changes nothing.
        members = np.array(sorted(range(len(library)), key=self._ids.__getitem__))
        self._members = members[~np.isin(members, self._copies[:, 0])]
        support = np.zeros(len(library))
        with self._search.started() as search:
            for turn in range(_TURNS):
                due = self._members[turn::_TURNS]
                for found in self._add(search, {each: [each] for each in due[support[due] < _ENOUGH]}):
                    is_whole = found.cover >= _WHOLE
                    support[found.others] += is_whole * _similarities(found, LEVELS["superfamily"])
                self._search.tell((turn + 1) / _TURNS)

    def clusters(self, level: Level) -> dict[str, list[str]]:
        scouted = np.zeros(len(self._members))  # the size of the cluster that each was in at the last look
        with self._search.started() as search:
            while True:
                similarities, searched, crowded = self._graph(level)
                groups = average_linkage(similarities, crowded | ~searched, 0.5, _TRUST, _COPY)
                # A crowd sees only itself. So one of it looks again, without the cluster that it is in.
                scouts = {}
                for group in groups:
                    is_open = crowded[group].any() or not searched[group].any()
                    if is_open and len(group) > scouted[group].max():
                        scouted[group] = len(group)
                        scouts[self._members[group[crowded[group].argmax()]]] = self._members[group].tolist()
                if not scouts or len(groups) == 1:
                    return self._by_representative(groups, similarities)
                self._add(search, scouts)

    def _add(self, search: Search, companions: dict[int, list[int]]) -> list[Found]:
        """Search each of these members, without its companions and those that it has met."""
        new = list(search((member, own + self._met_by[member]) for member, own in companions.items()))
        for found in new:
            self._met_by[found.member] += found.others.tolist()
            for other in found.others.tolist():
                self._met_by[other].append(found.member)
        self._found += new
        return new

    def _graph(self, level: Level) -> tuple[dict[Pair, float], np.ndarray, np.ndarray]:
        """By place among the members: the similarities, who was searched, and who met many relatives."""
        places = np.zeros(len(self._ids), int)
        places[self._members] = np.arange(len(self._members))
        similarities: dict[Pair, float] = {}
        searched, crowded = np.zeros((2, len(self._members)), bool)
        for found in self._found:
            own, values = int(places[found.member]), _similarities(found, level)
            searched[own] = True
            are_close = (values >= 0.5) & (found.cover >= _WHOLE)
            crowded[own] |= found.shortlisted and are_close.mean() >= _CROWDED
            near = values > _NEGLIGIBLE
            for other, value in zip(places[found.others[near]].tolist(), values[near].tolist(), strict=True):
                pair = min(own, other), max(own, other)
                similarities[pair] = max(value, similarities.get(pair, 0))
        return similarities, searched, crowded

    def _by_representative(
        self, groups: list[list[int]], similarities: dict[Pair, float]
    ) -> dict[str, list[str]]:
        """Members are in the order of how close they are to those of their cluster that they met."""
        homes = {member: group[0] for group in groups for member in group}
        closeness = [0.0] * len(self._members)
        for (i, j), similarity in sorted(similarities.items()):
            if homes[i] == homes[j]:
                closeness[i] += similarity
                closeness[j] += similarity
        copies = defaultdict(list)
        for copy, original in self._copies.tolist():
            copies[original].append(self._ids[copy])
        ordered = (self._members[sorted(group, key=lambda each: -closeness[each])] for group in groups)
        named = ([id for each in own for id in (self._ids[each], *sorted(copies[each]))] for own in ordered)
        return {ids[0]: ids for ids in sorted(named, key=len, reverse=True)}


def _similarities(found: Found, level: Level) -> np.ndarray:
    """From 0 to 1, and less for a match of parts."""
    odds = (found.fold if level.of_folds else found.superfamily) - level.odds
    return (1 + np.tanh(odds / (2 * _SOFTNESS))) / 2 * np.minimum(found.cover / _WHOLE, 1) ** 2


def _library_among(sources: Any) -> Library | None:
    if isinstance(sources, list | tuple) and len(sources) == 1:
        (sources,) = sources
    if isinstance(sources, str | os.PathLike) and (
        os.fspath(sources).endswith(".h5") or os.path.isfile(Path(sources, MANIFEST))  # noqa: PTH113
    ):
        return Library(sources)
    return sources if isinstance(sources, Library) else None
