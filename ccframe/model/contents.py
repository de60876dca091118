"""What a map holds, whatever its file called it: the input of all that is fitted."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from ccframe.model.beta_carbons import from_trace
from ccframe.model.map import Map

LONG_RANGE = 6  # the separation from which a contact tells of packing, not of secondary structure

_LISTED = 4  # pairs for each residue: a protein has no more contacts than about this
_STRONGEST = 0.5  # pairs for each residue, whose mean score counts as a sure contact
_FAINTEST = 0.05
_EUCLIDEAN = 0.35  # Å: the root mean square error that rounding to whole Ångströms leaves
_TURN = 8.0  # Å: four residues that span less turn right, as in a helix, and others twist left

_known: WeakKeyDictionary[Map, Contents] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Contents:
    weights: np.ndarray  # symmetric, from 0 to 1
    points: np.ndarray | None  # the CB atoms, where the map fixes them
    trace: np.ndarray | None = None  # and the CA atoms

    @classmethod
    def of(cls, protein: Map) -> Contents:
        """Read-only, and computed once for a map."""
        if (contents := _known.get(protein)) is None:
            if protein.scores is not None:
                contents = cls(_ranked_weights(protein.scores), None)
            else:
                structure = protein if protein.distances is None else _embedded(protein.distances) or protein
                contents = cls(structure.to_dense(), structure.cb, structure.ca)
            _known[protein] = contents
        return contents

    @cached_property
    def hand(self) -> float:
        return 0.0 if self.trace is None else handedness(self.trace)

    @cached_property
    def traits(self) -> dict[str, float]:
        """Its size and quality, which a score must be judged by. Residues without contacts do not count."""
        n = len(self.weights)
        i, j = np.divmod(np.flatnonzero(self.weights != 0), n)
        w, separations = self.weights[i, j].astype(float), abs(j - i)
        length, far = int(np.count_nonzero(np.bincount(i))) or 1, separations >= LONG_RANGE
        by_separation = np.bincount(separations, w, n) ** 2 / (2 * (n - np.arange(n)))
        # A contact of a real protein has others beside it, and a wrong one mostly stands alone.
        beside = np.maximum.reduce([self.weights[i[far], (j[far] + step) % n] for step in (-2, -1, 1, 2)])
        return {
            "has_points": float(self.points is not None),
            "length": np.log(length),
            "near_density": np.sqrt(w[~far] @ w[~far] / length),
            "far_density": np.sqrt(w[far] @ w[far] / length),
            "sharpness": w[far] @ w[far] / (w[far].sum() + 1),
            "clustering": w[far] @ beside / (w[far].sum() + 1),
            "order": w[far] @ np.log(separations[far] / LONG_RANGE) / (w[far].sum() + 1),
            "by_separation": by_separation.sum() / (w @ w + 1e-6),  # near 1 for a helix or a loose chain
            "hand": self.hand,
        }


def handedness(points: np.ndarray) -> float:
    """Of CA or CB atoms: 1 for nearly every chain of L-amino acids, and -1 for its mirror image.

    It is in between where the turns of the chain lean to one hand by less than three standard deviations.
    """
    steps = np.diff(points, axis=0)
    a, b = steps[:, (1, 2, 0)], steps[:, (2, 0, 1)]  # np.cross takes longer than all the rest
    turns = np.einsum("ij,ij->i", a[:-2] * b[1:-1] - b[:-2] * a[1:-1], steps[2:])
    votes = np.sign(turns * (_TURN - np.linalg.norm(points[3:] - points[:-3], axis=1)))
    return float(np.clip(np.nansum(votes) / (3 * np.sqrt(max(np.isfinite(votes).sum(), 1))), -1, 1))


def _ranked_weights(scores: np.ndarray) -> np.ndarray:
    """Scores by how they stand to the map's own best ones, so that their unit does not matter."""
    n, upper = len(scores), np.triu(scores, 3)
    listed = np.sort(upper[upper > 0])[::-1]
    far = np.sort(np.triu(upper, LONG_RANGE)[np.triu(upper, LONG_RANGE) > 0])[::-1]
    if not listed.size:
        return np.zeros_like(scores)
    # Every pair of a dense matrix has some score, and the level of that noise says nothing.
    noise = listed[_LISTED * n] if listed.size > _LISTED * n else 0
    if noise == listed[0]:  # no score stands out, as in a list of ones
        noise = np.median(upper[np.triu_indices(n, 3)])
    above = (far if far.size and far[0] > noise else listed)[: int(_STRONGEST * n) + 1]
    sure = above[above > noise].mean() if above[0] > noise else np.inf
    weights = ((upper - noise) / (sure - noise)).clip(max=1)
    weights[weights < _FAINTEST] = 0
    return Map("", "weights", scores=weights + weights.T).to_dense("smooth")


def _embedded(distances: np.ndarray) -> Map | None:
    """The structure that has these distances, if there is one, by classical scaling."""
    known = np.isfinite(distances).sum(axis=1) > 1
    block = distances[np.ix_(known, known)].astype(float)
    np.fill_diagonal(block, 0)
    if len(block) < 5 or not np.isfinite(block).all():
        return None
    gram = -(block**2) / 2
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    # The matrix has rank 3, so a few of its columns span it, at far less than the cost of all its axes.
    basis = np.linalg.qr(gram @ gram[:, :: max(len(gram) // 16, 1)])[0]
    sizes, axes = np.linalg.eigh(basis.T @ gram @ basis)
    points = np.full((len(distances), 3), np.nan, np.float32)
    points[known] = basis @ axes[:, -3:] * np.sqrt(sizes[-3:].clip(min=0))
    if handedness(points) < 0:
        points = -points
    errors = np.linalg.norm(points[known][:, None] - points[known][::4], axis=2) - block[:, ::4]
    if np.sqrt(np.mean(errors**2)) > _EUCLIDEAN:
        return None
    between_alpha_carbons = np.median(block.diagonal(1)) < 4.2
    return Map("", "coordinates", ca=points, cb=from_trace(points) if between_alpha_carbons else points)
