"""The identical chains of a complex, which are searched once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ccframe.model import Map

_SHARED = 0.95  # of the longer chain's residues: copies differ in which ends and loops were resolved
_DEVIATION = 2.0  # Å, root mean square of the distances between CA atoms
_SAMPLE = 200  # residues whose distances are compared


def group_identical(chains: Sequence[Map]) -> dict[int, tuple[str, ...]]:
    """By the place of the first chain of each kind, the ids of the others."""
    groups: dict[int, tuple[str, ...]] = {}
    for place, chain in enumerate(chains):
        first = next((each for each in groups if _are_identical(chains[each], chain)), None)
        if first is None:
            groups[place] = ()
        else:
            groups[first] += (chain.id,)
    return groups


def _are_identical(one: Map, other: Map) -> bool:
    """The same residues under the same numbers, in the same shape: letters alone may all be glycine."""
    if one.ca is None or other.ca is None or not (one.sequence and other.sequence):
        return False
    if min(len(one), len(other)) < _SHARED * max(len(one), len(other)):
        return False
    _, i, k = np.intersect1d(_residue_keys(one), _residue_keys(other), return_indices=True)
    if len(i) < _SHARED * max(len(one), len(other)) or any(
        one.sequence[a] != other.sequence[b] for a, b in zip(i, k, strict=True)
    ):
        return False
    step = -(-len(i) // _SAMPLE)
    first, second = (
        np.linalg.norm(ca[:, None] - ca, axis=2) for ca in (one.ca[i[::step]], other.ca[k[::step]])
    )
    squares = np.square(first - second)
    return bool(np.isfinite(squares).any() and np.nanmean(squares) <= _DEVIATION**2)


def _residue_keys(chain: Map) -> np.ndarray:
    numbering = chain.own_numbering()
    return numbering["number"].astype(np.int64) * 256 + np.frombuffer(
        numbering["insertion"].tobytes(), np.uint8
    )
