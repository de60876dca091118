"""Domains from the map alone: shed what is loose, cut where it is cheap, and do the same with both sides.

tests/benchmarks/domains.py measures the outcome, and says what the constants were chosen on.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ccframe.domains.graph import LOCAL, Graph
from ccframe.domains.interface import least_density
from ccframe.model import Map

_WINDOW = 7  # residues over which packing is averaged: two turns of a helix
_LOOSE = 0.05  # of the packing that is usual in the part
_FAINTEST = 0.02  # packing below this is noise, whatever is usual
_LONGEST_LOOP = 30  # residues: a longer loose stretch within a domain is no part of it
_LONGEST_END = 5  # nor is a longer one at its edge
_LONGEST_TAIL = 20  # unless it is the tail of the chain's only domain
_HELIX_DENSITY = 0.6  # a chain with so much and no core is a lone helix or a peptide, and not disordered
_FULL_DENSITY = 2.0  # a map with less has missed contacts


def split(protein: Map) -> list[np.ndarray]:
    """Each domain's increasing 0-based positions, in the order in which they start.

    Linkers, tails and disorder belong to none, so a disordered chain has no domains.
    """
    graph = Graph.of(protein)
    domains = sorted(_domains(graph), key=lambda positions: positions[0])
    if not domains and graph.density() >= _HELIX_DENSITY:
        domains = [graph.positions]
    if len(domains) == 1 and len(domains[0]) < len(protein):
        domains = [_with_short_gaps(graph, domains[0])]
    return [_without_masked_ends(positions, protein) for positions in domains]


def _domains(part: Graph) -> list[np.ndarray]:
    from ccframe.domains.cuts import SMALLEST_DOMAIN, cheapest_cut

    if np.count_nonzero(folded := _folded(part)) < SMALLEST_DOMAIN:
        return []
    if not folded.all():
        return _domains(part.take(folded))
    if not (side := cheapest_cut(part)).any():
        return [part.positions]
    loose, dense = sorted((part.take(side), part.take(~side)), key=Graph.density)
    needed = least_density(part, side)
    if dense.density() < needed:
        return [part.positions]
    domains = _domains(dense)
    if loose.density() >= needed:
        return domains + _domains(loose)
    # The loose side is no domain. It is a lid or an arm of one, or else a scrap that touches none.
    links = [_links(part, loose.positions, domain) for domain in domains]
    if any(links):
        host = int(np.argmax(links))
        domains[host] = np.union1d(domains[host], loose.positions)
    return domains


def _links(part: Graph, these: np.ndarray, those: np.ndarray) -> float:
    """The weight of the contacts between two sets of positions, and 1 for each bond of the chain."""
    sides = np.isin(part.positions, these).astype(int) - np.isin(part.positions, those)
    bonds = (sides[:-1] * sides[1:] < 0) & (np.diff(part.positions) == 1)
    return part.contacts["weight"] @ (sides[part.first] * sides[part.second] < 0) + bonds.sum()


def _folded(part: Graph) -> np.ndarray:
    """A mask of the residues that pack against the rest of the part, with the loops between them."""
    packing = part.volumes(LOCAL)  # without the contacts that a lone helix has too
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


def _with_short_gaps(chain: Graph, domain: np.ndarray) -> np.ndarray:
    """So that a file of one domain comes back as it is. The fainter a map, the less a gap in it says."""
    kept = np.isin(chain.positions, domain)
    longest = _LONGEST_TAIL * max(_FULL_DENSITY / chain.take(kept).density(), 1) ** 2
    gaps = np.flatnonzero(~kept)
    for start, stop in _runs(gaps, 1):
        kept[gaps[start:stop]] = stop - start <= longest
    return np.flatnonzero(kept)


def _without_masked_ends(domain: np.ndarray, protein: Map) -> np.ndarray:
    if protein.ca is None:
        return domain
    present = np.flatnonzero(np.isfinite(protein.ca[domain, 0]))
    return domain[present[0] : present[-1] + 1]
