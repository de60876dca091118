"""Deciding which parts of a query to report as its domains. The map proposes cuts, and hits judge them."""

from __future__ import annotations

import numpy as np

from ccframe.search.cuts import cheapest_cut
from ccframe.search.parts import Found, PartSearch

_CLEAN_CUT = 0.1
_CONVINCING_RC = 0.6


def choose_parts(search: PartSearch) -> list[Found]:
    """The parts to report, in the order in which they start."""
    return sorted(_divide(search, search.part()), key=lambda part: part.positions[0])


def _divide(search: PartSearch, whole: Found) -> list[Found]:
    if not len(whole):
        return [whole]
    weights = search.query.take(whole.positions).to_dense()
    shares = _shares_of_rc(search, whole, weights)
    cut = cheapest_cut(weights, shares if shares.sum() >= _CONVINCING_RC else None)
    if cut is None or cut.cost > _CLEAN_CUT:
        return [whole]
    sides = (search.part(whole.positions[side]) for side in (cut.side, ~cut.side))
    return [part for side in sides for part in _divide(search, side)]


def _shares_of_rc(search: PartSearch, found: Found, weights: np.ndarray, row: int = 0) -> np.ndarray:
    """What each residue of a part adds to the r_c of its best hit, in the default representation."""
    template = search.targets[found.templates[row]].to_dense()
    positions, k = found.alignments(np.array([row])).pairs.T
    i, shares = np.searchsorted(found.positions, positions), np.zeros(len(weights))
    shares[i] = (weights[np.ix_(i, i)] * template[np.ix_(k, k)]).sum(axis=1)
    return shares.clip(min=0) / (np.linalg.norm(weights) * np.linalg.norm(template) or 1)
