"""Loads a build's sources, in parallel, a part at a time."""

from __future__ import annotations

import json
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from ccframe.inputs import InputFile, iter_sources, load_source
from ccframe.inputs.files import PathLike
from ccframe.inputs.prediction import fingerprint
from ccframe.model import CcframeError, InputError, Map, PluginError
from ccframe.model.ragged import Table, Texts
from ccframe.plugin import LoadOptions, Registry
from ccframe.processes import Progress
from ccframe.store.library_draft import PART_SIZE, Draft
from ccframe.store.library_maps import PackedMaps

Sources = PathLike | Map | Iterable[PathLike | Map]
OnError = Callable[[CcframeError], None]

_log = logging.getLogger("ccframe")
_NOTES_SHOWN = 5


@dataclass
class Ingest:
    sources: Sources
    include: str
    options: LoadOptions
    registry: Registry
    on_error: OnError
    stated_labels: dict[str, str] = field(default_factory=dict)  # by the files that have been read

    def parts(self, draft: Draft, threads: int | None, progress: Progress | None) -> Iterator[Table]:
        """The tables of PackedMaps, in order."""
        read = failed = 0
        errors: list[CcframeError] = []
        notes: Counter[str] = Counter()
        examples: dict[str, str] = {}
        for table in draft.compute(partial(_load, self.options, self.registry), self._keyed(), threads):
            report = json.loads(Texts(table["report"])[0])
            read, failed = read + report["read"], failed + len(report["errors"])
            errors += [
                (PluginError if is_plugins else InputError)(text) for is_plugins, text in report["errors"]
            ]
            while errors and read + failed > 1:
                self.on_error(errors.pop(0))
            self.stated_labels |= report["labels"]
            for id, note in report["notes"]:
                notes[note] += 1
                examples.setdefault(note, id)
            if progress:
                progress(read + failed, None)
            yield {name: table[name] for name in PackedMaps.COLUMNS}
        if not read:
            raise errors[0] if errors else InputError(f"no template could be read from {failed} files")
        if failed:
            _log.warning("%s of %s files could not be read", f"{failed:,}", f"{read + failed:,}")
        for note, count in notes.most_common(_NOTES_SHOWN):
            _log.info("%s%s: %s", examples[note], f" and {count - 1:,} more" if count > 1 else "", note)
        if len(notes) > _NOTES_SHOWN:
            _log.info("and %d other notes; `ccframe inspect FILE` shows a file's", len(notes) - _NOTES_SHOWN)

    def _keyed(self) -> Iterator[tuple[Any, list[InputFile | Map]]]:
        """Each part after all that decides its result, so that a resumed build takes nothing stale."""
        letters = _stamp(Path(self.options.sequence)) if self.options.sequence else ()
        predictor = fingerprint(self.options, self.registry)
        readers = version("ccframe"), sorted(self.registry.loaders), self.options, letters, predictor
        items = _items(self.sources, self.include)
        while part := list(islice(items, PART_SIZE)):
            yield (readers, part, [_stamp(getattr(item, "content", None)) for item in part]), part


def _stamp(content: object) -> tuple[int, ...]:
    with suppress(OSError):
        if isinstance(content, Path):
            status = content.stat()
            return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return ()


def _items(sources: Sources, include: str) -> Iterator[InputFile | Map]:
    """Paths are listed together, so that files of one name get distinct ids."""
    given = [sources] if isinstance(sources, str | os.PathLike | Map) else sources
    for are_maps, group in groupby(given, lambda item: isinstance(item, Map)):
        items: Iterable[Any] = group
        yield from items if are_maps else _files(list(map(Path, items)), include)


def _files(paths: list[Path], include: str) -> Iterator[InputFile]:
    """One bad file is skipped. A mistyped path or a cut archive would lose many, and stops the build."""
    for path in paths:
        if not path.exists():  # said now, and not after an hour's work on the others
            raise InputError(f"{path}: No such file or directory")
    for file in iter_sources(paths, include, maps_first=True):
        if file.is_whole_source and isinstance(file.content, InputError):
            raise file.content
        yield file


def _load(options: LoadOptions, registry: Registry, items: list[InputFile | Map]) -> Table:
    """The maps' table, and beside it a report of all else."""
    maps: list[Map] = []
    errors: list[CcframeError] = []
    for item in items:
        try:
            maps += [item] if isinstance(item, Map) else load_source(item, options, registry, quiet=True)
        except (InputError, PluginError) as error:
            errors.append(error)
    report = {
        "read": len(items) - len(errors),
        "errors": [(isinstance(error, PluginError), str(error)) for error in errors],
        "labels": {protein.id: protein.label for protein in maps if protein.label},
        "notes": [(protein.id, note) for protein in maps for note in protein.notes],
    }
    return {**PackedMaps.of(maps).table, "report": Texts.of([json.dumps(report)]).pieces}
