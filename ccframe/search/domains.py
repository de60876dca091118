"""Deciding which parts of a query to report as its domains. The map proposes cuts, and hits judge them.

A part's evidence is the number of decades by which its best hit's E-value is below 1.
tests/benchmarks/domains.py measures the outcome.
"""

from __future__ import annotations

import numpy as np

from ccframe.search.cuts import Cut, cheapest_cut
from ccframe.search.method import EVALUE
from ccframe.search.parts import Found, PartSearch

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


def choose_parts(search: PartSearch) -> list[Found]:
    """The parts to report, in the order in which they start."""
    return sorted(_divide(search, search.part()), key=lambda part: part.positions[0])


def _divide(search: PartSearch, whole: Found) -> list[Found]:
    if not len(whole):
        return [whole]
    weights = search.query.take(whole.positions).to_dense()
    shares = _shares_of_rc(search, whole, weights)
    # What to keep together, and the dearest cut worth trying: first around the best hit, then anywhere.
    trials = [(shares, _DEAREST_AROUND_A_HIT), (None, _DEAREST_CUT)]
    if EVALUE not in whole.columns:
        trials = [(shares if shares.sum() >= _CERTAIN_RC else None, _CLEAN_CUT)]
    elif _evidence(search, [whole]) >= _CERTAIN:
        del trials[1]
    for anchor, dearest in trials:
        cut = cheapest_cut(weights, anchor)
        if cut and cut.cost <= dearest and (parts := _confirm(search, whole, cut, anchor)):
            return parts
    return [whole]


def _confirm(search: PartSearch, whole: Found, cut: Cut, anchor: np.ndarray | None) -> list[Found] | None:
    """The domains of both sides, if their hits bear the cut out."""
    before = _evidence(search, [whole])
    needed = max(before - _DOUBT, 0) + _EVIDENCE_PER_COST * (cut.cost - _CLEAN_CUT)
    # The side that is more in doubt goes first: if it fails, the other need not be searched.
    known = np.ones(len(cut.side)) if anchor is None else anchor
    sides = sorted([cut.side, ~cut.side], key=lambda side: known[side].sum())
    parts: list[Found] = []
    for side, hope in zip(sides, [np.inf if anchor is None else before + _TRIMMING_GAIN, 0], strict=True):
        found = search.part(whole.positions[side])
        if len(found.positions) < _SHORTEST_UNKNOWN and not _evidence(search, [found]):
            return None
        parts += _divide(search, found)
        if _evidence(search, parts) + hope < needed:
            return None
    return parts


def _evidence(search: PartSearch, parts: list[Found]) -> float:
    """Summed. It goes by the number of templates really searched, so `library_size` changes no domain."""
    evalues = np.array([part.columns[EVALUE][0] for part in parts if len(part) and EVALUE in part.columns])
    evalues = evalues * len(search.candidates) / search.library_size
    return float(-np.log10(evalues.clip(np.finfo(float).tiny, 1)).sum())


def _shares_of_rc(search: PartSearch, found: Found, weights: np.ndarray) -> np.ndarray:
    """What each residue of a part adds to the r_c of its best hit, in the default representation."""
    template = search.targets[found.templates[0]].to_dense()
    positions, k = found.alignments(np.array([0])).pairs.T
    i, shares = np.searchsorted(found.positions, positions), np.zeros(len(weights))
    shares[i] = (weights[np.ix_(i, i)] * template[np.ix_(k, k)]).sum(axis=1)
    return shares.clip(min=0) / (np.linalg.norm(weights) * np.linalg.norm(template) or 1)
