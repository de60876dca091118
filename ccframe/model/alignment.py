"""Residue correspondences: one for people to use, and a batch for the kernels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import InitVar, dataclass, field, replace
from typing import Any

import numpy as np

from ccframe.model.errors import InputError

TIE_BREAK = "tie_break"
"""An aligner's column of this name orders hits of equal score, highest first."""

TRIES = "tries"
"""A circular permutation has this column: how many ways it was chosen from, which a scorer may charge for."""


def offsets_of(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of several concatenated pieces starts, and where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=offsets[1:], dtype=np.int64)
    return offsets


@dataclass(frozen=True, eq=False)
class Alignment:
    """0-based (query, template) positions, increasing in both, with the aligner's own score.

    Higher scores are better. `columns` are further numbers that the aligner hands to scorers.
    In a circular permutation the template's positions step back once: see `cut`.
    """

    pairs: np.ndarray
    score: float = 0.0
    tie_break: InitVar[float | None] = None  # it becomes the column of that name
    columns: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self, tie_break: float | None) -> None:
        if tie_break is not None:
            object.__setattr__(self, "columns", {**self.columns, TIE_BREAK: float(tie_break)})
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

    @property
    def cut(self) -> int | None:
        """For a circular permutation, the index of the pair at which the template starts over."""
        steps_back = np.flatnonzero(np.diff(self.pairs[:, 1]) < 0)
        return int(steps_back[0]) + 1 if len(steps_back) else None

    def segments(self) -> list[Alignment]:
        """Its increasing pieces: itself, or the two sides of the cut."""
        cut = self.cut
        return [self] if cut is None else [replace(self, pairs=side) for side in np.split(self.pairs, [cut])]

    def check(self, query_length: int, template_length: int, circular: bool = False) -> None:
        """Raise InputError unless this can be an alignment of maps of these lengths."""
        outside = ((self.pairs < 0) | (self.pairs >= (query_length, template_length))).any(axis=1)
        if outside.any():
            raise InputError(
                f"the alignment is out of range: 0-based pair {self.pairs[outside][0].tolist()} "
                f"in maps of {query_length} and {template_length} residues"
            )
        steps = np.diff(self.pairs, axis=0)
        if circular and (cut := self.cut) and self.pairs[-1, 1] < self.pairs[0, 1]:
            steps[cut - 1, 1] = 1
        backward = np.flatnonzero((steps <= 0).any(axis=1))
        if backward.size:
            first, second = self.pairs[backward[0] : backward[0] + 2].tolist()
            raise InputError(f"the alignment is not increasing: 0-based pair {second} follows {first}")


@dataclass(frozen=True, eq=False)
class Alignments:
    """Alignments of one query, concatenated: number t is `pairs[offsets[t]:offsets[t + 1]]`."""

    offsets: np.ndarray  # int64
    pairs: np.ndarray  # int32, total by 2
    scores: np.ndarray  # float64
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)  # float64; NaN where one lacks it

    @classmethod
    def of(cls, alignments: Iterable[Alignment]) -> Alignments:
        items = list(alignments)
        names = dict.fromkeys(name for item in items for name in item.columns)
        return cls(
            offsets_of([len(item) for item in items]),
            np.concatenate([np.empty((0, 2), np.int32), *(item.pairs for item in items)], dtype=np.int32),
            np.array([item.score for item in items], float),
            {name: np.array([item.columns.get(name, np.nan) for item in items], float) for name in names},
        )

    @classmethod
    def concatenate(cls, batches: Iterable[Alignments]) -> Alignments:
        parts = list(batches) or [cls.of([])]
        if len(parts) == 1:
            return parts[0]
        names = dict.fromkeys(name for part in parts for name in part.columns)
        return cls(
            offsets_of(np.concatenate([part.sizes for part in parts])),
            np.concatenate([part.pairs for part in parts]),
            np.concatenate([part.scores for part in parts]),
            {name: np.concatenate([part.column(name) for part in parts]) for name in names},
        )

    @property
    def sizes(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Each one's lowest and highest (query, template) positions, or -1 where it is empty."""
        filled, starts, ends = self._ends()
        lowest, highest = np.full((2, len(self), 2), -1)
        lowest[filled], highest[filled] = self.pairs[starts], self.pairs[ends]
        for row in np.flatnonzero(highest[:, 1] < lowest[:, 1]).tolist():  # a circular permutation
            lowest[row, 1], highest[row, 1] = np.sort(self[row].pairs[:, 1])[[0, -1]]
        return lowest, highest

    def cuts(self) -> np.ndarray:
        """The query's position at which each one's template starts over, or -1 where it does not."""
        filled, starts, ends = self._ends()
        cuts = np.full(len(self), -1)
        for row in filled[self.pairs[ends, 1] < self.pairs[starts, 1]]:
            cuts[row] = self[row].segments()[1].pairs[0, 0]
        return cuts

    def widths(self, template_lengths: np.ndarray) -> np.ndarray:
        """How many columns each has when it is spelt out with its gaps, going round a permuted template."""
        filled, starts, ends = self._ends()
        in_query, in_template = (self.pairs[ends] - self.pairs[starts]).T
        widths = np.zeros(len(self), int)
        widths[filled] = in_query + in_template % template_lengths[filled] + 2 - self.sizes[filled]
        return widths

    def _ends(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Those that are not empty, and where their first and last pairs are."""
        filled = np.flatnonzero(self.sizes)
        return filled, self.offsets[filled], self.offsets[filled + 1] - 1

    def column(self, name: str) -> np.ndarray:
        """All NaN if the aligner did not fill it."""
        return self.columns[name] if name in self.columns else np.full(len(self), np.nan)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: int) -> Alignment:
        index = range(len(self))[index]
        pairs = self.pairs[self.offsets[index] : self.offsets[index + 1]]
        columns = {name: values.item(index) for name, values in self.columns.items()}
        return Alignment(pairs, float(self.scores[index]), columns=columns)

    def __iter__(self) -> Iterator[Alignment]:
        return (self[index] for index in range(len(self)))

    def take(self, indices: np.ndarray | slice) -> Alignments:
        """A slice of adjacent ones shares their arrays."""
        columns = {name: values[indices] for name, values in self.columns.items()}
        if isinstance(indices, slice):
            rows = range(len(self))[indices]
            offsets = self.offsets[rows.start : rows.stop + 1]
            return Alignments(
                offsets - offsets[0], self.pairs[offsets[0] : offsets[-1]], self.scores[indices], columns
            )
        sizes = self.sizes[indices]
        offsets = offsets_of(sizes)
        places = np.repeat(self.offsets[indices] - offsets[:-1], sizes) + np.arange(offsets[-1])
        return Alignments(offsets, self.pairs.take(places, axis=0), self.scores[indices], columns)
