"""The map has cut the query into parts. Hits overrule it only where the library knows better.

Two sides are known as one domain if they match a template together whose own map does not come apart there.
A template of a whole chain does come apart, so it undoes no cut.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations

import numpy as np

from ccframe.domains import split
from ccframe.model.verdict import PLAUSIBLE_EVALUE
from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages

Rank = Callable[[np.ndarray], Ranking]

_LONGEST_LINK = 30  # residues along the chain between two parts that may be joined
_ASKED = 8  # of the best hits to both
_MATCHED = 0.5  # of each side must be aligned to one domain of the template

_COVERED = 0.75  # of a template: such a hit is to all of a domain
_OVERLAP = 0.2  # of the shorter of two hits that lie side by side
_SCRAP = 20  # residues at an end, which stay with their neighbours


def joined(stages: Stages, parts: list[np.ndarray]) -> list[np.ndarray]:
    """Neighbours that are known as one domain become one. Parts are in the order in which they start."""
    apart = set()
    while True:
        for first, second in combinations(parts, 2):
            pair = first.tobytes(), second.tobytes()
            if pair not in apart and _are_one(stages, first, second):
                whole = np.union1d(first, second)
                parts = [whole if part is first else part for part in parts if part is not second]
                break
            apart.add(pair)
        else:
            return parts


def divided(stages: Stages, part: Ranking, rank: Rank) -> list[Ranking]:
    """Domains may pack too tightly for the map to tell. They show as two whole templates side by side."""
    side = _side_by_side(stages, part.take(stages.evalues(part) <= PLAUSIBLE_EVALUE))
    if side is None or _are_known_as_one(stages, stages.convincing(part), side):
        return [part]
    sides = [rank(part.positions[mask]) for mask in (side, ~side)]
    if not all(stages.convincing(each) for each in sides):
        return [part]
    return [each for one in sides for each in divided(stages, one, rank)]


def _are_one(stages: Stages, first: np.ndarray, second: np.ndarray) -> bool:
    if abs(first - second[0]).min() > _LONGEST_LINK + 1:
        return False
    positions = np.union1d(first, second)
    part = stages.part(positions)
    both = Ranking.empty(part, positions, stages.library_size).including(stages.glance(part))
    return _are_known_as_one(stages, stages.convincing(both), np.isin(positions, first))


def _are_known_as_one(stages: Stages, hits: Ranking, side: np.ndarray) -> bool:
    def spans_both(aligned: np.ndarray) -> bool:
        return all(each[aligned].sum() >= _MATCHED * each.sum() for each in (side, ~side))

    asked = hits.take(slice(_ASKED))
    for template, alignment in zip(asked.templates, asked.alignments(), strict=True):
        i, k = alignment.pairs.T
        if spans_both(i) and any(spans_both(i[np.isin(k, own)]) for own in split(stages.targets[template])):
            return True
    return False


def _side_by_side(stages: Stages, hits: Ranking) -> np.ndarray | None:
    """A mask of one side, if another hit to a whole template lies beside the best, or is inserted in it."""
    alignments, length = hits.alignments(), len(hits.positions)
    aligned = np.zeros((len(hits), length), bool)
    aligned[np.arange(len(hits)).repeat(alignments.sizes), alignments.pairs[:, 0]] = True
    aligned = aligned[alignments.sizes >= _COVERED * stages.targets.lengths[hits.templates]]
    sizes, shared = aligned.sum(axis=1), (aligned & aligned[:1]).sum(axis=1)
    if not len(beside := aligned[shared <= _OVERLAP * np.minimum(sizes, sizes[:1])]):
        return None
    inner, outer = sorted((aligned[0], beside[0]), key=lambda mask: np.ptp(np.flatnonzero(mask)))
    # The stretch with the most residues of the inner hit, less those of the outer.
    gains = np.concatenate([[0], np.cumsum(inner.astype(int) - outer)])
    stop = int(np.argmax(gains - np.minimum.accumulate(gains)))
    start = int(np.argmin(gains[:stop]))
    side = np.zeros(length, bool)
    side[start if outer[:start].sum() > _SCRAP else 0 : stop if outer[stop:].sum() > _SCRAP else None] = True
    return None if side.all() else side
