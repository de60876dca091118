"""Residue correspondences: one for people to use, and a batch for the kernels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ccframe.model.errors import InputError


def offsets_of(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of several concatenated pieces starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


@dataclass(frozen=True, eq=False)
class Alignment:
    """0-based (query, template) positions, increasing in both, with the aligner's own scores.

    Higher scores are better. `second_score` only settles ties.
    """

    pairs: np.ndarray
    score: float = 0.0
    second_score: float = 0.0

    def __post_init__(self) -> None:
        try:
            pairs = np.asarray(self.pairs)
        except ValueError as error:
            raise InputError("an alignment is a list of (i, k) pairs of whole numbers") from error
        if pairs.size and (pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu"):
            raise InputError("an alignment is a list of (i, k) pairs of whole numbers")
        object.__setattr__(self, "pairs", pairs.astype(np.int64).reshape(-1, 2))

    def __len__(self) -> int:
        return len(self.pairs)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return ((i, k) for i, k in self.pairs.tolist())

    def __getitem__(self, index: Any) -> np.ndarray:
        return self.pairs[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.pairs, dtype=dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Alignment) and np.array_equal(self.pairs, other.pairs)

    def check(self, query_length: int, template_length: int) -> None:
        """Raise InputError unless this can be an alignment of maps of these lengths."""
        outside = ((self.pairs < 0) | (self.pairs >= (query_length, template_length))).any(axis=1)
        if outside.any():
            raise InputError(
                f"the alignment is out of range: 0-based pair {self.pairs[outside][0].tolist()} "
                f"in maps of {query_length} and {template_length} residues"
            )
        backward = np.flatnonzero((np.diff(self.pairs, axis=0) <= 0).any(axis=1))
        if backward.size:
            first, second = self.pairs[backward[0] : backward[0] + 2].tolist()
            raise InputError(f"the alignment is not increasing: 0-based pair {second} follows {first}")


@dataclass(frozen=True, eq=False)
class Alignments:
    """Alignments of one query, concatenated: number t is `pairs[offsets[t]:offsets[t + 1]]`."""

    offsets: np.ndarray  # int64
    pairs: np.ndarray  # int32, total by 2
    scores: np.ndarray  # float64
    second_scores: np.ndarray  # float64

    @classmethod
    def of(cls, alignments: Iterable[Alignment]) -> Alignments:
        items = list(alignments)
        return cls(
            offsets_of([len(item) for item in items]),
            np.concatenate([np.empty((0, 2), np.int32), *(item.pairs for item in items)], dtype=np.int32),
            np.array([item.score for item in items], float),
            np.array([item.second_score for item in items], float),
        )

    @classmethod
    def concatenate(cls, batches: Iterable[Alignments]) -> Alignments:
        parts = [cls.of([]), *batches]
        return cls(
            offsets_of(np.concatenate([part.sizes for part in parts])),
            np.concatenate([part.pairs for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.second_scores for part in parts]),
        )

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: int) -> Alignment:
        index = range(len(self))[index]
        pairs = self.pairs[self.offsets[index] : self.offsets[index + 1]]
        return Alignment(pairs, float(self.scores[index]), float(self.second_scores[index]))

    def __iter__(self) -> Iterator[Alignment]:
        return (self[index] for index in range(len(self)))

    def take(self, indices: np.ndarray) -> Alignments:
        sizes = self.sizes[indices]
        offsets = offsets_of(sizes)
        rows = np.repeat(self.offsets[indices] - offsets[:-1], sizes) + np.arange(offsets[-1])
        return Alignments(
            offsets, self.pairs.take(rows, axis=0), self.scores[indices], self.second_scores[indices]
        )
