"""The named ways to turn what a file holds into the weights that r_c compares."""

from __future__ import annotations

from enum import StrEnum
from typing import Literal, Protocol

import numpy as np

from ccframe.model.errors import InputError, OptionError

Kind = Literal["coordinates", "distances", "probabilities", "couplings", "weights"]

CONTACT_DISTANCE = 8.0
SMOOTH_CUTOFF = 10.5
LEAST_PROBABILITY = 0.05
COUPLINGS_PER_RESIDUE = 1.5
MEDIAN_COUPLING_WEIGHT = 0.6

# Weights by sequence separation; the last holds from there on.
_SMOOTH_SEPARATION = (0, 0, 0, 0.5, 0.5, 0.75, 1)
_PAPER_SEPARATION = (0, 0, 0, 0, 0, 0, 1)


class _Protein(Protocol):
    """What a representation needs of a `Map`."""

    @property
    def id(self) -> str: ...
    @property
    def kind(self) -> Kind: ...
    @property
    def scores(self) -> np.ndarray | None: ...
    @property
    def cb(self) -> np.ndarray | None: ...
    def distance_matrix(self) -> np.ndarray | None: ...


class Representation(StrEnum):
    SMOOTH = "smooth"
    BINARY = "binary"
    DISTANCE = "distance"
    AS_IS = "as-is"

    @classmethod
    def of(cls, kind: Kind, name: str | None = None) -> Representation:
        """The representation called `name`, or else the default for this kind of map."""
        if name is None:
            return cls.AS_IS if kind == "weights" else cls.SMOOTH
        if name not in list(cls):
            raise OptionError(f"unknown representation {name!r}; choose from {', '.join(cls)}")
        return cls(name)

    def weights(self, protein: _Protein) -> np.ndarray:
        """A new symmetric float32 matrix."""
        if self is Representation.SMOOTH:
            return _by_separation(_smooth(protein), _SMOOTH_SEPARATION)
        if self is Representation.BINARY:
            return _by_separation(_binary(protein), _PAPER_SEPARATION)
        if self is Representation.DISTANCE:
            distances = _distances(protein)
            inverse = np.divide(1, distances, out=np.zeros_like(distances), where=distances > 0)
            return _by_separation(inverse, _PAPER_SEPARATION)
        if protein.scores is None:
            raise InputError(
                f"{protein.id} holds {protein.kind}, which are not weights as they are; "
                "use the smooth, binary or distance representation"
            )
        return protein.scores.copy()


def smooth_pairs(protein: _Protein, chains: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs i < j with their smooth weights, given each residue's chain. A structure needs no matrix."""
    if protein.cb is None:
        dense = np.triu(_smooth(protein), 1)
        i, j = np.nonzero(dense)
        weights = dense[i, j]
    else:
        from scipy.spatial import KDTree

        placed = np.flatnonzero(np.isfinite(protein.cb).all(axis=1))
        i, j = placed[KDTree(protein.cb[placed]).query_pairs(SMOOTH_CUTOFF, output_type="ndarray")].T
        weights = _closeness(np.linalg.norm(protein.cb[i] - protein.cb[j], axis=1))
    separations = np.where(chains[i] == chains[j], j - i, len(_SMOOTH_SEPARATION))
    weights = (weights * np.take(_SMOOTH_SEPARATION, separations, mode="clip")).astype(np.float32)
    return i[weights > 0], j[weights > 0], weights[weights > 0]


def _closeness(distances: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(distances - CONTACT_DISTANCE))


def _distances(protein: _Protein) -> np.ndarray:
    distances = protein.distance_matrix()
    if distances is None:
        raise InputError(
            f"the distance representation needs distances, but {protein.id} holds {protein.kind}"
        )
    return distances


def _smooth(protein: _Protein) -> np.ndarray:
    if protein.scores is None:
        distances = _distances(protein)
        near = np.flatnonzero(distances < SMOOTH_CUTOFF)
        weights = np.zeros(distances.shape, np.float32)
        weights.ravel()[near] = _closeness(distances.take(near))
        return weights
    if protein.kind == "couplings":
        return _strongest_couplings(protein.scores, _SMOOTH_SEPARATION)
    return np.where(protein.scores > LEAST_PROBABILITY, protein.scores, 0)


def _binary(protein: _Protein) -> np.ndarray:
    if protein.scores is None:
        return (_distances(protein) < CONTACT_DISTANCE).astype(np.float32)
    if protein.kind == "couplings":
        return (_strongest_couplings(protein.scores, _PAPER_SEPARATION) > 0).astype(np.float32)
    # The paper thresholds structures only: a prediction keeps its probabilities.
    return protein.scores.copy()


def _strongest_couplings(couplings: np.ndarray, separation: tuple[float, ...]) -> np.ndarray:
    """Couplings have no scale of their own, so only the best few count, relative to their median."""
    upper = np.triu(couplings, separation.count(0))
    best = np.sort(upper[upper > 0])[-round(COUPLINGS_PER_RESIDUE * len(upper)) :]
    if not best.size:
        return np.zeros_like(upper)
    weights = np.where(upper >= best[0], np.minimum(upper * (MEDIAN_COUPLING_WEIGHT / np.median(best)), 1), 0)
    return weights + weights.T


def _by_separation(weights: np.ndarray, factors: tuple[float, ...]) -> np.ndarray:
    for separation, factor in enumerate(factors[:-1]):
        for corner in (
            weights[separation:, : -separation or None],
            weights[: -separation or None, separation:],
        ):
            np.einsum("ii->i", corner)[:] *= factor  # its diagonal, which can be written to
    return weights
