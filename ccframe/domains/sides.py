"""Two sides of a chain, judged with the help of a template. A side is a mask of residues."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np

from ccframe.domains.splitting import split
from ccframe.model import Alignments, Map, MapSet

_MATCHED = 0.5  # of each side must be aligned
_SIDE_RC = 0.4  # and fit by itself: an alignment will run on over a small neighbour, whatever that is

_BODY = 60  # residues
_FREE = 0.15  # the contacts between two bodies, as a share of those within the lesser
_NECK = 0.5  # and of those across any other cut: a solenoid is thin everywhere

_SAMPLE = 100  # templates
_MOST_SPLIT = 0.3  # of a library of domains. The map splits a sixth of SCOPe's.

_OVERLAP = 0.2  # of the shorter of two hits that lie side by side
_ROOM = 40  # residues
_SCRAP = 20  # residues at an end, which stay with their neighbours

_of_domains: WeakKeyDictionary[MapSet, bool] = WeakKeyDictionary()


def spans_both(side: np.ndarray, aligned: np.ndarray) -> bool:
    return all(each[aligned].sum() >= _MATCHED * each.sum() for each in (side, ~side))


def in_one_domain(side: np.ndarray, template: Map, pairs: np.ndarray) -> bool:
    """Whether both sides are aligned to a piece of the template that its own map holds together."""
    return any(spans_both(side, pairs[np.isin(pairs[:, 1], domain), 0]) for domain in split(template))


def fits_both(protein: Map, side: np.ndarray, template: Map, pairs: np.ndarray) -> bool:
    """Whether each side has an r_c of its own with what it is aligned to."""
    ours, theirs = protein.to_dense(), template.to_dense()

    def fits(own: np.ndarray) -> bool:
        i, k = pairs[own[pairs[:, 0]]].T
        matched = theirs[np.ix_(k, k)]
        most = np.linalg.norm(ours[np.ix_(own, own)]) * np.linalg.norm(matched)
        return bool((ours[np.ix_(i, i)] * matched).sum() >= _SIDE_RC * most)

    return fits(side) and fits(~side)


def are_bodies(protein: Map, side: np.ndarray) -> bool:
    """Two large sides that hardly touch are two domains, however a library has drawn them."""
    weights = protein.to_dense()
    between = weights[np.ix_(side, ~side)].sum()
    within = min(weights[np.ix_(each, each)].sum() / 2 for each in (side, ~side))
    upper = np.triu(weights)
    usual = np.median(np.cumsum(upper.sum(axis=1) - upper.sum(axis=0)))  # across a cut of the chain
    is_large = min(side.sum(), (~side).sum()) >= _BODY
    return bool(is_large and between <= min(_FREE * within, _NECK * usual))


def holds_domains(library: MapSet) -> bool:
    """Whether its maker has cut its chains, so that a template with several lobes is meant as one domain."""
    if library not in _of_domains:
        sample = np.unique(np.linspace(0, len(library) - 1, _SAMPLE).astype(int))
        share = np.mean([len(split(library[index])) > 1 for index in sample])
        _of_domains[library] = bool(share <= _MOST_SPLIT)
    return _of_domains[library]


def of_first(alignments: Alignments, length: int) -> np.ndarray | None:
    """What the first alignment spans, if the rest has room for another domain."""
    if not len(alignments):
        return None
    (first, _), (last, _) = alignments[0].pairs[[0, -1]]
    side = np.zeros(length, bool)
    side[first if first > _SCRAP else 0 : last + 1 if length - last - 1 > _SCRAP else None] = True
    return side if (~side).sum() >= _ROOM else None


def of_two(alignments: Alignments, length: int) -> np.ndarray | None:
    """One side, if another alignment lies beside the first, or is inserted in it."""
    aligned = np.zeros((len(alignments), length), bool)
    aligned[np.arange(len(alignments)).repeat(alignments.sizes), alignments.pairs[:, 0]] = True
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
