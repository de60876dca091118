"""Structures compared and grouped by their TM-scores."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from contextlib import closing
from typing import Any

import numpy as np

from ccframe.model import Hits, InputError
from ccframe.search import search_many
from ccframe.store.library import Library

_Near = dict[str, dict[str, float]]  # the TM-scores that pass, by both ids


def tmscores_by_longer(hits: Hits) -> np.ndarray:
    """The lesser of each hit's two TM-scores, which a fragment cannot raise. 0 where there is none."""
    both = np.array([hits.values("qtmscore"), hits.values("ttmscore")], float)
    return np.nan_to_num(both.min(axis=0))


def clusters_by_tmscore(library: Library, least: float, **keywords: Any) -> dict[str, list[str]]:
    """Each member has at least this TM-score with its representative. The keywords are the search's."""
    if len(maps := np.flatnonzero(~library.maps.are_structures)):
        raise InputError(f"a TM-score needs coordinates, and {library.ids[maps[0]]} has none")
    keywords |= {"split": False, "circular": False, "top": None, "letters": False}
    neighbours: _Near = {id: {} for id in sorted(library.ids)}
    crowded: set[str] = set()  # those that may have more neighbours than their search aligned

    def search(queries: Iterable[Any], exclude: dict[str, list[str]]) -> None:
        with closing(search_many(queries, library, exclude=exclude, **keywords)) as answers:
            for hits in answers:
                own, near = hits.query.id, _passing(hits, least)
                for other, score in near.items():
                    best = max(score, neighbours[own].get(other, 0))
                    neighbours[own][other] = neighbours[other][own] = best
                if 2 * len(near) > hits.info.aligned and hits.info.aligned < hits.info.searched:
                    crowded.add(own)

    if len(neighbours) > 1:
        search(library, {id: [id] for id in neighbours})
    while again := sorted(crowded.intersection(clusters := _covered(neighbours))):
        crowded.difference_update(again)
        search((library[id] for id in again), {id: [id, *neighbours[id]] for id in again})
    return clusters


def _passing(hits: Hits, least: float) -> dict[str, float]:
    if not len(hits):
        return {}
    # A pair adds at most 1, which rules out most hits before any is superposed.
    hits = hits.take(hits.alignments.sizes >= least * np.isfinite(np.asarray(hits.query.ca)[:, 0]).sum())
    hits = hits.take(np.array(hits.values("qtmscore"), float) >= least)
    scored = zip(hits.values("template"), tmscores_by_longer(hits).tolist(), strict=True)
    return {id: score for id, score in scored if score >= least}


def _covered(neighbours: _Near) -> dict[str, list[str]]:
    """Greedily, the one with the most neighbours left takes them all. The closest members come first."""
    free, clusters = set(neighbours), {}

    def rank(id: str) -> tuple[int, float, str]:
        scores = [score for other, score in sorted(neighbours[id].items()) if other in free]
        return -len(scores), -sum(scores), id

    queue = sorted(map(rank, neighbours))
    while queue:
        if (id := (entry := heapq.heappop(queue))[-1]) not in free:
            continue
        if (now := rank(id)) != entry:
            heapq.heappush(queue, now)
            continue
        members = sorted(free.intersection(near := neighbours[id]), key=lambda each: (-near[each], each))
        clusters[id] = [id, *members]
        free.difference_update(clusters[id])
    return clusters
