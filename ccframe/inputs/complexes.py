"""What the chains of one file are to each other: copies, or the pieces of a cleaved chain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ccframe.model import Map

_SHARED = 0.9  # of the longer chain's residues: copies differ in which ends and loops were resolved
_SMALLEST_DOMAIN = 20  # residues in a row: a chain that alone has so many may hold a zinc finger there
_NEAR = 12.0  # Å between CA atoms. Only such distances are compared, since copies bend at their hinges.
_DEVIATION = 2.0  # Å, root mean square
_SAMPLE = 100  # residues whose distances are compared

_LONGEST_EXCISION = 20  # residues that cleavage takes out, or that are not resolved beside it
_CONTACT = 8.0  # Å between CB atoms
_ENTANGLED = 0.35  # of a piece's residues touch the other; the subunits of a complex share far fewer


def first_copies(chains: Sequence[Map]) -> list[int]:
    """For each chain, the place of the first that is identical to it."""
    firsts: list[int] = []
    for place, chain in enumerate(chains):
        alike = (each for each in dict.fromkeys(firsts) if _are_identical(chains[each], chain))
        firsts.append(next(alike, place))
    return firsts


def group_identical(chains: Sequence[Map]) -> dict[int, tuple[str, ...]]:
    """By the place of the first chain of each kind, the ids of the others."""
    groups: dict[int, tuple[str, ...]] = {}
    for chain, first in zip(chains, first_copies(chains), strict=True):
        groups[first] = (*groups[first], chain.id) if first in groups else ()
    return groups


def shared_residues(one: Map, other: Map) -> tuple[np.ndarray, np.ndarray]:
    """The positions that two copies of a chain have in common."""
    if one.sequence == other.sequence:
        return np.arange(len(one)), np.arange(len(one))
    return np.intersect1d(_residue_keys(one), _residue_keys(other), return_indices=True)[1:]


def with_cleavage_notes(chains: Sequence[Map]) -> list[Map]:
    """The longest piece of each cleaved chain gets a note that says how to read them as one."""
    runs = [[chain] for chain in chains[:1]]
    for before, chain in pairwise(chains):
        if _continues(before, chain):
            runs[-1].append(chain)
        else:
            runs.append([chain])
    notes = {}
    for pieces in (run for run in runs if len(run) > 1):
        names = ",".join(piece.own_numbering()["chain"][0].decode(errors="replace") for piece in pieces)
        notes[max(pieces, key=len)] = (
            f"chains {names} look like the pieces of one cleaved chain; "
            f"--chain {names} --join-chains reads them as one"
        )
    return [replace(each, notes=(*each.notes, notes[each])) if each in notes else each for each in chains]


def _are_identical(one: Map, other: Map) -> bool:
    """The same residues in the same shape: letters alone may all be glycine."""
    if one.ca is None or other.ca is None or not (one.sequence and other.sequence):
        return False
    if min(len(one), len(other)) < (least := _SHARED * max(len(one), len(other))):
        return False
    i, k = shared_residues(one, other)
    if len(i) < least or any(one.sequence[a] != other.sequence[b] for a, b in zip(i, k, strict=True)):
        return False
    in_both = np.isfinite(one.ca[i, 0] + other.ca[k, 0])  # and masked in neither
    if max(_longest_own(one.ca, i[in_both]), _longest_own(other.ca, k[in_both])) >= _SMALLEST_DOMAIN:
        return False
    step = -(-len(i) // _SAMPLE)
    first, second = (_distances(ca[::step], ca) for ca in (one.ca[i], other.ca[k]))
    differences = (first - second)[np.minimum(first, second) < _NEAR]
    return bool(differences.size and np.square(differences).mean() <= _DEVIATION**2)


def _longest_own(ca: np.ndarray, shared: np.ndarray) -> int:
    """The most residues with coordinates that lie between two shared ones, or beyond them all."""
    is_shared = np.isin(np.arange(len(ca)), shared)
    return int(np.bincount(is_shared.cumsum(), ~is_shared & np.isfinite(ca[:, 0])).max())


def _continues(before: Map, after: Map) -> bool:
    """Numbered on from the chain before it, and folded together with it, but no copy of it."""
    if before.cb is None or after.cb is None or before.sequence == after.sequence:
        return False
    last, first = before.own_numbering()["number"][-1], after.own_numbering()["number"][0]
    if not 0 < first - last <= _LONGEST_EXCISION + 1:
        return False
    shorter, longer = sorted((before.cb, after.cb), key=len)
    return bool((_distances(shorter, longer) < _CONTACT).any(axis=1).mean() >= _ENTANGLED)


def _distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.linalg.norm(some[:, None] - others, axis=2)


def _residue_keys(chain: Map) -> np.ndarray:
    numbering = chain.own_numbering()
    insertions = np.frombuffer(numbering["insertion"].tobytes(), np.uint8)
    return numbering["number"].astype(np.int64) * 256 + insertions
