"""A map's contacts, sparse, with what tells how firmly each holds a domain together."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ccframe.model import Map

LOCAL = 6  # residues closer than this along the chain touch in any helix or turn

_NEIGHBOURS = 3  # and closer than this in any conformation
_SHARPNESS = 1.5  # the power of a weight: faint contacts are mostly noise
_LADDER = 8.0  # what a contact gains for pairing two strands, since a sheet seldom spans two domains
_HELIX = 2.0  # the factor for local contacts, since a boundary seldom lies in a helix
_DECAY = 1 / 3  # with separation: contacts between domains are mostly far apart in the chain

_CONTACT = np.dtype(
    [
        ("separation", np.int64),  # in the whole chain
        ("weight", np.float64),  # as in the map
        ("ladder", np.float64),  # up to 1, in the middle of five rungs between two strands
        ("strength", np.float64),  # those three in one number
    ]
)


class Graph(NamedTuple):
    """Contact k is between the residues `first[k] < second[k]`. They are sorted by `first`."""

    positions: np.ndarray  # of the residues in the whole map, increasing
    first: np.ndarray
    second: np.ndarray
    contacts: np.ndarray  # of dtype _CONTACT

    @classmethod
    def of(cls, protein: Map) -> Graph:
        weights = protein.to_dense()
        if protein.kind == "weights" and weights.any():  # which have no scale of their own
            weights = weights.clip(min=0) / np.abs(weights).max()
        i, j = np.divmod(np.flatnonzero(weights > 0), len(weights))
        apart = j - i >= _NEIGHBOURS
        i, j = i[apart], j[apart]
        separation, weight, ladder = j - i, weights[i, j], _in_ladder(weights, i, j)
        own = weight**_SHARPNESS
        strength = np.where(separation < LOCAL, _HELIX * own, own + _LADDER * ladder)
        contacts = np.empty(len(i), _CONTACT)
        contacts["separation"], contacts["weight"], contacts["ladder"] = separation, weight, ladder
        contacts["strength"] = strength * (separation / 10) ** -_DECAY
        return cls(np.arange(len(weights)), i, j, contacts)

    def take(self, kept: np.ndarray) -> Graph:
        """The residues of a mask, and the contacts among them."""
        renumbered, inside = np.cumsum(kept) - 1, kept[self.first] & kept[self.second]
        first, second = renumbered[self.first[inside]], renumbered[self.second[inside]]
        return Graph(self.positions[kept], first, second, self.contacts.compress(inside))

    def density(self) -> float:
        """The contacts' weight for each residue: 2 to 3.5 in a folded structure, less in a prediction."""
        return float(self.contacts["weight"].sum()) / len(self.positions)

    def volumes(self, separation: int = 0) -> np.ndarray:
        """The strength of each residue's contacts with those at least so far along the chain."""
        return self.summed(self.contacts["strength"] * (self.contacts["separation"] >= separation))

    def summed(self, values: np.ndarray) -> np.ndarray:
        """For each residue, the sum of a value over its contacts."""
        length = len(self.positions)
        return np.bincount(self.first, values, length) + np.bincount(self.second, values, length)


def _in_ladder(weights: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """The contact's weight, times those of the next two rungs on both sides, parallel or antiparallel."""
    width = len(weights) + 4
    padded = np.zeros((width, width), weights.dtype)
    padded[2:-2, 2:-2] = weights
    cells = (i + 2) * width + j + 2
    ladder = padded.take(cells)
    for step in (1, 2):
        parallel, antiparallel = (
            np.minimum(padded.take(cells - along), padded.take(cells + along))
            for along in (step * (width + 1), step * (width - 1))
        )
        ladder *= np.maximum(parallel, antiparallel)
    return ladder
