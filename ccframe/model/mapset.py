"""Many maps in a few concatenated arrays."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, Self, get_args

import numpy as np

from ccframe.model.assembly import Assembly
from ccframe.model.map import Map
from ccframe.model.numbering import NUMBERING
from ccframe.model.ragged import Table, Texts, encoded, table_of, take
from ccframe.model.representation import Kind

KINDS: tuple[Kind, ...] = get_args(Kind)

PAIR = np.dtype([("i", "<u2"), ("j", "<u2"), ("value", "<f4")])
"""One listed entry of a symmetric matrix, with i <= j."""


class Coordinates(NamedTuple):
    """Of several maps, in float32: map t has the rows `offsets[t]:offsets[t + 1]`. NaN where it has none."""

    offsets: np.ndarray
    ca: np.ndarray
    cb: np.ndarray


class MapSet:
    """A sequence of maps without their labels. `_record` names the arrays, which may lie in a file."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.ids, self.sources = Texts(table["ids"]), Texts(table["sources"])

    @classmethod
    def of(cls, maps: Iterable[Map]) -> Self:
        if records := [cls._record(item) for item in maps]:
            return cls(table_of(records))
        return cls.of([Map("", "weights", scores=np.zeros((1, 1)))]).take(np.arange(0))  # for the dtypes

    @classmethod
    def _record(cls, item: Map) -> dict[str, np.ndarray]:
        nowhere = np.full((len(item), 3), np.nan, np.float32)
        return {
            "ids": encoded(item.id),
            "sources": encoded(item.source),
            "predictors": encoded(item.predictor),
            "descriptions": encoded(item.description),
            "taxids": np.array([item.taxid or 0], np.uint32),
            "taxnames": encoded(item.taxname),
            "kinds": np.array([KINDS.index(item.kind)], np.uint8),
            "letters": np.frombuffer((item.sequence or "\0" * len(item)).encode("ascii"), np.uint8),
            "ca": nowhere if item.ca is None else item.ca,
            "cb": nowhere if item.cb is None else item.cb,
            "numbering": np.empty(0, NUMBERING) if item.numbering is None else item.numbering,
            "plddt": np.empty(0, np.float32) if item.plddt is None else item.plddt,
            "scores": listed(item.scores, absent=0),
            "distances": listed(item.distances, absent=np.nan),
        }

    @property
    def kinds(self) -> np.ndarray:
        """Indices into KINDS."""
        return self.table["kinds"].rows

    @property
    def letters(self) -> np.ndarray:
        """By residue: ASCII, or 0 for a map without a sequence."""
        return self.table["letters"].rows

    @property
    def offsets(self) -> np.ndarray:
        """Map t has the residues `offsets[t]:offsets[t + 1]`."""
        return self.table["letters"].offsets

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.table["letters"].lengths

    @cached_property
    def are_structures(self) -> np.ndarray:
        return self.kinds == KINDS.index("coordinates")

    def coordinates(self, indices: np.ndarray) -> Coordinates:
        ca, cb = (self.table[name].take(indices) for name in ("ca", "cb"))
        # Copies are writable, as a library's are, so that a kernel is compiled for one kind of array.
        return Coordinates(ca.offsets.copy(), ca.rows.copy(), cb.rows.copy())

    def take(self, indices: np.ndarray) -> Self:
        return type(self)(take(self.table, indices))

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Map]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<MapSet of {len(self):,} maps>"

    def __getitem__(self, index: int) -> Map:
        table, kind, length = self.table, KINDS[self.kinds[index]], self.lengths[index]
        _, ca, cb = self.coordinates(np.array([index])) if kind == "coordinates" else (None, None, None)
        scores, distances, plddt = (table[name][index] for name in ("scores", "distances", "plddt"))
        return Map(
            self.ids[index],
            kind,
            ca=ca,
            cb=cb,
            scores=None if kind in ("coordinates", "distances") else _matrix(scores, length, absent=0),
            distances=_matrix(distances, length, absent=np.nan)
            if len(distances) or kind == "distances"
            else None,
            sequence=table["letters"][index].tobytes().strip(b"\0").decode() or None,
            numbering=self._numbering(index),
            source=self.sources[index],
            plddt=plddt.copy() if len(plddt) else None,
            predictor=Texts(table["predictors"])[index],
            description=Texts(table["descriptions"])[index],
            taxid=table["taxids"][index].item() or None,
            taxname=Texts(table["taxnames"])[index],
        )

    @cached_property
    def entry_offsets(self) -> np.ndarray:
        """Entry e has the maps `entry_offsets[e]:entry_offsets[e + 1]`: one structure's chains."""
        sources = np.array(list(self.sources), object)
        goes_on = np.flatnonzero((sources[1:] == sources[:-1]) & self.are_structures[1:]) + 1
        names = {index: self.entry_name(index) for index in np.union1d(goes_on - 1, goes_on).tolist()}
        chains = [index for index in goes_on.tolist() if names[index] == names[index - 1]]
        return np.delete(np.arange(len(self) + 1), chains)

    def entry_name(self, index: int) -> str:
        """Its id without its chain's."""
        numbering = self._numbering(index)
        chain = "" if numbering is None else numbering["chain"][0].decode(errors="replace")
        return self.ids[index].removesuffix(f"_{chain}")

    def assembly(self, index: int, entry_offsets: np.ndarray) -> Assembly:
        """The entry that this map is a chain of. A library has the `entry_offsets` stored."""
        at = entry_offsets.searchsorted(index, "right")
        return Assembly.of(
            [self[each] for each in range(*entry_offsets[at - 1 : at + 1])], self.entry_name(index)
        )

    def _numbering(self, index: int) -> np.ndarray | None:
        numbering = self.table["numbering"][index]
        return numbering.copy() if any(numbering.tobytes()) else None


def listed(matrix: np.ndarray | None, absent: float) -> np.ndarray:
    """A symmetric matrix as PAIRs, row by row."""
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
