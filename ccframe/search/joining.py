"""Deciding which parts of a query to report as its domains. The map proposes cuts, and hits judge them.

A part's evidence is the number of decades by which its best hit's E-value is below 1.
tests/benchmarks/domains.py measures the outcome.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ccframe.model.columns import EVALUE
from ccframe.search.cuts import Cut, cheapest_cut
from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages

_DOUBT = 1.0  # evidence: so much is needed before a hit speaks against a cut
_CERTAIN = 3.0  # such a hit is never cut through
_TRIMMING_GAIN = 1.0  # the most that a hit is expected to gain when the rest of the chain is cut off

_CLEAN_CUT = 0.12  # cost: such a cut stands without evidence
_EVIDENCE_PER_COST = 10.0  # what a dearer cut must gain, and a cleaner one may lose
_DEAREST_CUT = 0.25  # that is worth searching for
_DEAREST_AROUND_A_HIT = 0.4
_SHORTEST_UNKNOWN = 45  # residues: a shorter part without evidence is more likely a tail or a loop

# Without E-values the map decides alone, but does not cut through a best hit that has this r_c.
_CERTAIN_RC = 0.5


def choose_parts(search: Stages, rank: Callable[[np.ndarray], Ranking]) -> list[Ranking]:
    """The parts to report, in the order in which they start."""
    return sorted(
        _divide(search, rank, rank(np.arange(len(search.query)))), key=lambda part: part.positions[0]
    )


def _divide(search: Stages, rank: Callable[[np.ndarray], Ranking], whole: Ranking) -> list[Ranking]:
    """The domains of both sides, if their hits bear the proposed cut out."""
    if not len(whole) or not (proposal := _propose(search, whole)):
        return [whole]
    cut, anchor = proposal
    before = _evidence(search, [whole])
    needed = max(before - _DOUBT, 0) + _EVIDENCE_PER_COST * (cut.cost - _CLEAN_CUT)
    # The side that is more in doubt goes first: if it fails, the other need not be searched.
    known = np.ones(len(cut.side)) if anchor is None else anchor
    sides = sorted([cut.side, ~cut.side], key=lambda side: known[side].sum())
    hoped_of_second = np.inf if anchor is None else before + _TRIMMING_GAIN
    parts: list[Ranking] = []
    for side, still_hoped in zip(sides, (hoped_of_second, 0), strict=True):
        found = rank(whole.positions[side])
        if len(found.positions) < _SHORTEST_UNKNOWN and not _evidence(search, [found]):
            return [whole]
        parts += _divide(search, rank, found)
        if _evidence(search, parts) + still_hoped < needed:
            return [whole]
    return parts


def _propose(search: Stages, whole: Ranking) -> tuple[Cut, np.ndarray | None] | None:
    """A cut around the best hit, with that as its anchor, or a cut anywhere.

    Only the more promising is tried: trying both at every level would take exponential time.
    """
    weights = search.query.take(whole.positions).to_dense()
    hit = _shares_of_rc(search, whole, weights)
    limits: list[tuple[np.ndarray | None, float]] = [(hit, _DEAREST_AROUND_A_HIT)]
    if EVALUE not in whole.columns:
        limits = [(hit if hit.sum() >= _CERTAIN_RC else None, _CLEAN_CUT)]
    elif _evidence(search, [whole]) < _CERTAIN:
        limits.append((None, _DEAREST_CUT))
    best, best_price = None, 1.0
    for anchor, dearest in limits:
        if (cut := cheapest_cut(weights, anchor)) and (price := cut.cost / dearest) < best_price:
            best, best_price = (cut, anchor), price
    return best


def _evidence(search: Stages, parts: list[Ranking]) -> float:
    """Summed. It goes by the number of templates really searched, so `library_size` changes no domain."""
    evalues = np.array([part.columns[EVALUE][0] for part in parts if len(part) and EVALUE in part.columns])
    evalues = evalues * search.searched / search.library_size
    return float(-np.log10(np.fmin(evalues, 1).clip(np.finfo(float).tiny)).sum())


def _shares_of_rc(search: Stages, found: Ranking, weights: np.ndarray) -> np.ndarray:
    """What each residue of a part adds to the r_c of its best hit, in the default representation."""
    template = search.targets[found.templates[0]].to_dense()
    i, k = found.take(np.array([0])).alignments().pairs.T
    shares = np.zeros(len(weights))
    shares[i] = (weights[np.ix_(i, i)] * template[np.ix_(k, k)]).sum(axis=1)
    return shares.clip(min=0) / (np.linalg.norm(weights) * np.linalg.norm(template) or 1)
