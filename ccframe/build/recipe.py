"""Writes one library file, or one shard, from its sources."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np

from ccframe.build.derive import Deriving, Earlier
from ccframe.build.describe import described
from ccframe.build.ingest import Ingest, Part, Report
from ccframe.model import Classification, InputError
from ccframe.model.ragged import Table, Texts
from ccframe.processes import Progress
from ccframe.store.library import Library
from ccframe.store.library_draft import PART_SIZE, Draft
from ccframe.store.library_maps import PackedMaps


class Listener(Protocol):
    def add(self, report: Report) -> None: ...

    def tell(self) -> None:
        """All is read."""


class Recipe(NamedTuple):
    """All that decides a file, besides its sources."""

    ingest: Ingest
    table: Classification
    documents: Mapping[str, Any]

    def write(
        self,
        draft: Draft,
        parts: Iterable[Part] | None,
        old: Library | None,
        listener: Listener,
        threads: int | None,
        progress: Progress | None,
    ) -> None:
        """The `old` library's templates, and then those of the parts. Nothing, if there are none."""
        ingest = replace(self.ingest, stated_labels={}, stated_taxonomy={})
        earlier = Earlier(old, np.arange(len(old))) if old else None
        new = _renamed(ingest.tables(parts or (), draft, threads, listener.add), self.table.aliases)
        joined = draft.join(_distinct(chain(packed_parts(earlier) if earlier else (), new)))
        if parts is not None:
            listener.tell()
        if len(maps := PackedMaps(joined)):
            contents = described(maps, self.table, ingest, old)
            contents.documents |= self.documents
            Deriving(contents, earlier, draft, threads, progress).prepare(ingest.registry)
            contents.write(draft.file)


def packed_parts(earlier: Earlier) -> Iterator[Table]:
    maps, indices = earlier.library.maps, earlier.indices
    if isinstance(maps, PackedMaps):
        return earlier.parts(maps.table)
    parts = np.array_split(indices, len(indices) // PART_SIZE + 1)
    return (PackedMaps.of(map(maps.__getitem__, part)).table for part in parts)


def _renamed(parts: Iterable[Table], aliases: Mapping[str, str]) -> Iterator[Table]:
    for part in parts:
        yield {**part, "ids": Texts.of(aliases.get(id, id) for id in Texts(part["ids"])).pieces}


def _distinct(parts: Iterable[Table]) -> Iterator[Table]:
    sources: dict[str, str] = {}
    for part in parts:
        for id, source in zip(Texts(part["ids"]), Texts(part["sources"]), strict=True):
            if id in sources:
                raise used_twice(id, sources[id], source)
            sources[id] = source
        yield part
    if not sources:
        yield PackedMaps.of([]).table


def used_twice(id: str, first: str, second: str) -> InputError:
    if first and first == second:
        return InputError(f"{first} is in the library already, or is given twice")
    return InputError(
        f"the id {id} is used twice: by {first or 'a Map'} and by {second or 'a Map'}; "
        "rename one, or leave it out with --include"
    )
