"""The chains of one entry, taken together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ccframe.model.alignment import offsets_of
from ccframe.model.errors import InputError
from ccframe.model.map import Map
from ccframe.model.representation import smooth_pairs

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_CHAINS = 200
MAX_RESIDUES = 65_000  # the results index stores positions in 16 bits


def check_size(chains: int, residues: int, name: str) -> None:
    for count, limit, what in ((chains, MAX_CHAINS, "chains"), (residues, MAX_RESIDUES, "residues")):
        if count > limit:
            raise InputError(
                f"{name}: {count:,} {what} is past the limit of {limit:,} for a complex; choose with --chain"
            )


@dataclass(frozen=True, eq=False, repr=False)
class Assembly(Map):
    """A map of several chains, end to end: chain c has the residues `offsets[c]:offsets[c + 1]`.

    It may be far longer than any other map, so nothing should ask for its dense weights.
    """

    offsets: np.ndarray = field(kw_only=True)

    @classmethod
    def of(cls, maps: Sequence[Map], id: str | None = None) -> Assembly:
        """From structures that lie in one frame, or from one map whose numbering names its chains."""
        first, numberings = maps[0], [each.own_numbering() for each in maps]
        if len(maps) > 1 and any(each.ca is None for each in maps):
            raise InputError(
                f"{first.source or first.id}: no contacts between chains are read from this format"
            )
        breaks = (np.flatnonzero(each["chain"][1:] != each["chain"][:-1]) + 1 for each in numberings)
        lengths = [np.diff([0, *at, len(each)]) for at, each in zip(breaks, maps, strict=True)]
        values: dict[str, Any] = _fields_of(first) | {
            "numbering": np.concatenate(numberings),
            "id": id or first.id,
        }
        if len(maps) > 1:
            for name in ("ca", "cb", "plddt"):
                arrays = [getattr(each, name) for each in maps]
                values[name] = None if any(each is None for each in arrays) else np.concatenate(arrays)
            values["sequence"] = "".join(each.sequence or "X" * len(each) for each in maps)
            values["description"] = "; ".join(dict.fromkeys(filter(None, (m.description for m in maps))))
            values["notes"] = tuple(dict.fromkeys(note for each in maps for note in each.notes))
        return cls(**values, offsets=offsets_of(np.concatenate(lengths)))

    def _check_length(self) -> None:
        check_size(len(self.offsets) - 1, len(self), self.source or self.id)

    def __repr__(self) -> str:
        return f"<Assembly {self.id}: chains {','.join(self.names)}, {len(self)} residues, {self.kind}>"

    @cached_property
    def names(self) -> list[str]:
        """Of its chains."""
        return [name.decode(errors="replace") for name in self.own_numbering()["chain"][self.offsets[:-1]]]

    @cached_property
    def owners(self) -> np.ndarray:
        """The number of each residue's chain."""
        return np.arange(len(self.names)).repeat(np.diff(self.offsets))

    def chains(self) -> list[Map]:
        return [
            replace(self.take(np.arange(*bounds)), id=f"{self.id}_{name}")
            for name, bounds in zip(self.names, pairwise(self.offsets), strict=True)
        ]

    @cached_property
    def weights(self) -> csr_array:
        """The smooth representation, sparse and symmetric. Between chains there is no separation."""
        from scipy.sparse import csr_array

        i, j, weights = smooth_pairs(self, self.owners)
        return csr_array((np.r_[weights, weights], (np.r_[i, j], np.r_[j, i])), (len(self), len(self)))

    def take(self, positions: np.ndarray) -> Map:
        """The plain map of these residues."""
        return Map(**_fields_of(self) | self._at(positions))

    def led_by(self, names: str) -> Assembly:
        """With these chains first, as in `B,A`. That is how a hit aligns its template."""
        positions = self.positions_led_by([self.names.index(name) for name in names.split(",") if names])
        ends = np.flatnonzero(np.diff(self.owners[positions], prepend=-1, append=-1))
        return replace(self, **self._at(positions), offsets=ends)

    def positions_led_by(self, chains: Sequence[int]) -> np.ndarray:
        order = dict.fromkeys([*chains, *range(len(self.names))])
        return np.concatenate([np.arange(*self.offsets[chain : chain + 2]) for chain in order])

    def content_hash(self) -> str:
        return f"{super().content_hash()} {self.offsets.tolist()}"


def _fields_of(protein: Map) -> dict[str, Any]:
    return {each.name: getattr(protein, each.name) for each in fields(Map)}
