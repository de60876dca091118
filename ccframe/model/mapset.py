"""Many maps in a few concatenated arrays: what a library stores."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np

from ccframe.model.alignment import offsets_of
from ccframe.model.map import NUMBERING, Kind, Map

KINDS: tuple[Kind, ...] = get_args(Kind)

PAIR = np.dtype([("i", "<u2"), ("j", "<u2"), ("value", "<f4")])
"""One listed entry of a symmetric matrix, with i <= j."""


class Coordinates(NamedTuple):
    """Of several maps, in float32: map t has the rows `offsets[t]:offsets[t + 1]`. NaN where it has none."""

    offsets: np.ndarray
    ca: np.ndarray
    cb: np.ndarray


@dataclass(frozen=True, eq=False)
class MapSet:
    """A sequence of maps without their labels. The arrays may be mapped from a file, and read-only."""

    ids: list[str] = field(repr=False)
    sources: list[str] = field(repr=False)
    kinds: np.ndarray  # uint8, an index into KINDS
    # By residue: map t has the rows offsets[t]:offsets[t + 1].
    offsets: np.ndarray
    ca: np.ndarray  # NaN for maps without coordinates
    cb: np.ndarray
    letters: np.ndarray  # uint8 ASCII, 0 for maps without a sequence
    numbering: np.ndarray  # NUMBERING, all zero for maps without one
    # By listed pair, for maps that are not structures.
    score_offsets: np.ndarray
    scores: np.ndarray  # PAIR
    distance_offsets: np.ndarray
    distances: np.ndarray  # PAIR

    @classmethod
    def of(cls, maps: Iterable[Map]) -> MapSet:
        items = list(maps)

        def by_residue(rows: list[np.ndarray | None], blank: np.ndarray) -> np.ndarray:
            filled = (
                blank.repeat(len(item), axis=0) if own is None else own
                for item, own in zip(items, rows, strict=True)
            )
            return np.concatenate([blank[:0], *filled])

        nowhere = np.full((1, 3), np.nan, np.float32)
        letters = [np.frombuffer(m.sequence.encode("ascii"), np.uint8) if m.sequence else None for m in items]
        scores = [_listed(item.scores, absent=0) for item in items]
        distances = [_listed(item.distances, absent=np.nan) for item in items]
        return cls(
            ids=[item.id for item in items],
            sources=[item.source for item in items],
            kinds=np.array([KINDS.index(item.kind) for item in items], np.uint8),
            offsets=offsets_of([len(item) for item in items]),
            ca=by_residue([item.ca for item in items], nowhere),
            cb=by_residue([item.cb for item in items], nowhere),
            letters=by_residue(letters, np.zeros(1, np.uint8)),
            numbering=by_residue([item.numbering for item in items], np.zeros(1, NUMBERING)),
            score_offsets=offsets_of([len(pairs) for pairs in scores]),
            scores=np.concatenate([np.empty(0, PAIR), *scores]),
            distance_offsets=offsets_of([len(pairs) for pairs in distances]),
            distances=np.concatenate([np.empty(0, PAIR), *distances]),
        )

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def are_structures(self) -> np.ndarray:
        return self.kinds == KINDS.index("coordinates")

    def coordinates(self, indices: np.ndarray) -> Coordinates:
        lengths = self.lengths[indices]
        offsets = offsets_of(lengths)
        rows = np.repeat(self.offsets[indices] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Coordinates(offsets, self.ca.take(rows, axis=0), self.cb.take(rows, axis=0))

    def __len__(self) -> int:
        return len(self.kinds)

    def __iter__(self) -> Iterator[Map]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Map:
        index = range(len(self))[index]
        kind, length = KINDS[self.kinds[index]], self.lengths[index]
        residues = slice(*self.offsets[index : index + 2])
        scores = self.scores[slice(*self.score_offsets[index : index + 2])]
        distances = self.distances[slice(*self.distance_offsets[index : index + 2])]
        numbering = np.array(self.numbering[residues])
        return Map(
            self.ids[index],
            kind,
            ca=np.array(self.ca[residues]) if kind == "coordinates" else None,
            cb=np.array(self.cb[residues]) if kind == "coordinates" else None,
            scores=None if kind in ("coordinates", "distances") else _matrix(scores, length, absent=0),
            distances=_matrix(distances, length, absent=np.nan)
            if len(distances) or kind == "distances"
            else None,
            sequence=self.letters[residues].tobytes().strip(b"\0").decode() or None,
            numbering=numbering if any(numbering.tobytes()) else None,
            source=self.sources[index],
        )


def _listed(matrix: np.ndarray | None, absent: float) -> np.ndarray:
    if matrix is None:
        return np.empty(0, PAIR)
    i, j = np.nonzero(np.triu((matrix != absent) & ~np.isnan(matrix)))
    pairs = np.empty(len(i), PAIR)
    pairs["i"], pairs["j"], pairs["value"] = i, j, matrix[i, j]
    return pairs


def _matrix(pairs: np.ndarray, length: int, absent: float) -> np.ndarray:
    matrix = np.full((length, length), absent, np.float32)
    matrix[pairs["i"], pairs["j"]] = matrix[pairs["j"], pairs["i"]] = pairs["value"]
    return matrix
