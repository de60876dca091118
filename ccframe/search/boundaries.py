"""The map has cut the query into parts. Hits overrule it only where the library knows better.

Two sides are known as one domain if they match one domain of a template together. That is a piece which the
template's own map holds together, or else all of a close template in a library of domains.
So a library of whole chains undoes no cut.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations
from weakref import WeakKeyDictionary

import numpy as np

from ccframe.domains import split
from ccframe.model import Map, MapSet
from ccframe.model.columns import RC
from ccframe.model.contents import Contents
from ccframe.model.verdict import CONVINCING_EVALUE, PLAUSIBLE_EVALUE
from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages

Rank = Callable[[np.ndarray], Ranking]

_LONGEST_LINK = 30  # residues along the chain between two parts that may be joined
_ASKED = 3  # of the best hits to both
_MATCHED = 0.5  # of each side must be aligned
_SIDE_RC = 0.4  # and fit by itself: an alignment will run on over a small neighbour, whatever that is
_CLOSE_RC = 0.95
# Two sides that each have a template nearly as close stay apart: SCOPe has a few whole chains of antibodies.
_OWN_RC = 0.8

_BODY = 60  # residues
_FREE = 0.2  # the contacts between two bodies, as a share of those within the lesser
_NECK = 0.5  # and of those across any other cut: a solenoid is thin everywhere

_LONGEST_FAINT = 500  # residues
_FAINT_EVALUE = 0.1

_SAMPLE = 100  # templates
_MOST_SPLIT = 0.3  # of a library of domains. The map splits a sixth of SCOPe's.

_COVERED = 0.75  # of a template: such a hit is to all of a domain
_OVERLAP = 0.2  # of the shorter of two hits that lie side by side
_HINT_EVALUE = 10  # a domain within a noisy chain scores far lower than it does alone
_ROOM = 40  # residues
_SCRAP = 20  # residues at an end, which stay with their neighbours

_of_domains: WeakKeyDictionary[MapSet, bool] = WeakKeyDictionary()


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
    """Domains may pack too tightly, or a prediction be too noisy, for the map to tell. Hits may show them."""
    evalues = stages.evalues(part)
    side = _side_by_side(stages, part.take(evalues <= PLAUSIBLE_EVALUE))
    if side is None and _is_predicted(part.part.query):
        side = _one_template(stages, part.take(evalues <= _HINT_EVALUE))
    if side is None or _match_one_domain(stages, part, side):
        return [part]
    # Each side must be convincing, or else plausible and better than anything that the whole has found.
    sides, needed = [], np.clip(evalues.min(), CONVINCING_EVALUE, PLAUSIBLE_EVALUE)
    for mask in (~side, side):
        sides.append(rank(part.positions[mask]))
        if not (stages.evalues(sides[-1]) <= needed).any():
            return [part]
    return [each for one in sides for each in divided(stages, one, rank)]


def whole_if_faint(stages: Stages, parts: list[Ranking], rank: Rank) -> list[Ranking]:
    """A faint prediction shows only scraps of its domain. They find nothing, where all of it does."""
    length = len(stages.query)
    best = min(stages.evalues(part).min(initial=np.inf) for part in parts)
    is_faint = best > CONVINCING_EVALUE and length <= _LONGEST_FAINT and _is_predicted(stages.query)
    if not is_faint or len(parts[0].positions) == length:
        return parts
    whole = rank(np.arange(length))
    lowest, highest = whole.take(
        np.flatnonzero(stages.evalues(whole) < min(best, _FAINT_EVALUE))[:1]
    ).bounds()
    return [whole] if (highest[:, 0] - lowest[:, 0] >= _COVERED * length).any() else parts


def _are_one(stages: Stages, first: np.ndarray, second: np.ndarray) -> bool:
    if abs(first - second[0]).min() > _LONGEST_LINK + 1:
        return False
    both = _glance(stages, np.union1d(first, second))
    if not (rc := _match_one_domain(stages, both, np.isin(both.positions, first))):
        return False
    alone = (stages.convincing(_glance(stages, side)) for side in sorted((first, second), key=len))
    return not all((hits.columns[RC] >= _OWN_RC * rc).any() for hits in alone)


def _glance(stages: Stages, positions: np.ndarray) -> Ranking:
    part = stages.part(positions)
    return Ranking.empty(part, positions, stages.library_size).including(stages.glance(part))


def _match_one_domain(stages: Stages, both: Ranking, side: np.ndarray) -> float:
    """The r_c of a hit that has both sides in one domain, as a share of what it could be; or else 0."""

    def spans_both(aligned: np.ndarray) -> bool:
        return all(each[aligned].sum() >= _MATCHED * each.sum() for each in (side, ~side))

    query, targets = both.part.query, stages.targets
    hits = stages.convincing(both).take(slice(_ASKED))
    for template, alignment, rc in zip(hits.templates, hits.alignments(), hits.columns[RC], strict=True):
        i, k = alignment.pairs.T
        if not (spans_both(i) and _fits_both(query, side, targets[template], alignment.pairs)):
            continue
        share = rc / min(len(side) / targets.lengths[template], 1) ** 0.5  # for so much of the template
        # A prediction is close to no structure, and misses most contacts between lobes.
        is_close = _is_predicted(query) or (share >= _CLOSE_RC and not _are_bodies(query, side))
        if is_close and _holds_domains(targets.maps_beside(template)):
            return share
        if any(spans_both(i[np.isin(k, domain)]) for domain in split(targets[template])):
            return share
    return 0


def _is_predicted(protein: Map) -> bool:
    return Contents.of(protein).points is None


def _fits_both(protein: Map, side: np.ndarray, template: Map, pairs: np.ndarray) -> bool:
    """Whether each side has an r_c of its own with what it is aligned to."""
    ours, theirs = protein.to_dense(), template.to_dense()

    def fits(own: np.ndarray) -> bool:
        i, k = pairs[own[pairs[:, 0]]].T
        matched = theirs[np.ix_(k, k)]
        most = np.linalg.norm(ours[np.ix_(own, own)]) * np.linalg.norm(matched)
        return bool((ours[np.ix_(i, i)] * matched).sum() >= _SIDE_RC * most)

    return fits(side) and fits(~side)


def _are_bodies(protein: Map, side: np.ndarray) -> bool:
    """Two large sides that hardly touch are two domains, however a library has drawn them."""
    weights = protein.to_dense()
    between = weights[np.ix_(side, ~side)].sum()
    within = min(weights[np.ix_(each, each)].sum() / 2 for each in (side, ~side))
    upper = np.triu(weights)
    usual = np.median(np.cumsum(upper.sum(axis=1) - upper.sum(axis=0)))  # across a cut of the chain
    is_large = min(side.sum(), (~side).sum()) >= _BODY
    return bool(is_large and between <= min(_FREE * within, _NECK * usual))


def _holds_domains(library: MapSet) -> bool:
    """Whether its maker has cut its chains, so that a template with several lobes is meant as one domain."""
    if library not in _of_domains:
        sample = np.unique(np.linspace(0, len(library) - 1, _SAMPLE).astype(int))
        _of_domains[library] = np.mean([len(split(library[index])) > 1 for index in sample]) <= _MOST_SPLIT
    return _of_domains[library]


def _of_whole_templates(stages: Stages, hits: Ranking) -> Ranking:
    return hits.take(hits.alignments().sizes >= _COVERED * stages.targets.lengths[hits.templates])


def _one_template(stages: Stages, hits: Ranking) -> np.ndarray | None:
    """A mask of what the best hit to a whole template spans, if the rest has room for another domain."""
    if not (best := _of_whole_templates(stages, hits).take(slice(1))):
        return None
    length, ((lowest,), (highest,)) = len(hits.positions), best.bounds()
    start, stop, side = lowest[0], highest[0] + 1, np.zeros(length, bool)
    side[start if start > _SCRAP else 0 : stop if length - stop > _SCRAP else None] = True
    return side if (~side).sum() >= _ROOM else None


def _side_by_side(stages: Stages, hits: Ranking) -> np.ndarray | None:
    """A mask of one side, if another hit to a whole template lies beside the best, or is inserted in it."""
    hits = _of_whole_templates(stages, hits)
    alignments, length = hits.alignments(), len(hits.positions)
    aligned = np.zeros((len(hits), length), bool)
    aligned[np.arange(len(hits)).repeat(alignments.sizes), alignments.pairs[:, 0]] = True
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
