"""The protocol of databases: sources that are a family of files with one prefix, and hold many proteins."""

from __future__ import annotations

import bisect
import io
import warnings
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from itertools import accumulate, count, takewhile
from typing import IO, NamedTuple, Protocol

import numpy as np

from ccframe.model import InputError
from ccframe.plugin.loader import MAX_BYTES, LoadOptions

_INDEX = np.dtype([("key", "u4"), ("offset", "i8"), ("length", "u4")])


class Entry(NamedTuple):
    """What was one file. A loader reads it, perhaps in another process or on another machine."""

    name: str
    data: bytes


@dataclass(frozen=True)
class Database:
    """Its files, open for reading, whether they lie in a folder or came in an archive."""

    prefix: str  # for messages: a path, or an archive and the path in it
    files: Mapping[str, IO[bytes]]  # by what follows the prefix in their names

    def open(self, ending: str) -> IO[bytes]:
        """A file from its start. Leave it open."""
        if ending not in self.files:
            raise InputError(f"{self.prefix}{ending} is missing, or is a link that leads out of its archive")
        self.files[ending].seek(0)
        return self.files[ending]

    def numbers(self, ending: str, dtype: np.dtype, columns: tuple[int, ...]) -> np.ndarray:
        """These columns of a text file with tabs, sorted by the first."""
        try:
            with warnings.catch_warnings(action="ignore"):  # of an empty file
                rows = np.loadtxt(
                    self.open(ending), dtype, None, "\t", usecols=columns, ndmin=1, encoding="latin1"
                )
        except ValueError as error:
            raise InputError(f"{self.prefix}{ending} is damaged: {error}") from error
        return rows[np.argsort(rows[dtype.names[0]], kind="stable")]  # type: ignore[index]


class Records:
    """One part of a database as MMseqs2 lays it out, for Foldseek and Foldcomp too: bytes by key."""

    def __init__(self, database: Database, ending: str = "") -> None:
        self._name, self._index = (
            database.prefix + ending,
            database.numbers(f"{ending}.index", _INDEX, (0, 1, 2)),
        )
        self.keys = self._index["key"].copy()  # sorted
        kind = database.open(f"{ending}.dbtype").read(4) if f"{ending}.dbtype" in database.files else b""
        self._are_compressed = int.from_bytes(kind, "little") >> 31
        pieces = list(takewhile(database.files.__contains__, (f"{ending}.{number}" for number in count())))
        is_divided = pieces or f"{ending}.1" in database.files
        self._files = list(map(database.open, pieces or [f"{ending}.0" if is_divided else ending]))
        self._starts = [0, *accumulate(file.seek(0, io.SEEK_END) for file in self._files)]

    def __contains__(self, key: int) -> bool:
        return self._row(key) is not None

    def _row(self, key: int) -> int | None:
        row = int(self.keys.searchsorted(np.uint32(key)))
        return row if row < len(self.keys) and self.keys[row] == key else None

    def __getitem__(self, key: int) -> bytes:
        if (row := self._row(key)) is None:
            raise InputError(f"{self._name}.index has no entry {key}; its files are not of one database")
        _, offset, length = self._index[row].tolist()
        if not self._are_compressed:
            return self._read(offset, length)
        size = int.from_bytes(self._read(offset, 4), "little")
        data = self._read(offset + 4, size + 1)
        if data[-1]:  # short entries are left as they are
            return data[:-1] + b"\0"
        from xopen import xopen

        with xopen(io.BytesIO(data[:-1]), "rb", threads=0) as stream:
            return stream.read(min(length, MAX_BYTES)) + b"\0"

    def _read(self, offset: int, length: int) -> bytes:
        piece = bisect.bisect_right(self._starts, offset, hi=len(self._files)) - 1
        if offset < 0 or length > MAX_BYTES or offset + length > self._starts[piece + 1]:
            raise InputError(f"{self._name} is cut short, or its index is damaged")
        self._files[piece].seek(offset - self._starts[piece])
        return self._files[piece].read(length)


class DatabaseFormat(Protocol):
    name: str
    endings: str
    """A regular expression for all that may follow a prefix in the name of a database's file."""

    @abstractmethod
    def prefixes(self, names: Set[str]) -> Iterable[str]:
        """Those of the databases among these paths, which lack the files of formats registered earlier."""

    def reads(self, ending: str, options: LoadOptions) -> bool:
        """Whether `entries` needs this file. Only such are unpacked from an archive."""
        return True

    @abstractmethod
    def entries(self, database: Database, options: LoadOptions) -> Iterator[Entry]:
        """One after another, in a fixed order. Raises InputError if the database is damaged."""
