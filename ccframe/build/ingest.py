"""Loads a build's sources, in parallel, a chunk at a time."""

from __future__ import annotations

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ccframe.build.workers import Progress, map_chunks
from ccframe.inputs import InputFile, iter_sources, load_source
from ccframe.inputs.files import PathLike
from ccframe.model import CcframeError, InputError, Map, MapSet, PluginError
from ccframe.plugin import LoadOptions, Registry

Sources = PathLike | Map | Iterable[PathLike | Map]
OnError = Callable[[CcframeError], None]

_log = logging.getLogger("ccframe")
_NOTES_SHOWN = 5


class _Chunk(NamedTuple):
    maps: MapSet
    labels: dict[str, str]
    notes: list[tuple[str, str]]  # by template id
    files_read: int
    errors: list[CcframeError]


def warn_skipped(error: CcframeError) -> None:
    _log.warning("skipped %s", error)


def ingest(
    sources: Sources,
    include: str,
    stated_labels: dict[str, str],
    options: LoadOptions | None,
    registry: Registry,
    on_error: OnError,
    threads: int | None,
    progress: Progress | None,
) -> Iterator[MapSet]:
    """The maps, in order. Labels that the files themselves state are put in `stated_labels`."""
    read = failed = 0
    errors: list[CcframeError] = []
    notes: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for chunk in map_chunks(
        partial(_load, options or LoadOptions(), registry), _items(sources, include), threads
    ):
        read, failed = read + chunk.files_read, failed + len(chunk.errors)
        errors += chunk.errors
        while errors and read + failed > 1:
            on_error(errors.pop(0))
        stated_labels |= chunk.labels
        for id, note in chunk.notes:
            notes[note] += 1
            examples.setdefault(note, id)
        if progress:
            progress(read + failed, None)
        yield chunk.maps
    if not read:
        raise errors[0] if errors else InputError(f"no template could be read from {failed} files")
    if failed:
        _log.warning("%s of %s files could not be read", f"{failed:,}", f"{read + failed:,}")
    for note, count in notes.most_common(_NOTES_SHOWN):
        _log.info("%s%s: %s", examples[note], f" and {count - 1:,} more" if count > 1 else "", note)
    if len(notes) > _NOTES_SHOWN:
        _log.info("and %d other notes; `ccframe inspect FILE` shows a file's", len(notes) - _NOTES_SHOWN)


def _items(sources: Sources, include: str) -> Iterator[InputFile | Map]:
    for item in [sources] if isinstance(sources, str | os.PathLike | Map) else sources:
        yield from [item] if isinstance(item, Map) else _files(Path(item), include)


def _files(path: Path, include: str) -> Iterator[InputFile]:
    """One bad file is skipped. A mistyped path or a cut archive would lose many, and stops the build."""
    if not path.exists():
        raise InputError(f"{path}: No such file or directory")
    previous = ""
    for file in iter_sources(path):
        if isinstance(file.content, InputError) and previous.startswith(f"{file.name}/"):
            raise file.content
        previous = file.name
        if isinstance(file.content, InputError) or fnmatchcase(Path(file.name).name, include):
            yield file


def _load(options: LoadOptions, registry: Registry, items: list[InputFile | Map]) -> _Chunk:
    maps: list[Map] = []
    errors: list[CcframeError] = []
    for item in items:
        try:
            maps += [item] if isinstance(item, Map) else load_source(item, options, registry, quiet=True)
        except (InputError, PluginError) as error:
            errors.append(error)
    labels = {protein.id: protein.label for protein in maps if protein.label}
    notes = [(protein.id, note) for protein in maps for note in protein.notes]
    return _Chunk(MapSet.of(maps), labels, notes, len(items) - len(errors), errors)
