"""The queries of a search, loaded one at a time."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence, Set, ValuesView
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ccframe.inputs import InputFile, iter_sources, load_all, load_source
from ccframe.model import InputError, Map, MapSet, OptionError, PluginError
from ccframe.plugin import LoadOptions, Registry
from ccframe.search.choices import counting_number
from ccframe.store.library import Library

_COUNTING_SECONDS = 1


class Query(NamedTuple):
    map: Map
    selection: np.ndarray | None = None  # the positions that the user's range chose
    place: tuple[int, int] = (0, 0)  # its file among the inputs, and its entry in that


class Queries:
    """Paths of files, folders and archives, and objects in memory. Shard i of n has every nth of them."""

    def __init__(
        self, given: Any, options: LoadOptions, registry: Registry, shard: tuple[int, int] | None = None
    ) -> None:
        several = isinstance(given, Iterator | Sequence | Set | ValuesView | Library | MapSet)
        self._given = given if several and not _is_path(given) else [given]
        self._options, self._registry = options, registry
        self.shard, self.shards = (counting_number("a shard", number) for number in shard or (1, 1))
        if self.shard > self.shards:
            raise OptionError(f"there is no shard {self.shard} of {self.shards}; they count from 1")

    @property
    def paths(self) -> list[str]:
        listed = self._given if isinstance(self._given, Sequence) else ()
        return [os.fspath(item) for item in listed if _is_path(item)]

    def count(self) -> int | None:
        """How many files and objects there are, if that is found quickly and uses up no pipe or iterator."""
        if isinstance(self._given, Iterator):
            return None
        if not all(path.is_file() or path.is_dir() for path in map(Path, self.paths)):
            return None
        count, deadline = 0, time.monotonic() + _COUNTING_SECONDS
        for _ in self._items():
            count += 1
            if time.monotonic() > deadline:
                return None
        return count

    def __iter__(self) -> Iterator[Query | InputError | PluginError]:
        """Each query, or why a file gave none."""
        for number, item in self._items():
            try:
                queries = self._load(item, number)
            except (InputError, PluginError) as error:
                yield error
            else:
                yield from queries

    def _items(self) -> Iterator[tuple[int, Any]]:
        items = (each for item in self._given for each in (iter_sources(item) if _is_path(item) else [item]))
        return (pair for pair in enumerate(items) if pair[0] % self.shards == self.shard - 1)

    def _load(self, item: Any, number: int) -> list[Query]:
        chosen = self._maps(item, self._options, quiet=False)
        if self._options.range is None:
            return [Query(protein, None, (number, entry)) for entry, protein in enumerate(chosen)]
        # Hits are reported in positions of the whole query.
        wholes = {each.id: each for each in self._maps(item, replace(self._options, range=None), quiet=True)}
        return [
            Query(wholes[part.id], _positions(part, wholes[part.id]), (number, entry))
            for entry, part in enumerate(chosen)
        ]

    def _maps(self, item: Any, options: LoadOptions, quiet: bool) -> list[Map]:
        if isinstance(item, InputFile):
            return load_source(item, options, self._registry, quiet=quiet)
        return load_all(item, registry=self._registry, **asdict(options))


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def _positions(part: Map, whole: Map) -> np.ndarray:
    assert part.numbering is not None  # a range leaves its residues their numbers
    if whole.numbering is None:
        return part.numbering["number"] - 1
    return np.flatnonzero(np.isin(whole.numbering, part.numbering))
