"""The domains of a query: the splitter's odds are moved by what matches the library, and then decide.

Each match claims a stretch of the query as one domain. The best go first, and no two share a residue.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain, combinations, pairwise, starmap, takewhile
from typing import NamedTuple

import numpy as np

from ccframe.domains import split
from ccframe.domains.affinity import CERTAIN, LONGEST_LOOP, SMALLEST_DOMAIN, Affinity, Claim
from ccframe.model.columns import RC
from ccframe.model.letters import is_more_than_a_tag
from ccframe.model.verdict import CONVINCING_EVALUE, PLAUSIBLE_EVALUE
from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages

_HIT = 9.0  # log odds: the most that a hit counts for. The splitter parts a kinase's lobes at 4 to 8.
_DOUBT = 3.0  # log odds: the splitter is in doubt up to 20 to 1
# The share of its weight with which a hit to a whole template sets its stretch apart. It is small, since a
# solenoid is often longer than any template.
_CLOSURE = 1 / 4
MOST = 0.75  # of a domain or a match: so much stands for all of it
_ALIKE = 0.85  # intersection over union: a boundary that moves no more is not worth another search
_ASKED = 3  # of a part's best templates, whether they hold its neighbour too
_PREVIEWED = 10  # of the shortlist of a part that may yet be joined
_ROUNDS = 3


class Match(NamedTuple):
    weight: float  # in log odds
    rc: float
    template: int
    pairs: np.ndarray  # in positions of the whole query


def domains_of(stages: Stages, rank: Callable[..., Ranking]) -> list[Ranking]:
    """The searched ranking of each domain of the query. `rank` is `algorithm.rank`, a full search."""
    affinity, certain = Affinity.of(stages.query), list(_sequence_matches(stages))
    for match in certain:  # however faint the map is there, and even if a better match has part of it
        affinity.inside[match.pairs[0, 0] : match.pairs[-1, 0] + 1] = 1
    domains = affinity.domains(_claims(stages, certain)) or [np.arange(len(stages.query))]
    if not stages.method.gives_evalues:
        return list(map(rank, domains))
    # The full search of a part would be wasted if it is then joined to another.
    pairs = combinations(domains, 2) if stages.sizes and stages.query.ca is not None else ()
    waiting = {each[0] for pair in pairs if _may_be_one(affinity, *pair) for each in pair}
    parts = [_preview(stages, each) if each[0] in waiting else rank(each) for each in domains]
    previews = {each for each in parts if each.positions[0] in waiting}
    alone, together = cache(partial(_hits, stages)), cache(partial(_together, stages, affinity))
    for _ in range(_ROUNDS):
        hits = chain(*map(alone, parts), *starmap(together, combinations(parts, 2)))
        # The surest first, and then by r_c: two parts are one if that fits a template better than either.
        domains = affinity.domains(_claims(stages, certain + sorted(hits, key=lambda x: (-x.weight, -x.rc))))
        kept = [each for each in parts if any(_is_like(each.positions, domain) for domain in domains)]
        new = [domain for domain in domains if not any(_is_like(each.positions, domain) for each in kept)]
        taken = np.concatenate([[], *(each.positions for each in kept)])
        new = [rest for domain in new if len(rest := np.setdiff1d(domain, taken)) >= SMALLEST_DOMAIN]
        if not new:
            break
        parts = kept + list(map(rank, new))
    return [rank(each.positions, each) if each in previews else each for each in parts]


def _sequence_matches(stages: Stages) -> Iterator[Match]:
    """What phmmer is sure of, best first, unless the query is a structure, which shows its own domains."""
    for template, surprise, pieces in zip(*stages.homologues, strict=True) if stages.query.ca is None else ():
        if surprise < np.log(stages.searched / CONVINCING_EVALUE):
            return
        # phmmer breaks a match at a long insertion. A further copy starts the template again.
        pairs = np.concatenate(sorted(pieces, key=lambda each: each[0, 0]))
        for copy in np.split(pairs, np.flatnonzero(np.diff(pairs[:, 1]) < -LONGEST_LOOP // 2) + 1):
            if is_more_than_a_tag(len(copy), stages.targets.lengths[template]):
                yield Match(CERTAIN, 0, template, copy)


def _may_be_one(affinity: Affinity, a: np.ndarray, b: np.ndarray, are_pieces: bool = True) -> bool:
    """Whether a template that holds both parts joins them. A part that fills a template is no piece.

    Half of the chains that CATH cuts are cut less in SCOPe, and the strength of a hit does not tell which.
    So a hit only settles the splitter's doubts, unless the parts are pieces that lie end to end.
    """
    most = _HIT if are_pieces and (a[-1] < b[0] or b[-1] < a[0]) else _DOUBT
    ours, theirs = affinity.shares(a), affinity.shares(b)
    return bool(ours @ affinity.same @ theirs >= -most * ours.sum() * theirs.sum())


def _preview(stages: Stages, positions: np.ndarray) -> Ranking:
    """The head of the shortlist alone, which for a structure has any template that could join it."""
    ranking = stages.unranked(positions, shortlisted=True)
    return stages.extended(ranking, ranking.shortlist[:_PREVIEWED])


def _together(stages: Stages, affinity: Affinity, a: Ranking, b: Ranking) -> list[Match]:
    """Two parts as one, against those of their best templates that have room for both."""
    if not _may_be_one(affinity, a.positions, b.positions):
        return []
    roomy, are_pieces = [], True
    for part, other in ((a, b), (b, a)):
        sure = stages.convincing(part)
        are_pieces &= all(sure.alignments().sizes < MOST * stages.targets.lengths[sure.templates])
        best = part.take(stages.evalues(part) <= PLAUSIBLE_EVALUE).take(slice(_ASKED))
        room = stages.targets.lengths[best.templates] - best.alignments().sizes
        roomy.append(best.templates[room >= len(other.positions) / 2])
    templates = np.union1d(*roomy)
    if not (len(templates) and _may_be_one(affinity, a.positions, b.positions, are_pieces)):
        return []
    return _hits(stages, stages.extended(stages.unranked(np.union1d(a.positions, b.positions)), templates))


def _hits(stages: Stages, ranking: Ranking) -> list[Match]:
    hits = ranking.take(stages.evalues(ranking) < PLAUSIBLE_EVALUE)
    weights, found = -np.log(stages.evalues(hits).clip(min=np.exp(-_HIT))), hits.alignments()
    pairs = np.column_stack([hits.positions[found.pairs[:, 0]], found.pairs[:, 1]])
    pieces = (pairs[start:stop] for start, stop in pairwise(found.offsets.tolist()))
    return list(map(Match, weights.tolist(), hits.columns[RC].tolist(), hits.templates.tolist(), pieces))


def _claims(stages: Stages, matches: list[Match]) -> list[Claim]:
    """One for each domain of each template, unless better matches have taken that stretch."""
    claims, free, targets = [], np.ones(len(stages.query), bool), stages.targets
    wholes = [
        x.pairs for x in matches if x.weight >= _HIT and len(x.pairs) >= MOST * targets.lengths[x.template]
    ]
    for weight, _, template, pairs in takewhile(lambda _: np.count_nonzero(free) >= SMALLEST_DOMAIN, matches):
        if np.count_nonzero(free[pairs[:, 0]]) < min(MOST * len(pairs), 3 * SMALLEST_DOMAIN):
            continue  # before the cost of splitting its template
        is_domain = targets.holds_domains(template) and not _holds_two(pairs, wholes)
        for domain in [np.arange(targets.lengths[template])] if is_domain else split(targets[template]):
            aligned = pairs[np.isin(pairs[:, 1], domain), 0]
            if np.count_nonzero(free[aligned]) >= max(MOST * len(aligned), SMALLEST_DOMAIN):
                runs = np.split(aligned, np.flatnonzero(np.diff(aligned) > 2 * LONGEST_LOOP) + 1)
                span = np.concatenate([np.arange(run[0], run[-1] + 1) for run in runs])
                is_whole = len(aligned) >= MOST * len(domain)
                claims.append(Claim(span[free[span]], weight, is_whole * _CLOSURE * min(weight, _HIT)))
                free[span] = False
    return claims


def _holds_two(pairs: np.ndarray, wholes: list[np.ndarray]) -> bool:
    """Whether whole templates match side by side within it. SCOPe leaves a few antibodies' chains uncut."""
    ends = np.array([(each.item(0, 0), each.item(-1, 0)) for each in wholes]).reshape(-1, 2)
    firsts, lasts = ends[(pairs[0, 0] <= ends.mean(axis=1)) & (ends.mean(axis=1) <= pairs[-1, 0])].T
    return len(firsts) > 1 and bool(lasts.min() - firsts.max() < SMALLEST_DOMAIN)


def _is_like(these: np.ndarray, those: np.ndarray) -> bool:
    return len(np.intersect1d(these, those)) >= _ALIKE * len(np.union1d(these, those))
