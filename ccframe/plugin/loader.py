"""The protocol of map loaders."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from ccframe.model import Kind, Map


@dataclass(frozen=True)
class Source:
    """One file, read and decompressed."""

    id: str
    name: str  # for messages: a path, or an archive and its member
    data: bytes = field(repr=False)

    @cached_property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", errors="replace")


@dataclass(frozen=True)
class LoadOptions:
    """What the user says about a file, where the file itself does not."""

    kind: Kind | None = None


class Loader(Protocol):
    name: str

    @abstractmethod
    def recognise(self, source: Source) -> int:
        """0 if this is not the loader's format, else how sure it is. The highest claim wins."""

    @abstractmethod
    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        """Every protein in the file. Raises InputError, naming the file and line."""
