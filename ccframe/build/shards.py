"""Writes a library as a folder of shards, each of which a worker can build by itself.

A shard is named by all that went into it, so a build that is run again finds those that it had finished.
"""

from __future__ import annotations

import hashlib
import json
import logging
import pickle
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ccframe.build.ingest import Part, Report, Sources, Tally
from ccframe.build.recipe import Recipe, used_twice
from ccframe.inputs import InputFile
from ccframe.model import OptionError, StoreError
from ccframe.plugin.settings import counting_number
from ccframe.processes import Progress, map_in_processes, usable_cores
from ccframe.store.library import Library
from ccframe.store.library_draft import PART_SIZE, digest, drafting
from ccframe.store.library_manifest import MANIFEST, Manifest

SHARD_SIZE = 100_000  # files

_OURS = re.compile(r"\.?shard-[0-9a-f]+\.(h5|json|h5\.partial)")
_log = logging.getLogger("ccframe")


class Shard(NamedTuple):
    path: Path
    spool: Path  # holds its parts, which may be too many for memory

    @property
    def receipt(self) -> Path:
        """Holds what there is to say of its sources, from when it is whole until the library is."""
        return self.path.with_suffix(".json")


def write_shards(
    folder: Path,
    old: Literal["keep", "replace", "refuse"],
    recipe: Recipe,
    sources: Sources,
    include: str,
    size: int | None,
    tally: Tally,
    threads: int | None,
    scheduler: Any,
) -> None:
    """`old` says what becomes of a library that is there."""
    if threads is not None and scheduler is not None:
        raise OptionError("a Dask scheduler's workers have their own threads, so give one or the other")
    size = SHARD_SIZE if size is None else counting_number("shard_size", size)
    recipe = recipe._replace(documents={**recipe.documents, "is_shard": True})
    check_folder(folder, overwrite=old != "refuse")
    folder.mkdir(exist_ok=True)
    try:
        with drafting(folder / MANIFEST, overwrite=True) as draft:
            kept = Manifest.read(folder) if old == "keep" else Manifest([], {})
            # With the old list in its name, no new shard takes the place of one that is still in use.
            listed = (folder / MANIFEST).read_bytes() if (folder / MANIFEST).exists() else b""
            salt, parts = (
                digest((listed, recipe.table, recipe.documents)),
                recipe.ingest.parts(sources, include, size),
            )
            shards = _spooled(parts, -(-size // PART_SIZE), salt, folder.absolute(), draft.folder)
            names = list(kept.shards)
            for shard in _built(recipe, shards, threads, scheduler, tally.progress):
                for report in json.loads(shard.receipt.read_bytes()):
                    tally.add(report)
                names += [shard.path.name] * shard.path.exists()
            tally.tell()
            _check_ids([folder / name for name in names])
            Manifest(names, kept.calibrations).write(draft.file)
    except BaseException:
        with suppress(OSError):
            folder.rmdir()  # if nothing came of it
        if any(folder.glob("shard-*.json")):
            _log.info("The same command will resume from the finished shards in %s", folder)
        raise
    with suppress(StoreError), drafting(folder / MANIFEST, overwrite=True):  # or the next writer tidies up
        _tidy(folder)


def check_folder(folder: Path, *, overwrite: bool) -> None:
    if not folder.parent.is_dir():
        raise StoreError(f"cannot write {folder}: there is no folder {folder.parent}")
    if folder.exists() and not folder.is_dir():
        raise StoreError(f"{folder} is a file, so a folder of shards cannot be written there")
    if (folder / MANIFEST).is_file() and any(folder.glob("shard-*.h5")):
        if not overwrite:
            raise StoreError(f"{folder} exists already; use --force (overwrite=True) to replace it")
    elif any(not (_OURS.fullmatch(each.name) or each.name[0] == ".") for each in folder.glob("*")):
        raise StoreError(f"{folder} holds other files; name a new folder, or a file, for the library")


def _spooled(parts: Iterator[Part], most: int, salt: str, folder: Path, scratch: Path) -> Iterator[Shard]:
    for number in count():
        name, spool = hashlib.sha256(f"{salt} {number}".encode()), scratch / f"{number}.parts"
        with spool.open("wb") as stream:
            for key, items in islice(parts, most):
                name.update((key := digest(key)).encode())
                pickle.dump((key, list(map(_from_anywhere, items))), stream)
            if not stream.tell():
                return
        yield Shard(folder / f"shard-{number:04x}{name.hexdigest()[:12]}.h5", spool)


def _from_anywhere(item: Any) -> Any:
    """A Dask worker has a working folder of its own."""
    is_path = isinstance(item, InputFile) and isinstance(item.content, Path)
    return replace(item, content=item.content.absolute()) if is_path else item


def _built(
    recipe: Recipe, shards: Iterator[Shard], threads: int | None, scheduler: Any, progress: Progress | None
) -> Iterator[Shard]:
    """Side by side if there are enough to keep the cores busy, or else each on all of them."""
    alone: Callable[[Shard], Shard] = partial(_build, recipe, 1, None)
    if scheduler is not None:
        from ccframe.scheduling.dask import DaskWorkers

        with closing(DaskWorkers(scheduler)) as workers:
            yield from workers.map(alone, shards)
        return
    cores = usable_cores() if threads is None else counting_number("threads", threads)
    first = list(islice(shards, 2 * cores if cores > 1 else 0))
    if cores > 1 and len(first) == 2 * cores:
        yield from map_in_processes(alone, chain(first, shards), cores)
    else:
        yield from map(partial(_build, recipe, threads, progress), chain(first, shards))


class _Reports(list[Report]):
    add = list.append

    def tell(self) -> None:
        """That is left until all shards are built."""


def _build(recipe: Recipe, threads: int | None, progress: Progress | None, shard: Shard) -> Shard:
    if not _is_done(shard):
        with drafting(shard.path, overwrite=True) as draft:
            recipe.write(draft, _parts(shard.spool), None, reports := _Reports(), threads, progress)
        shard.receipt.write_text(json.dumps(reports))
    shard.spool.unlink(missing_ok=True)
    return shard


def _is_done(shard: Shard) -> bool:
    try:
        is_empty = not any(report["read"] for report in json.loads(shard.receipt.read_bytes()))
    except (OSError, ValueError):
        return False
    return is_empty or shard.path.exists()


def _parts(spool: Path) -> Iterator[Part]:
    """This very run has written it."""
    with spool.open("rb") as stream:
        while stream.peek(1):
            yield pickle.load(stream)


def _check_ids(paths: Iterable[Path]) -> None:
    """By their hashes, which take less memory. Each shard has seen to its own."""
    maps = [Library(path).maps for path in paths]
    hashes = [np.fromiter(map(hash, each.ids), np.int64) for each in maps]
    ordered, sources = np.sort(np.concatenate(hashes)), dict[str, str]()
    twice = ordered[1:][ordered[1:] == ordered[:-1]]
    for each, own in zip(maps, hashes, strict=True):
        for index in np.flatnonzero(np.isin(own, twice)):
            if (id := each.ids[index]) in sources:
                raise used_twice(id, sources[id], each.sources[index])
            sources[id] = each.sources[index]


def _tidy(folder: Path) -> None:
    """Delete what an earlier library, or an attempt that was given up, has left."""
    listed = set(Manifest.read(folder).shards)
    for path in list(folder.iterdir()):
        if _OURS.fullmatch(path.name) and path.name not in listed:
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
