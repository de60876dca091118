"""The protocol of map loaders."""

from __future__ import annotations

import io
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from ccframe.model import InputError, Map, OptionError

NUMBER_KINDS = ("probabilities", "couplings", "distances", "logits", "weights")
"""What a user can say that bare numbers are."""

MAX_BYTES = 2 << 30
"""The largest file, once decompressed. Archives may be of any size."""

_HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class Source:
    """One file, read and decompressed."""

    id: str
    name: str  # for messages: a path, or an archive and its member
    data: bytes = field(repr=False)
    chain_ids: tuple[tuple[str, str], ...] = ()  # as written and as meant, where a file beside it says

    @cached_property
    def text(self) -> str:
        """The whole file, with plain newlines and without a byte-order mark."""
        return _decode(self.data)

    @cached_property
    def head(self) -> str:
        """The first 64 KiB of `text`: enough to recognise a format by, at no cost."""
        return self.text if len(self.data) <= _HEAD_BYTES else _decode(self.data[:_HEAD_BYTES])

    def error(self, cause: str, line: int | None = None) -> InputError:
        """An error to raise, naming this file and, counting from 1, a line of it."""
        return InputError(f"{self.name}, line {line}: {cause}" if line else f"{self.name}: {cause}")


def _decode(data: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace").read()


@dataclass(frozen=True)
class LoadOptions:
    """What the user says about a file, where the file itself does not. None leaves it to the file.

    A loader may ignore `format`, `chain` and `range`, which are applied for it, and `sequence` unless
    it needs the length. It is handed the sequence as letters, whatever the user gave.
    """

    format: str | None = None  # the name of a loader
    kind: str | None = None  # one of NUMBER_KINDS
    sequence: str | None = None  # a FASTA file, or the letters
    chain: str | None = None  # "A", or "A,B"
    range: str | None = None  # "1-80,150-200", in the file's own residue numbers
    model: int = 1  # which of a file's models, counting from 1
    min_plddt: float = 70.0  # residues of a predicted structure below this are masked
    predicted: bool | None = None  # whether a structure's B-factors are pLDDT
    join_chains: bool | None = None  # whether a structure's chains make one entry
    index_base: int | None = None  # the number of the first residue in a pair list
    column: str | None = None  # the scores of a pair list or the array of a bundle, by name or from 1
    bins: str | None = None  # a distogram's inner edges in Å: "4,6,8,10", or "first:last" if evenly spaced
    predictor: str | None = None  # what predicts maps from sequences
    predictor_model: str | None = None  # its model, by name or folder
    cluster_members: bool = False  # of a clustered database, and not only its representatives

    def __post_init__(self) -> None:
        for name in ("sequence", "chain", "range", "column", "bins"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, str(value))
        if self.kind not in (None, *NUMBER_KINDS):
            raise OptionError(f"unknown kind {self.kind!r}; choose from {', '.join(NUMBER_KINDS)}")
        if self.model < 1:
            raise OptionError(f"models count from 1, so there is no model {self.model}")
        if not 0 <= self.min_plddt <= 100:
            raise OptionError(f"the least pLDDT must be from 0 to 100, not {self.min_plddt}")

    def for_mode(self, mode: str) -> LoadOptions:
        """With the predictor's model for this mode of search, unless the user chose one."""
        return replace(self, predictor_model=self.predictor_model or mode)


class Loader(Protocol):
    name: str

    @abstractmethod
    def recognise(self, source: Source) -> int:
        """0 if this is not the loader's format, else how sure it is. The highest claim wins.

        The built-in loaders claim from 10, for bare numbers, to 80, for a format's signature.
        """

    @abstractmethod
    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        """Every protein in the file. Raises InputError, naming the file and line."""
