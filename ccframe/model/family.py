"""A multiple alignment, with the tree and the superposition that follow from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ccframe.model.alignment import Alignment
from ccframe.model.contents import Contents
from ccframe.model.map import Map
from ccframe.model.pairwise import GAP, spell
from ccframe.model.superposition import Superposition, can_superpose, superpose


@dataclass(frozen=True, eq=False, repr=False)
class Family:
    """What `align` gives. Arrays are by column, or by member in the order of `members`."""

    members: Sequence[Map]
    rows: np.ndarray  # by member and column: its position from 0, or -1 for a gap
    agreement: np.ndarray  # the mean probability of a column's pairs; NaN where none was computed
    unrelated: Sequence[str] = ()  # ids; they had no say in how the others were aligned

    def __repr__(self) -> str:
        return f"<Family: {len(self.members)} members, {self.rows.shape[1]} columns>"

    @property
    def ids(self) -> list[str]:
        return [member.id for member in self.members]

    @property
    def sequences(self) -> dict[str, str]:
        """Each member's row as letters, with X where they are unknown."""
        return {member.id: spell(member, row) for member, row in zip(self.members, self.rows, strict=True)}

    @property
    def occupancy(self) -> np.ndarray:
        """The share of the members that have a residue in each column."""
        return (self.rows != GAP).mean(axis=0)

    def alignment(self, a: int, b: int) -> Alignment:
        """That of two members."""
        both = self.rows[[a, b]].T
        return Alignment(both[(both != GAP).all(axis=1)])

    @cached_property
    def distances(self) -> np.ndarray:
        """1 - r_c of every two members, as they are aligned here."""
        from scipy.sparse import csr_array

        cells, weights = [], []
        for member, row in zip(self.members, self.rows, strict=True):
            columns, own = np.flatnonzero(row != GAP), Contents.of(member).weights
            i, j = np.nonzero(np.triu(own))
            cells.append(columns[i] * len(row) + columns[j])
            weights.append(own[i, j] / np.linalg.norm(own[i, j].astype(float)))
        owners = np.arange(len(cells)).repeat(list(map(len, cells)))
        distinct, numbers = np.unique(np.concatenate(cells), return_inverse=True)
        contacts = csr_array((np.concatenate(weights), (owners, numbers)), (len(cells), len(distinct)))
        return (1 - (contacts @ contacts.T).toarray()).clip(min=0) * (1 - np.eye(len(cells)))

    @cached_property
    def tree(self) -> np.ndarray:
        """SciPy's linkage matrix for UPGMA on `distances`."""
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        return linkage(squareform(self.distances, checks=False), "average")

    @cached_property
    def superpositions(self) -> dict[int, Superposition]:
        """By member that has coordinates, its fit on the one that lies best on the full columns."""
        structures = [number for number, member in enumerate(self.members) if member.ca is not None]
        if not structures:
            return {}
        cover = np.where(self.rows != GAP, self.occupancy - 0.5, 0).sum(axis=1)
        centre = max(structures, key=lambda number: (self._is_related[number], cover[number]))
        pairs = ((n, (self.members[centre], self.members[n], self.alignment(centre, n))) for n in structures)
        return {number: superpose(*pair) for number, pair in pairs if can_superpose(*pair)}

    @cached_property
    def deviation(self) -> np.ndarray:
        """In Å: the root mean square distance between a column's CA atoms, without unrelated members."""
        counts, squares = np.zeros((2, self.rows.shape[1]))
        sums = np.zeros((len(counts), 3))
        for number, fit in self.superpositions.items():
            points = fit.apply(self.members[number].ca)
            known = np.isfinite(points[:, 0]) & self._is_related[number]
            columns = np.flatnonzero(self.rows[number] != GAP)[known]
            counts[columns] += 1
            sums[columns] += points[known]
            squares[columns] += np.square(points[known]).sum(axis=1)
        spread = 2 * (counts * squares - np.square(sums).sum(axis=1)).clip(min=0)
        return np.sqrt(spread / np.where(counts > 1, counts * (counts - 1), np.nan))

    @cached_property
    def _is_related(self) -> np.ndarray:
        return ~np.isin(self.ids, list(self.unrelated))
