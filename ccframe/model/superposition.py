"""RMSD, TM-score and lDDT of structures under given alignments."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ccframe.model.alignment import Alignment, Alignments, offsets_of
from ccframe.model.errors import InputError
from ccframe.model.map import Map

LEAST_PAIRS = 3


@dataclass(frozen=True, eq=False)
class Superposition:
    """The fit of the aligned CA atoms that gives `qtmscore`. `apply` moves the template onto the query."""

    rotation: np.ndarray
    translation: np.ndarray
    rmsd: float  # in Å, at the least-squares fit of all pairs, as TM-align gives it
    qtmscore: float  # normalised by the query's residues that have coordinates
    ttmscore: float  # by the template's, at its own best fit

    def apply(self, coordinates: Any) -> np.ndarray:
        return np.asarray(coordinates) @ self.rotation.T + self.translation


class Superpositions:
    """Those of one query's alignments. Each measure is an array, computed when it is first asked for.

    Template t has the CA atoms `templates[starts[t]:starts[t + 1]]`. An atom that is NaN counts for nothing,
    and an alignment with under three other pairs has NaN for every measure.
    """

    def __init__(
        self, query: np.ndarray, templates: np.ndarray, starts: np.ndarray, alignments: Alignments
    ) -> None:
        pairs, sizes = alignments.pairs.astype(np.int64), alignments.sizes
        limits = np.column_stack([np.full(len(sizes), len(query)), np.diff(starts)])
        if (sizes > len(query)).any() or ((pairs < 0) | (pairs >= limits.repeat(sizes, axis=0))).any():
            raise InputError("an alignment is out of the range of its structures")
        pairs[:, 1] += starts[:-1].repeat(sizes)
        # Copies, so that the kernels are compiled for one kind of array.
        self._query, self._templates = (np.array(each, np.float32, order="C") for each in (query, templates))
        self._arrays = self._query, self._templates, np.array(alignments.offsets), pairs
        self._starts, self._alignments = starts, alignments

    @classmethod
    def of_pair(
        cls, query: Map | ArrayLike, template: Map | ArrayLike, alignment: Alignment | ArrayLike
    ) -> Superpositions:
        fixed, moving = trace(query), trace(template)
        return cls(
            fixed, moving, np.array([0, len(moving)]), Alignments.of([_checked(fixed, moving, alignment)])
        )

    def __getitem__(self, row: int) -> Superposition | None:
        if np.isnan(self.qtmscore[row]):
            return None
        measures = (float(each[row]) for each in (self.rmsd, self.qtmscore, self.ttmscore))
        return Superposition(self.motions[row, :, :3], self.motions[row, :, 3], *measures)

    def fits(self, lengths: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The best TM-scores by these lengths, and the 3 by 4 motions that give them."""
        from ccframe.model.superposition_kernels import best_fits

        return best_fits(*self._arrays, np.full(len(self._alignments), lengths, np.int64))

    @cached_property
    def _by_query(self) -> tuple[np.ndarray, np.ndarray]:
        return self.fits(np.isfinite(self._query[:, 0]).sum())

    @property
    def qtmscore(self) -> np.ndarray:
        return self._by_query[0]

    @property
    def motions(self) -> np.ndarray:
        return self._by_query[1]

    @cached_property
    def ttmscore(self) -> np.ndarray:
        return self.fits(np.diff(_known_before(self._templates)[self._starts]))[0]

    @cached_property
    def alntmscore(self) -> np.ndarray:
        """By the shorter of the two aligned stretches."""
        lowest, highest = self._alignments.bounds()
        spans = [
            known[starts + highest[:, side] + 1] - known[starts + lowest[:, side].clip(0)]
            for side, known, starts in (
                (0, _known_before(self._query), 0),
                (1, _known_before(self._templates), self._starts[:-1]),
            )
        ]
        return self.fits(np.minimum(*spans))[0]

    @cached_property
    def rmsd(self) -> np.ndarray:
        return self.fits(0)[0].round(4)  # finer than any coordinate, and 0 for a copy

    @cached_property
    def lddt(self) -> np.ndarray:
        return self.lddts()[0]

    def lddts(self) -> tuple[np.ndarray, np.ndarray]:
        """By alignment, and by pair."""
        from ccframe.model.superposition_kernels import lddts

        return lddts(*self._arrays)


def superpose(
    query: Map | ArrayLike, template: Map | ArrayLike, alignment: Alignment | ArrayLike
) -> Superposition:
    """Fit two structures, given as maps or as n by 3 CA coordinates, on their aligned residues."""
    if (found := Superpositions.of_pair(query, template, alignment)[0]) is None:
        raise InputError(f"a superposition needs {LEAST_PAIRS} aligned residues with coordinates")
    return found


def tm_score(
    query: Map | ArrayLike,
    template: Map | ArrayLike,
    alignment: Alignment | ArrayLike,
    length: int | None = None,
) -> float:
    """The alignment's TM-score at its best superposition, normalised by `length` or by the query's."""
    pair = Superpositions.of_pair(query, template, alignment)
    return float(np.nan_to_num(pair.fits(length)[0] if length else pair.qtmscore)[0])


def can_superpose(
    query: Map | ArrayLike, template: Map | ArrayLike, alignment: Alignment | ArrayLike
) -> bool:
    if any(isinstance(protein, Map) and protein.ca is None for protein in (query, template)):
        return False
    fixed, moving = trace(query), trace(template)
    i, k = _checked(fixed, moving, alignment).pairs.T
    return bool(np.isfinite(fixed[i, 0] + moving[k, 0]).sum() >= LEAST_PAIRS)


def trace(protein: Map | ArrayLike) -> np.ndarray:
    if isinstance(protein, Map) and protein.ca is None:
        raise InputError(f"a superposition needs coordinates, but {protein.id} holds {protein.kind}")
    atoms = np.asarray(protein.ca if isinstance(protein, Map) else protein, float)
    if atoms.shape[1:] != (3,):
        raise InputError(f"CA coordinates are an n by 3 array, not one of shape {atoms.shape}")
    return np.where(np.isfinite(atoms).all(axis=1, keepdims=True), atoms, np.nan)


def _checked(query: np.ndarray, template: np.ndarray, alignment: Alignment | ArrayLike) -> Alignment:
    checked = Alignment(np.asarray(alignment))
    checked.check(len(query), len(template), circular=True)
    return checked


def _known_before(atoms: np.ndarray) -> np.ndarray:
    """How many atoms before each, and in all, have coordinates."""
    return offsets_of(np.isfinite(atoms[:, 0]))
