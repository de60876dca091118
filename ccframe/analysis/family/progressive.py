"""Joins members up a tree, each time for the largest expected number of right pairs.

A residue's links say how surely it pairs with each residue of its partners, and it pairs with itself. So the
product of two residues' links adds up their direct pairing and that through every shared partner: it is the
consistency of ProbCons. A column's links are the sum of its residues'.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ccframe.model.pairwise import GAP
from ccframe.plugin.jit import kernel


class _Group(NamedTuple):
    members: np.ndarray
    rows: np.ndarray
    links: csr_array  # by column


def progressive(links: Sequence[csr_array], tree: np.ndarray) -> np.ndarray:
    """A row of positions or GAP for each member. `tree` is SciPy's linkage matrix."""
    groups = {
        number: _Group(np.array([number]), np.arange(own.shape[0], dtype=np.int16)[None], own)
        for number, own in enumerate(links)
    }
    for number, (a, b) in enumerate(tree[:, :2].astype(int).tolist(), len(links)):
        groups[number] = _joined(groups.pop(a), groups.pop(b))
    (whole,) = groups.values()
    return whole.rows[np.argsort(whole.members)]


def agreement(links: Sequence[csr_array], weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """By column, the mean probability of its pairs, among the members that were aligned to each other."""
    present = rows != GAP
    columns, (found, possible) = np.nonzero(present)[1], np.zeros((2, rows.shape[1]))
    for own, weight, is_there in zip(links, weights, present, strict=True):
        pairs, places = own.tocoo(), np.flatnonzero(is_there)
        found[places] += np.bincount(pairs.row, pairs.data * (places[pairs.row] == columns[pairs.col])) - 1
        possible += is_there * (weight[weight > 0] @ present[weight > 0])
    return np.divide(found, possible, out=np.full(len(found), np.nan), where=possible > 0).clip(0, 1)


def _joined(a: _Group, b: _Group) -> _Group:
    a, b = sorted((a, b), key=lambda group: -group.links.nnz)  # the second is transposed
    scores = (a.links @ b.links.T).toarray()
    places = _places(_best_pairs(scores), np.array(scores.shape))
    width = max(each[-1] for each in places) + 1
    rows, links = [], []
    for group, own in zip((a, b), places, strict=True):
        rows.append(np.full((len(group.members), width), GAP, np.int16))
        rows[-1][:, own] = group.rows
        old = group.links
        links.append(
            csr_array(
                (old.data, old.indices, old.indptr[own.searchsorted(np.arange(width + 1))]),
                (width, old.shape[1]),
            )
        )
    return _Group(np.r_[a.members, b.members], np.vstack(rows), links[0] + links[1])


def _places(pairs: np.ndarray, widths: np.ndarray) -> list[np.ndarray]:
    """Each side's new columns. What lies between two pairs shares columns, with the gap in its middle."""
    bounds = np.vstack([[-1, -1], pairs, widths])
    skipped = np.diff(bounds, axis=0) - 1
    room = skipped.max(axis=1)
    places = []
    for side, width in enumerate(widths):
        before_gap = (skipped[:, side] + 1) // 2
        before_gap[[0, -1]] = 0, skipped[-1, side]  # the ends stay next to the rest
        gaps = np.bincount(bounds[:-1, side] + 1 + before_gap, room - skipped[:, side], width)
        places.append(np.arange(width) + gaps[:width].cumsum().astype(int))
    return places


@kernel
def _best_pairs(scores: np.ndarray) -> np.ndarray:
    """The increasing pairs with the largest sum. Gaps are free: the probabilities have paid for them."""
    i, k = scores.shape
    best = np.zeros((i + 1, k + 1))
    for a in range(i):
        for b in range(k):
            best[a + 1, b + 1] = max(best[a, b] + scores[a, b], best[a, b + 1], best[a + 1, b])
    first = min(i, k)
    pairs = np.empty((first, 2), np.int64)
    while i and k:
        if best[i, k] == best[i - 1, k]:
            i -= 1
        elif best[i, k] == best[i, k - 1]:
            k -= 1
        else:
            i, k, first = i - 1, k - 1, first - 1
            pairs[first, 0], pairs[first, 1] = i, k
    return pairs[first:]
