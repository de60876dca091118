"""RMSD and TM-score of two structures under a given alignment."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ccframe.model.alignment import Alignment
from ccframe.model.errors import InputError
from ccframe.model.map import Map

_LEAST_PAIRS = 3
_SHORTEST_SEED = 4
_ROUNDS = 12  # of reweighting; half of the seeds are dropped after each
_POLISH = 200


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


def superpose(
    query: Map | ArrayLike, template: Map | ArrayLike, alignment: Alignment | ArrayLike
) -> Superposition:
    """Fit two structures, given as maps or as n by 3 CA coordinates, on their aligned residues."""
    fitter = _Fitter(query, template, alignment)
    squares = fitter.fit(np.ones((1, len(fitter.fixed))))[2]
    qtmscore, rotation, translation = fitter.best_fit(fitter.lengths[0])
    ttmscore = fitter.best_fit(fitter.lengths[1])[0]
    return Superposition(rotation, translation, float(np.sqrt(max(squares.mean(), 0))), qtmscore, ttmscore)


def tm_score(
    query: Map | ArrayLike,
    template: Map | ArrayLike,
    alignment: Alignment | ArrayLike,
    length: int | None = None,
) -> float:
    """The alignment's TM-score at its best superposition, normalised by `length` or by the query's."""
    if not can_superpose(trace(query), trace(template), alignment):
        return 0.0
    fitter = _Fitter(query, template, alignment)
    return fitter.best_fit(length or fitter.lengths[0])[0]


def can_superpose(
    query: Map | ArrayLike, template: Map | ArrayLike, alignment: Alignment | ArrayLike
) -> bool:
    if any(isinstance(protein, Map) and protein.ca is None for protein in (query, template)):
        return False
    return len(_paired(trace(query), trace(template), alignment)[0]) >= _LEAST_PAIRS


def trace(protein: Map | ArrayLike) -> np.ndarray:
    if isinstance(protein, Map) and protein.ca is None:
        raise InputError(f"a superposition needs coordinates, but {protein.id} holds {protein.kind}")
    return np.asarray(protein.ca if isinstance(protein, Map) else protein, float)


def _paired(
    query: np.ndarray, template: np.ndarray, alignment: Alignment | ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    checked = Alignment(np.asarray(alignment))
    checked.check(len(query), len(template), circular=True)
    fixed, moving = query[checked.pairs[:, 0]], template[checked.pairs[:, 1]]
    known = np.isfinite(fixed + moving).all(axis=1)
    return fixed[known], moving[known]


class _Fitter:
    """Many weighted least-squares fits of the same pairs at once, as two matrix products and an SVD."""

    def __init__(
        self, query: Map | ArrayLike, template: Map | ArrayLike, alignment: Alignment | ArrayLike
    ) -> None:
        traces = trace(query), trace(template)
        self.lengths = [int(np.isfinite(each).all(axis=1).sum()) for each in traces]
        self.fixed, moving = _paired(*traces, alignment)
        if len(moving) < _LEAST_PAIRS:
            raise InputError(f"a superposition needs {_LEAST_PAIRS} aligned residues with coordinates")
        products = (self.fixed[:, :, None] * moving[:, None, :]).reshape(-1, 9)
        self.terms = np.hstack([products, self.fixed, moving])
        self.norms = (self.fixed**2 + moving**2).sum(axis=1)

    def fit(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each row of weights: the rotation, the translation, and every pair's squared distance."""
        means = weights @ self.terms / weights.sum(axis=1, keepdims=True)
        fixed, moving = means[:, 9:12, None], means[:, 12:, None]
        u, _, vt = np.linalg.svd(means[:, :9].reshape(-1, 3, 3) - fixed * moving.mT)
        u[:, :, 2] *= np.sign(np.linalg.det(u @ vt))[:, None]  # never a reflection
        rotations = u @ vt
        shifts = fixed - rotations @ moving
        # |x - Ry - t|² is linear in the same terms.
        factors = np.hstack([rotations.reshape(-1, 9), shifts[:, :, 0], -(rotations.mT @ shifts)[:, :, 0]])
        return rotations, shifts[:, :, 0], self.norms + (shifts**2).sum(axis=1) - 2 * factors @ self.terms.T

    def best_fit(self, length: int) -> tuple[float, np.ndarray, np.ndarray]:
        """The best TM-score, with its rotation and translation.

        It climbs from fits of fragments of many sizes, as the TM-score program does.
        The score is convex in the squared distances, so a fit weighted by its slope never lowers it.
        """
        d0 = max(1.24 * np.cbrt(length - 15) - 1.8, 0.5)
        weights, best = self._seeds(), 0.0
        for step in range(_POLISH):
            rotations, translations, squares = self.fit(weights)
            closeness = 1 / (1 + squares / d0**2)
            scores = closeness.sum(axis=1) / length
            order = np.argsort(-scores)
            gain, best = scores[order[0]] - best, scores[order[0]]
            if step >= _ROUNDS and gain < 1e-6:
                break
            weights = closeness[order[: max(len(order) // 2, 4)]] ** 2
        return float(best), rotations[order[0]], translations[order[0]]

    def _seeds(self) -> np.ndarray:
        count = len(self.fixed)
        sizes = {max(count >> halvings, min(_SHORTEST_SEED, count)) for halvings in range(6)}
        starts, stops = np.array(
            [
                (start, start + size)
                for size in sorted(sizes)
                for start in range(0, count - size + 1, size // 2)
            ]
        ).T
        positions = np.arange(count)
        return ((positions >= starts[:, None]) & (positions < stops[:, None])).astype(float)
