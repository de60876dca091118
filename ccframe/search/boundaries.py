"""The map has cut the query into parts. Hits overrule it only where the library knows better.

Two sides are known as one domain if they match one domain of a template together. That is a piece which the
template's own map holds together, or else all of a close template in a library of domains.
So a library of whole chains undoes no cut.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations

import numpy as np

from ccframe.domains import sides, split
from ccframe.model import Alignments, Map
from ccframe.model.columns import RC
from ccframe.model.contents import Contents
from ccframe.model.verdict import CONVINCING_EVALUE, PLAUSIBLE_EVALUE
from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages

Rank = Callable[[np.ndarray], Ranking]

_LONGEST_LINK = 30  # residues along the chain between two parts that may be joined
_ASKED = 3  # of the best hits to both
_CLOSE_RC = 0.95
# Two sides that each have a template nearly as close stay apart: SCOPe has a few whole chains of antibodies.
_OWN_RC = 0.8

_COVERED = 0.75  # of a template or a query: such a hit is to all of it
_HINT_EVALUE = 10  # a domain within a noisy chain scores far lower than it does alone
_LONGEST_FAINT = 500  # residues
_FAINT_EVALUE = 0.1


def domains_of(stages: Stages, rank: Rank) -> list[Ranking]:
    """The searched ranking of each domain of the query. `rank` is a full search of some positions."""
    parts = split(stages.query) or [np.arange(len(stages.query))]
    if not stages.method.gives_evalues:
        return list(map(rank, parts))
    rankings = [each for whole in joined(stages, parts) for each in divided(stages, rank(whole), rank)]
    return whole_if_faint(stages, rankings, rank)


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
    length = len(part.positions)
    side = sides.of_two(_to_whole_templates(stages, part, PLAUSIBLE_EVALUE), length)
    if side is None and _is_predicted(part.part.query):
        side = sides.of_first(_to_whole_templates(stages, part, _HINT_EVALUE), length)
    if side is None or _match_one_domain(stages, part, side):
        return [part]
    # Each side must be convincing, or else plausible and better than anything that the whole has found.
    both, needed = [], np.clip(stages.evalues(part).min(), CONVINCING_EVALUE, PLAUSIBLE_EVALUE)
    for mask in (~side, side):
        both.append(rank(part.positions[mask]))
        if not (stages.evalues(both[-1]) <= needed).any():
            return [part]
    return [each for one in both for each in divided(stages, one, rank)]


def whole_if_faint(stages: Stages, parts: list[Ranking], rank: Rank) -> list[Ranking]:
    """A faint prediction shows only scraps of its domain. They find nothing, where all of it does."""
    length = len(stages.query)
    best = min(stages.evalues(part).min(initial=np.inf) for part in parts)
    is_faint = best > CONVINCING_EVALUE and length <= _LONGEST_FAINT and _is_predicted(stages.query)
    if not is_faint or len(parts[0].positions) == length:
        return parts
    whole = rank(np.arange(length))
    better = np.flatnonzero(stages.evalues(whole) < min(best, _FAINT_EVALUE))
    lowest, highest = whole.take(better[:1]).bounds()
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
    found = stages.glance(part, 10)  # only a close template can join two parts
    return Ranking.empty(part, positions, stages.library_size).including(found)


def _match_one_domain(stages: Stages, both: Ranking, side: np.ndarray) -> float:
    """The r_c of a hit that has both sides in one domain, as a share of what it could be; or else 0."""
    query, targets = both.part.query, stages.targets
    hits = stages.convincing(both).take(slice(_ASKED))
    for template, alignment, rc in zip(hits.templates, hits.alignments(), hits.columns[RC], strict=True):
        protein, pairs = targets[template], alignment.pairs
        if not (sides.spans_both(side, pairs[:, 0]) and sides.fits_both(query, side, protein, pairs)):
            continue
        share = rc / min(len(side) / len(protein), 1) ** 0.5  # for so much of the template
        # A prediction is close to no structure, and misses most contacts between lobes.
        is_close = _is_predicted(query) or (share >= _CLOSE_RC and not sides.are_bodies(query, side))
        if is_close and sides.holds_domains(targets.maps_beside(template)):
            return share
        if sides.in_one_domain(side, protein, pairs):
            return share
    return 0


def _is_predicted(protein: Map) -> bool:
    return Contents.of(protein).points is None


def _to_whole_templates(stages: Stages, part: Ranking, evalue: float) -> Alignments:
    hits = part.take(stages.evalues(part) <= evalue)
    alignments = hits.alignments()
    return alignments.take(
        np.flatnonzero(alignments.sizes >= _COVERED * stages.targets.lengths[hits.templates])
    )
