"""Arrays that have a piece for each map."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ccframe.model.alignment import offsets_of


class Pieces(NamedTuple):
    """Some pieces in place, for a kernel: piece t is `lengths[t]` of the `rows` from `first_rows[t]`."""

    first_rows: np.ndarray
    lengths: np.ndarray
    rows: np.ndarray

    def take(self, indices: np.ndarray) -> Pieces:
        return Pieces(self.first_rows[indices], self.lengths[indices], self.rows)


class Ragged:
    """Pieces of any length in one read-only array: piece t is `rows[offsets[t]:offsets[t + 1]]`.

    A library verifies what is asked for, so `rows` reads all of it, and `locate` and `take` only a part.
    """

    def __init__(self, offsets: np.ndarray, rows: np.ndarray) -> None:
        self.offsets, self.rows = read_only(offsets), read_only(rows)

    @staticmethod
    def of(pieces: Sequence[np.ndarray]) -> Ragged:
        return Ragged(offsets_of([len(piece) for piece in pieces]), np.concatenate(pieces))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def __getitem__(self, index: int) -> np.ndarray:
        index = range(len(self))[index]
        start, stop = self.offsets.item(index), self.offsets.item(index + 1)
        return self._rows_for(start, stop)[start:stop]

    def locate(self, indices: np.ndarray) -> Pieces:
        starts, stops = self.offsets[:-1][indices], self.offsets[1:][indices]
        return Pieces(starts, stops - starts, self._rows_for(starts, stops))

    def take(self, indices: np.ndarray) -> Ragged:
        starts, lengths, rows = self.locate(indices)
        pieces = map(rows.__getitem__, map(slice, starts.tolist(), (starts + lengths).tolist()))
        return Ragged(offsets_of(lengths), np.concatenate([rows[:0], *pieces], dtype=rows.dtype))

    def __reduce__(self) -> tuple[Any, ...]:
        return Ragged, (self.offsets, self.rows)

    def _rows_for(self, starts: np.ndarray | int, stops: np.ndarray | int) -> np.ndarray:
        """All the rows, of which only these spans will be read."""
        return self.rows


class Chained(Ragged):
    """Several as one. `offsets` and `rows` join them all in memory; the rest reads what is asked for."""

    def __init__(self, parts: Sequence[Ragged], starts: np.ndarray) -> None:
        self._parts, self._starts = parts, starts

    @cached_property
    def offsets(self) -> np.ndarray:  # type: ignore[override]
        return read_only(offsets_of(self.lengths))

    @cached_property
    def rows(self) -> np.ndarray:  # type: ignore[override]
        return read_only(np.concatenate([part.rows for part in self._parts]))

    def __len__(self) -> int:
        return self._starts.item(-1)

    @property
    def lengths(self) -> np.ndarray:
        lengths = np.empty(len(self), np.int64)
        for part, (start, stop) in zip(self._parts, pairwise(self._starts), strict=True):
            lengths[start:stop] = part.lengths
        return lengths

    def __getitem__(self, index: int) -> np.ndarray:
        index = range(len(self))[index]
        owner = int(self._starts.searchsorted(index, "right")) - 1
        return self._parts[owner][index - self._starts.item(owner)]

    def locate(self, indices: np.ndarray) -> Pieces:
        order = np.argsort(indices, kind="stable")
        groups = np.split(ordered := np.asarray(indices)[order], ordered.searchsorted(self._starts[1:-1]))
        owners = [owner for owner, own in enumerate(groups) if len(own)] or [0]
        taken = [self._parts[owner].take(groups[owner] - self._starts[owner]) for owner in owners]
        lengths, back = np.concatenate([each.lengths for each in taken]), np.argsort(order)
        rows = read_only(np.concatenate([each.rows for each in taken]))
        return Pieces(offsets_of(lengths)[back], lengths[back], rows)


Table = Mapping[str, Ragged]
"""Named arrays over the same maps."""


def table_of(records: Sequence[Mapping[str, np.ndarray]]) -> Table:
    """From one map's pieces after another's."""
    return {name: Ragged.of([record[name] for record in records]) for name in records[0]}


def chained(tables: Sequence[Table], starts: np.ndarray) -> Table:
    """Table t has the maps from `starts[t]` on. The last of those is their number."""
    if len(tables) == 1:
        return tables[0]
    return {name: Chained([table[name] for table in tables], starts) for name in tables[0]}


def take(table: Table, indices: np.ndarray) -> Table:
    return {name: column.take(indices) for name, column in table.items()}


def read_only(array: np.ndarray) -> np.ndarray:
    """Numba would compile a kernel twice, for mapped and for computed arrays."""
    array.flags.writeable = False
    return array


def encoded(text: str) -> np.ndarray:
    """A text as a piece: UTF-8 and a zero byte. That reads far faster than HDF5's strings."""
    return _utf8(text.replace("\0", "") + "\0")


def _utf8(text: str) -> np.ndarray:
    return np.frombuffer(text.encode(errors="backslashreplace"), np.uint8)


class Texts(Sequence[str]):
    """A text for each map, decoded when it is asked for."""

    def __init__(self, pieces: Ragged) -> None:
        self.pieces = pieces

    @classmethod
    def of(cls, texts: Iterable[str]) -> Texts:
        return cls.of_bytes(_utf8("".join(text.replace("\0", "") + "\0" for text in texts)))

    @classmethod
    def of_bytes(cls, joined: np.ndarray) -> Texts:
        return cls(Ragged(np.append(0, np.flatnonzero(joined == 0) + 1), joined))

    def __len__(self) -> int:
        return len(self.pieces)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.take(np.arange(len(self))[index])
        return self.pieces[index].tobytes()[:-1].decode()

    def __iter__(self) -> Iterator[str]:
        return iter(self.pieces.rows.tobytes().decode().split("\0")[:-1])

    def __contains__(self, text: object) -> bool:
        return text in self.positions

    def take(self, indices: np.ndarray) -> list[str]:
        return list(Texts(self.pieces.take(indices)))

    def index(self, text: str, *_: Any) -> int:
        if text not in self:
            raise ValueError(f"{text!r} is not among them")
        return self.positions[text]

    @cached_property
    def positions(self) -> dict[str, int]:
        """Where each text first stands."""
        return dict(zip(reversed(list(self)), reversed(range(len(self))), strict=True))
