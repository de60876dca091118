"""Combinatorial extension (Shindyalov & Bourne 1998): Biopython's paths, with the Z-score computed here.

Biopython's own `z_score` ranks backwards. Its path search negates distances to have something to
maximise, and hands that negative number to a formula that expects the distance, so the worse two
structures fit, the higher they score. It also counts 14 gap positions where two fragments join without any.
"""

import math
from statistics import NormalDist

import numpy as np

from ccframe import Alignment
from ccframe.plugin import Settings
from ccframe_structural.trace import TraceAligner

FRAGMENT = 8
LONGEST_GAP = 30

# The CE authors' statistics of random paths of 1 to 20 fragments, as Biopython distributes them.
# fmt: off
_RANDOM_PATHS = np.array([
    # Mean and standard deviation of the distance,
    [2.54, 2.51, 2.72, 3.01, 3.31, 3.61, 3.90, 4.19, 4.47, 4.74,
     4.99, 5.22, 5.46, 5.70, 5.94, 6.13, 6.36, 6.52, 6.68, 6.91],
    [1.33, 0.88, 0.73, 0.71, 0.74, 0.80, 0.86, 0.92, 0.98, 1.04,
     1.08, 1.10, 1.15, 1.19, 1.23, 1.25, 1.32, 1.34, 1.36, 1.45],
    # and of the number of gap positions.
    [0.00, 11.50, 23.32, 35.95, 49.02, 62.44, 76.28, 90.26, 104.86, 119.97,
     134.86, 150.54, 164.86, 179.57, 194.39, 209.38, 224.74, 238.96, 253.72, 270.79],
    [0.00, 9.88, 14.34, 17.99, 21.10, 23.89, 26.55, 29.00, 31.11, 33.10,
     35.02, 36.03, 37.19, 38.82, 41.04, 43.35, 45.45, 48.41, 50.87, 52.27],
]).T
# fmt: on
# Their straight lines for longer paths.
_SLOPES = np.array([0.209874, 0.039487, 14.949173, 2.045067])
_INTERCEPTS = np.array([2.944714, 0.675735, -14.581193, 13.191095])


class CombinatorialExtension(TraceAligner):
    """CE. Its score is the Z-score of the path's distance and gaps."""

    name = "ce"
    package = "biopython"
    shortest = FRAGMENT

    def align_traces(self, query: np.ndarray, template: np.ndarray, settings: Settings) -> Alignment:
        paths = longest_paths(query, template)
        if not paths:
            return Alignment(np.empty((0, 2), int))
        best = min(paths, key=lambda pairs: _rmsd(query[pairs[:, 0]], template[pairs[:, 1]]))
        distance = path_distance(query[best[:, 0]], template[best[:, 1]])
        gaps = int((np.diff(best, axis=0) - 1).sum())
        return Alignment(best, z_score(len(best) // FRAGMENT, distance, gaps), -distance)


def longest_paths(query: np.ndarray, template: np.ndarray) -> list[np.ndarray]:
    from Bio.PDB.ccealign import run_cealign

    candidates = run_cealign(query.tolist(), template.tolist(), FRAGMENT, LONGEST_GAP)
    paths = [np.array(found.path).T for found in candidates if found.length == candidates[0].length]
    # The extension keeps a reference to each list that it returns. Emptied, they leak little.
    for found in candidates:
        for side in found.path:
            side.clear()
    candidates.clear()
    return paths


def path_distance(query: np.ndarray, template: np.ndarray) -> float:
    """How far the distances within two sets of aligned atoms differ, averaged over pairs of fragments."""
    count = len(query) // FRAGMENT
    first, second = (np.linalg.norm(atoms[:, None] - atoms, axis=2) for atoms in (query, template))
    blocks = abs(first - second).reshape(count, FRAGMENT, count, FRAGMENT).swapaxes(1, 2)
    # Within a fragment all but neighbours count; between two, each residue is used once (Eq. 6 and 7).
    k, l = np.triu_indices(FRAGMENT, 2)
    within = blocks[np.diag_indices(count)][:, k, l].mean(axis=1)
    partners = [0, *range(FRAGMENT - 2, 0, -1), FRAGMENT - 1]
    between = blocks[np.triu_indices(count, 1)][:, range(FRAGMENT), partners].mean(axis=1)
    return float(np.concatenate([within, between]).mean())


def z_score(fragments: int, distance: float, gaps: int) -> float:
    """The chances that a random path as long fits as well and has as few gaps, multiplied, as a Z-score."""
    random = (
        _RANDOM_PATHS[fragments - 1] if fragments <= len(_RANDOM_PATHS) else _SLOPES * fragments + _INTERCEPTS
    )
    chance = 1.0
    for value, (mean, deviation) in zip((distance, gaps), random.reshape(2, 2), strict=True):
        if value < mean:
            chance *= math.erfc((mean - value) / deviation / math.sqrt(2))
    return abs(NormalDist().inv_cdf(chance / 2))


def _rmsd(query: np.ndarray, template: np.ndarray) -> float:
    from Bio.SVDSuperimposer import SVDSuperimposer

    superimposer = SVDSuperimposer()
    superimposer.set(query, template)
    superimposer.run()
    return superimposer.get_rms()
