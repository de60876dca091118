"""What the splitter believes of a chain, and the domains that best agree with it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ccframe import fitted
from ccframe.domains.network import BLOCK, inputs, logits
from ccframe.model import Map
from ccframe.model.contents import Contents

SMALLEST_DOMAIN = 20  # residues
LONGEST_LOOP = 20  # residues: a longer loose stretch within a domain, or at the chain's end, is no part of it
CERTAIN = 30.0  # log odds: such a claim is kept whole, and apart from any other like it
_BONDED = 7.5  # Å between CB atoms
_STRAY = 0.1  # a scrap with less chance to be in any of the domains is in none


class Claim(NamedTuple):
    """A match to a template says that these residues are one domain."""

    positions: np.ndarray
    weight: float  # in log odds, for its residues to be together
    closure: float  # likewise, for them to be apart from all others


class Affinity(NamedTuple):
    length: int  # of the chain
    positions: np.ndarray  # of the residues that are not masked, which are taken in blocks
    inside: np.ndarray  # for each of those, the chance that it is in a domain
    same: np.ndarray  # for two blocks, the log odds that they are in the same one
    breaks: Sequence[int] = ()  # among `positions`, the residues that are not bonded to the one before

    @classmethod
    def of(cls, protein: Map) -> Affinity:
        contents, positions, breaks = Contents.of(protein), np.arange(len(protein)), []
        if contents.points is not None:
            positions = positions[np.isfinite(contents.points).all(axis=1)]
            steps = np.linalg.norm(np.diff(contents.points[positions], axis=0), axis=1)
            breaks = (1 + np.flatnonzero(steps > _BONDED)).tolist()
        if not len(positions):
            return cls(len(protein), positions, np.empty(0), np.empty((0, 0)))
        blocks, pairs = (each[:, None] for each in inputs(contents, positions))
        inside, same = logits(fitted.weights("splitter"), blocks, pairs, np.concatenate, _relu)
        return cls(
            len(protein), positions, _chances(inside[:, 0].T.ravel()[: len(positions)]), same[0], breaks
        )

    def shares(self, positions: np.ndarray) -> np.ndarray:
        """How much of each block these residues of the chain are."""
        blocks, counts = (
            np.arange(len(self.positions)) // BLOCK,
            np.bincount(positions, minlength=self.length),
        )
        return np.bincount(blocks, counts[self.positions]) / np.bincount(blocks)

    def domains(self, claims: Sequence[Claim] = ()) -> list[np.ndarray]:
        """As `split` gives them. No two claims may share a residue."""
        claimed = np.isin(self.positions, np.concatenate([[], *(each.positions for each in claims)]))
        folded, same = claimed | (self.inside > 0.5), _chances(self._odds_with(claims))
        sizes = np.bincount(np.flatnonzero(folded) // BLOCK, minlength=len(same))
        if not (groups := _best_groups(same, sizes)):
            return []
        # A block that a boundary runs through is partly of both sides, which places that boundary.
        places, middles = np.arange(len(folded)), BLOCK * np.flatnonzero(sizes) + (BLOCK - 1) / 2
        chances = np.array([np.interp(places, middles, same[sizes > 0] @ x / x.sum()) for x in groups])
        likeliest, owners, reach = chances.argmax(axis=0), np.full(self.length, -1), BLOCK // 2
        for at in self.breaks:  # a boundary that is near a break in the chain lies at it
            for side in (likeliest[max(at - reach, 0) : at], likeliest[at : at + reach][::-1]):
                side[:] = side[0]
        owners[self.positions] = np.where(folded & (chances.max(axis=0) > _STRAY), likeliest, -1)
        _smooth(owners[self.positions[0] : self.positions[-1] + 1])
        for claim in claims:
            if claim.weight >= CERTAIN:
                owners[claim.positions] = (chances @ np.isin(self.positions, claim.positions)).argmax()
        found = (np.flatnonzero(owners == number) for number in range(len(groups)))
        return sorted((each for each in found if len(each) > BLOCK), key=lambda each: each[0])

    def _odds_with(self, claims: Sequence[Claim]) -> np.ndarray:
        if not claims:
            return self.same
        shares = np.array([self.shares(each.positions) for each in claims])
        weights, closures = np.array([(each.weight, each.closure) for each in claims]).T
        certain, outward = weights >= CERTAIN, closures @ shares
        among = np.diag(weights + 2 * closures + CERTAIN * certain) - CERTAIN * np.outer(certain, certain)
        return self.same + shares.T @ among @ shares - outward - outward[:, None]


def split(protein: Map) -> list[np.ndarray]:
    """Each domain's increasing 0-based positions, in the order in which they start.

    Linkers, tails and disorder belong to none, so a disordered chain has no domains.
    """
    return Affinity.of(protein).domains()


def _best_groups(same: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    """Each domain, as its number of residues in each block.

    The objective is the overlap (intersection over union) that a residue's domain is expected to have with
    its true one, summed over residues. The candidates are the branches of an average-linkage tree.
    """
    from scipy.cluster.hierarchy import linkage

    used = np.flatnonzero(sizes)
    if sizes.sum() < SMALLEST_DOMAIN:
        return []
    distances = 1 - same[np.ix_(used, used)][np.triu_indices(len(used), 1)]
    joins, members = linkage(distances, "average")[:, :2].astype(int).tolist(), list(np.diag(sizes)[used])
    members.extend(members[a] + members[b] for a, b in joins)
    groups = np.array(members)[len(used) :]
    within, counts = groups @ same, groups.sum(axis=1)
    overlaps = groups * within / (counts[:, None] + same @ sizes - within)
    best: list[tuple[float, list[np.ndarray]]] = [(0, [])] * len(used)
    for (a, b), group, count, value in zip(joins, groups, counts, overlaps.sum(axis=1), strict=True):
        apart = best[a][0] + best[b][0], best[a][1] + best[b][1]
        best.append((value, [group]) if count >= SMALLEST_DOMAIN and value >= apart[0] else apart)
    return best[-1][1]


def _smooth(owners: np.ndarray) -> None:
    """Short loops and tails join their domain, so that a file of one domain comes back as it is.

    So do slivers of another domain, which are finer than the network sees.
    """
    for is_first in (True, False):
        for start, stop in _runs(owners):
            beside = {*owners[max(start - 1, 0) : stop + 1].tolist()} - {-1}
            if owners[start] < 0 and stop - start <= LONGEST_LOOP and len(beside) == 1:
                owners[start:stop] = beside.pop()
        for start, stop in _runs(owners) if is_first else ():
            if stop - start < BLOCK:
                owners[start:stop] = -1


def _runs(values: np.ndarray) -> Iterator[tuple[int, int]]:
    """The bounds of the slices of equal values."""
    return pairwise([0, *(np.flatnonzero(np.diff(values)) + 1).tolist(), len(values)])


def _relu(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0, out=values)


def _chances(log_odds: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2, dtype=float)) / 2
