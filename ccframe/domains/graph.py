"""A map's contacts, weighed by how firmly each holds a domain together."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ccframe.model import Map

_NEIGHBOURS = 3  # residues closer than this along the chain touch in any conformation
_LOCAL = 6  # and closer than this in any helix or turn
_SHARPNESS = 1.5  # the power of a weight: faint contacts are mostly noise
_LADDER = 8.0  # what a contact gains for pairing two strands, since a sheet seldom spans two domains
_HELIX = 2.0  # the factor for local contacts, since a boundary seldom lies in a helix
_DECAY = 1 / 3  # with separation: contacts between domains are mostly far apart in the chain


class Graph(NamedTuple):
    """Contact k is between the residues `first[k] < second[k]`. They are sorted by `first`."""

    positions: np.ndarray  # of the residues in the whole map, increasing
    first: np.ndarray
    second: np.ndarray
    strengths: np.ndarray

    @classmethod
    def of(cls, protein: Map) -> Graph:
        weights = protein.to_dense()
        if protein.kind == "weights" and weights.any():  # which have no scale of their own
            weights /= np.abs(weights).max()
        i, j = np.divmod(np.flatnonzero(weights > 0), len(weights))
        apart = j - i >= _NEIGHBOURS
        i, j = i[apart], j[apart]
        own = weights[i, j].astype(float) ** _SHARPNESS
        strengths = np.where(j - i < _LOCAL, _HELIX * own, own + _LADDER * _in_ladder(weights, i, j))
        return cls(np.arange(len(weights)), i, j, strengths * ((j - i) / 10) ** -_DECAY)

    def take(self, kept: np.ndarray) -> Graph:
        """The residues of a mask, and the contacts among them."""
        renumbered, inside = np.cumsum(kept) - 1, kept[self.first] & kept[self.second]
        first, second = renumbered[self.first[inside]], renumbered[self.second[inside]]
        return Graph(self.positions[kept], first, second, self.strengths[inside])

    def volumes(self, separation: int = 0) -> np.ndarray:
        """The strength of each residue's contacts with those at least so far along the chain."""
        counted = self.strengths * (self.positions[self.second] - self.positions[self.first] >= separation)
        length = len(self.positions)
        return np.bincount(self.first, counted, length) + np.bincount(self.second, counted, length)

    def packing(self) -> np.ndarray:
        """The volumes without the contacts that a lone helix has too."""
        return self.volumes(_LOCAL)


def _in_ladder(weights: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """Up to 1 for a contact in the middle of five rungs, parallel or antiparallel."""
    padded, ladder = np.pad(weights, 2).clip(min=0), weights[i, j]
    i, j = i + 2, j + 2
    for step in (1, 2):
        parallel = np.minimum(padded[i - step, j - step], padded[i + step, j + step])
        antiparallel = np.minimum(padded[i - step, j + step], padded[i + step, j - step])
        ladder = ladder * np.maximum(parallel, antiparallel)
    return ladder
