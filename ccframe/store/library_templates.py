"""What plugins derive from a library: from its file, from the user's cache, or computed on all cores."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from ccframe.model import MapSet, PluginError, StoreError
from ccframe.model.alignment import offsets_of
from ccframe.model.ragged import Table, chained
from ccframe.plugin.templates import Arrays, ArraysByMap, FromMaps, Templates, table_by_map
from ccframe.processes import Progress
from ccframe.store.library_draft import PART_SIZE, Draft, drafting
from ccframe.store.library_file import LibraryFile, arrays_of, write_file

WHOLE, BY_MAP = "derived", "derived_by_map"  # groups of the file, which hold <plugin>/<key>

_log = logging.getLogger("ccframe")
_SLOW_TO_PREPARE = 300  # templates
_SAMPLE = 100  # templates
_WHOLE_DOMAIN = 0.75  # of a template's residues
_MOST_SPLIT = 0.25  # of a library of domains: an eighth of SCOPe is split, and two thirds of AlphaFold DB


def look_like_domains(maps: MapSet) -> bool:
    """Whether few of a sample have a further domain or long loose ends."""
    from ccframe.domains import split

    sample = np.unique(np.linspace(0, len(maps) - 1, _SAMPLE).astype(int))
    largest = np.array([max(map(len, split(maps[index])), default=0) for index in sample])
    return bool(np.mean(largest < _WHOLE_DOMAIN * maps.lengths[sample]) <= _MOST_SPLIT)


class LooseTemplates(Templates):
    """Of maps in memory, of which nobody has said what they are."""

    @cached_property
    def holds_domains(self) -> bool:
        return look_like_domains(self.maps)


class StoredTemplates(LooseTemplates):
    def __init__(
        self,
        maps: MapSet,
        representation: str | None,
        file: LibraryFile,
        calibrations: tuple[Any, ...],
        holds_domains: bool | None,
        threads: int | None,
    ) -> None:
        super().__init__(maps, representation)
        if holds_domains is not None:
            self.holds_domains = holds_domains
        self.calibrations, self._file, self._threads = calibrations, file, threads

    def _lookup_table(self, path: str, compute: Callable[[], Table]) -> Table:
        return self._file.table(f"{WHOLE}/{path}")

    def _arrays(self, path: str, compute: Callable[[], Arrays]) -> Arrays:
        if arrays := stored_arrays(self._file, path):
            return arrays
        if len(self) >= _SLOW_TO_PREPARE:
            _log.warning(
                "the library holds no %s data for these settings, so they are computed now; "
                "`ccframe library prepare` stores them",
                path.split("/")[0],
            )
        return compute()

    def _table(self, path: str, compute: FromMaps) -> Table:
        if table := self._file.table(f"{BY_MAP}/{path}"):
            return table
        if len(self) < _SLOW_TO_PREPARE:
            return table_by_map(compute, self.maps)
        try:
            return cached_table(self._file, path) or self._cache(path, compute)
        except (OSError, StoreError) as error:
            _log.warning(
                "%s, so every search computes them; `ccframe library upgrade` or `prepare` stores them",
                f"the cache cannot keep the {path.split('/')[0]} data ({error})",
            )
            return table_by_map(compute, self.maps)

    def _cache(self, path: str, compute: FromMaps) -> Table:
        cache = _cache_file(self._file, path)
        cache.parent.mkdir(parents=True, exist_ok=True)
        with drafting(cache, overwrite=True, wait=True) as draft:
            if not cached_table(self._file, path):  # another shard may have been first
                _log.warning(
                    "%s holds no current %s data. They are computed once, now, and kept in %s; "
                    "`ccframe library upgrade` stores them in the library, or `prepare` for other settings",
                    *(self._file.path, path.split("/")[0], cache.parent),
                )
                table = draft.join(computed_parts(draft, path, compute, self.maps, 0, self._threads, None))
                write_file(draft.file, {}, arrays_of(table, BY_MAP))
        return LibraryFile(cache).table(BY_MAP)


class ShardedTemplates(Templates):
    def __init__(self, maps: MapSet, shards: Sequence[Templates], calibrations: tuple[Any, ...]) -> None:
        super().__init__(maps, shards[0].representation)
        self.calibrations, self._shards = calibrations, shards

    @property
    def shards(self) -> Sequence[Templates]:
        return self._shards

    @property
    def holds_domains(self) -> bool:
        return sum(len(shard) for shard in self.shards if shard.holds_domains) > len(self) / 2

    def _table(self, path: str, compute: FromMaps) -> Table:
        return self._chained([shard._table(path, compute) for shard in self.shards])

    @cached_property
    def _listed_contacts(self) -> ArraysByMap:
        return ArraysByMap(self._chained([shard.listed_contacts()._table for shard in self.shards]))

    def listed_contacts(self) -> ArraysByMap:
        return self._listed_contacts

    def _chained(self, tables: list[Table]) -> Table:
        return chained(tables, offsets_of([len(shard) for shard in self.shards]))


def stored_arrays(file: LibraryFile, path: str) -> Arrays:
    return {name: file.array(f"{WHOLE}/{path}/{name}") for name in file.names(f"{WHOLE}/{path}")}


def cached_table(file: LibraryFile, path: str) -> Table:
    """What a search had to compute for this library. Empty if there is none."""
    with suppress(StoreError):
        return LibraryFile(_cache_file(file, path), remedy="delete it").table(BY_MAP)
    return {}


def _cache_file(file: LibraryFile, path: str) -> Path:
    import platformdirs

    content_hash = file.attributes["content_hash"]
    if not content_hash.isalnum():  # it comes from the file, and must not lead out of the cache
        raise file.damaged("its hash is none")
    return platformdirs.user_cache_path("ccframe") / "derived" / content_hash[:32] / f"{path}.h5"


def computed_parts(
    draft: Draft,
    path: str,
    compute: FromMaps,
    maps: MapSet,
    first: int,
    threads: int | None,
    progress: Progress | None,
) -> Iterator[Table]:
    """The tables of the maps from `first` on."""
    starts = range(first, len(maps), PART_SIZE)
    parts = (maps.take(np.arange(start, min(start + PART_SIZE, len(maps)))) for start in starts)
    keyed = (((path, arrays_of(part.table)), part) for part in parts)
    for done, table in enumerate(draft.compute(partial(_numbers_by_map, path, compute), keyed, threads), 1):
        yield table
        if progress:
            progress(min(first + done * PART_SIZE, len(maps)), len(maps))


def _numbers_by_map(path: str, compute: FromMaps, maps: MapSet) -> Table:
    table = table_by_map(compute, maps)
    check_numbers(path, {name: column.rows for name, column in table.items()})
    return table


def check_numbers(path: str, arrays: Arrays) -> None:
    for name, array in arrays.items():
        if array.dtype.hasobject or array.dtype.kind in "UMm":
            raise PluginError(f"{path}/{name} holds {array.dtype}, and a library stores only numbers")
