"""The queries of a search, loaded one at a time."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence, Set, ValuesView
from dataclasses import asdict, replace
from functools import partial
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import numpy as np

from ccframe.inputs.complexes import group_identical
from ccframe.inputs.databases import Databases
from ccframe.inputs.files import InputFile, iter_sources
from ccframe.inputs.ids import Ids
from ccframe.inputs.loading import load_all, load_source
from ccframe.inputs.notes import Notes
from ccframe.inputs.prediction import predicted, with_records
from ccframe.inputs.selection import in_range
from ccframe.model import CcframeError, InputError, Map, MapSet, OptionError, PluginError
from ccframe.plugin import LoadOptions, Registry
from ccframe.plugin.settings import counting_number
from ccframe.store.library import Library

_COUNTING_SECONDS = 1


class Query(NamedTuple):
    map: Map
    selection: np.ndarray | None = None  # the positions that the user's range chose
    place: tuple[int, int] = (0, 0)  # its file among the inputs, and its entry in that
    copies: tuple[str, ...] = ()  # the ids of the file's identical chains, which it stands for
    is_copy: bool = False  # an earlier query stands for it

    def selected(self) -> Map:
        """The map of what the user's range chose."""
        if self.selection is None:
            return self.map
        return replace(self.map, numbering=self.map.own_numbering()).take(self.selection)


class Skipped(NamedTuple):
    """A file or query that cannot be searched."""

    name: str
    error: InputError | PluginError
    place: tuple[int, int]


def stop(error: Exception) -> None:
    """The `on_error` of work that needs every query."""
    raise error


class Queries:
    """Paths of files, folders and archives, and objects in memory.

    Shard i of n has every nth file, object or sequence record. `threads` are for predicting from sequences.
    """

    def __init__(
        self,
        given: Any,
        options: LoadOptions,
        registry: Registry,
        shard: tuple[int, int] | None = None,
        threads: int | None = None,
    ) -> None:
        several = isinstance(given, Iterator | Sequence | Set | ValuesView | Library | MapSet)
        self._given = given if several and not _is_path(given) else [given]
        self._options, self._registry, self._threads = options, registry, threads
        self.shard, self.shards = (counting_number("a shard", number) for number in shard or (1, 1))
        if self.shard > self.shards:
            raise OptionError(f"there is no shard {self.shard} of {self.shards}; they count from 1")

    @property
    def paths(self) -> list[str]:
        listed = self._given if isinstance(self._given, Sequence) else ()
        return [os.fspath(item) for item in listed if _is_path(item)]

    def count(self) -> int | None:
        """How many files, objects and records, if that is found quickly and uses up no pipe or iterator."""
        if isinstance(self._given, Iterator):
            return None
        # Unlike Path, these take a typed sequence that is too long to be a name.
        if not all(os.path.isfile(path) or os.path.isdir(path) for path in self.paths):  # noqa: PTH112, PTH113
            return None
        count, deadline = 0, time.monotonic() + _COUNTING_SECONDS
        for _ in self._items():
            count += 1
            if time.monotonic() > deadline:
                return None
        return count

    def __iter__(self) -> Iterator[Query | Skipped]:
        """Each query, or why a file gave none."""
        ids, notes = Ids(), Notes()
        for turn, item in enumerate(predicted(self._items(), self._options, self._registry, self._threads)):
            number = turn * self.shards + self.shard - 1
            try:
                queries = self._load(item, number, ids, notes)
            except (InputError, PluginError) as error:
                yield Skipped(getattr(item, "id", f"query {number + 1}"), error, (number, 0))
            else:
                yield from queries
        notes.tell_the_rest()

    def usable(
        self,
        on_error: Callable[[CcframeError], None],
        progress: Callable[[float, int | None], None] | None = None,
    ) -> Iterator[Query]:
        """Each query. `on_error` is told of the files that gave none, and `progress` of those begun."""
        total = self.count() if progress else None
        for query in self:
            if progress:
                progress(query.place[0], total)
            if isinstance(query, Skipped):
                on_error(query.error)
            else:
                yield query

    def _items(self) -> Iterator[Any]:
        # Paths go together, since equal names in different folders need distinct ids.
        runs, databases = groupby(self._given, _is_path), Databases(self._registry, self._options)
        files = partial(iter_sources, maps_first=bool(self._options.sequence), databases=databases)
        items = chain.from_iterable(files(list(run)) if are_paths else run for are_paths, run in runs)
        return islice(with_records(items, self._options, self._registry), self.shard - 1, None, self.shards)

    def _load(self, item: Any, number: int, ids: Ids, notes: Notes) -> list[Query]:
        whole = replace(self._options, range=None)  # hits are reported in positions of the whole query
        if isinstance(item, InputFile):
            maps = load_source(item, whole, self._registry, quiet=True)
            for protein in maps:
                notes.add(protein.id, *protein.notes)
        else:
            maps = load_all(item, registry=self._registry, **asdict(whole))
        if isinstance(item, InputFile) or maps[0].predictor:  # the user's own objects keep their ids
            maps = ids.distinct(maps)
        if self._options.range is not None:
            chosen = in_range(maps, self._options.range)
            return [Query(*selected, (number, entry)) for entry, selected in enumerate(chosen)]
        # Chains that were asked for by name each get their own answer.
        copies = dict.fromkeys(range(len(maps)), ()) if self._options.chain else group_identical(maps)
        return [
            Query(protein, None, (number, entry), copies.get(entry, ()), entry not in copies)
            for entry, protein in enumerate(maps)
        ]


def warn_skipped(error: CcframeError) -> None:
    """The `on_error` of work that goes on."""
    logging.getLogger("ccframe").warning("skipped %s", error)


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)
