"""Domains from the map alone: shed what is loose, cut where it is cheap, and do the same with both sides.

tests/benchmarks/domains.py measures the outcome, and says what the constants were chosen on.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ccframe.domains.graph import Graph
from ccframe.model import Map

_DEAREST_CUT = 0.014

_WINDOW = 7  # residues over which packing is averaged: two turns of a helix
_LOOSE = 0.05  # of the packing that is usual in the part
_FAINTEST = 0.02  # packing below this is noise, whatever is usual
_LONGEST_LOOP = 30  # residues: a longer loose stretch within a domain is no part of it
_LONGEST_END = 5  # nor is a longer one at its edge
_LONGEST_TAIL = 20  # unless it is the tail of the chain's only domain


def split(protein: Map) -> list[np.ndarray]:
    """Each domain's increasing 0-based positions, in the order in which they start.

    Linkers, tails and disorder belong to none, so a chain with nothing compact in it has no domains.
    """
    domains = sorted(_domains(Graph.of(protein)), key=lambda positions: positions[0])
    if len(domains) == 1:
        domains = [_with_short_tails(domains[0], len(protein))]
    return [_without_masked_ends(positions, protein) for positions in domains]


def _domains(graph: Graph) -> Iterator[np.ndarray]:
    from ccframe.domains.cuts import SMALLEST_DOMAIN, cheapest_cut

    parts = [graph]
    while parts:
        part = parts.pop()
        if not (folded := _folded(part)).all():
            if folded.sum() >= SMALLEST_DOMAIN:
                parts.append(part.take(folded))
        elif (cut := cheapest_cut(part)).cost <= _DEAREST_CUT:
            parts += [part.take(cut.side), part.take(~cut.side)]
        elif len(part.positions) >= SMALLEST_DOMAIN:
            yield part.positions


def _folded(part: Graph) -> np.ndarray:
    """A mask of the residues that pack against the rest of the part, with the loops between them."""
    packing = part.packing()
    folded = np.zeros(len(packing), bool)
    if not packing.any():
        return folded
    least = max(_LOOSE * np.average(packing, weights=packing), _FAINTEST)
    for start, stop in _runs(part.positions, 1):
        around = np.convolve(packing[start:stop], np.ones(_WINDOW) / _WINDOW)[_WINDOW // 2 :]
        packed = start + np.flatnonzero(np.minimum(packing[start:stop], around[: stop - start]) >= least)
        for begin, end in _runs(packed, _LONGEST_LOOP + 1):
            first, past = packed[begin], packed[end - 1] + 1
            if past - first >= _WINDOW:
                first = start if first - start <= _LONGEST_END else first
                past = stop if stop - past <= _LONGEST_END else past
                folded[first:past] = True
    return folded


def _runs(positions: np.ndarray, longest_step: int) -> Iterator[tuple[int, int]]:
    """The bounds of the slices of `positions` that have no longer step in them."""
    ends = np.flatnonzero(np.diff(positions) > longest_step) + 1
    return pairwise([0, *ends.tolist(), len(positions)] if len(positions) else [])


def _with_short_tails(domain: np.ndarray, length: int) -> np.ndarray:
    """So that a file of one domain comes back as it is."""
    before, after = np.arange(domain[0]), np.arange(domain[-1] + 1, length)
    before, after = (tail if len(tail) <= _LONGEST_TAIL else tail[:0] for tail in (before, after))
    return np.concatenate([before, domain, after])


def _without_masked_ends(domain: np.ndarray, protein: Map) -> np.ndarray:
    if protein.ca is None:
        return domain
    present = np.flatnonzero(np.isfinite(protein.ca[domain, 0]))
    return domain[present[0] : present[-1] + 1]
