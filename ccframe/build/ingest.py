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
from itertools import cycle, groupby, islice
from pathlib import Path
from typing import Any

from ccframe.inputs import InputFile, iter_sources, load_source
from ccframe.inputs.databases import Databases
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
Part = tuple[Any, list[InputFile | Map]]  # a key, and what one task loads
Report = dict[str, Any]  # JSON

_log = logging.getLogger("ccframe")
_NOTES_SHOWN = 5


class Tally:
    """Hands on the errors in the reports of parts, and sums up the rest."""

    def __init__(self, on_error: OnError, progress: Progress | None = None) -> None:
        self._on_error, self.progress = on_error, progress
        self.read = self.failed = 0
        self._errors: list[CcframeError] = []
        self._notes: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, report: Report) -> None:
        self.read, self.failed = self.read + report["read"], self.failed + len(report["errors"])
        self._errors += [
            (PluginError if is_plugins else InputError)(text) for is_plugins, text in report["errors"]
        ]
        while self._errors and self.read + self.failed > 1:
            self._on_error(self._errors.pop(0))
        for id, note in report["notes"]:
            self._notes[note] += 1
            self._examples.setdefault(note, id)
        if self.progress:
            self.progress(self.read + self.failed, None)

    def tell(self) -> None:
        if not self.read:
            raise next(iter(self._errors), InputError(f"no template could be read from {self.failed} files"))
        if self.failed:
            _log.warning(
                "%s of %s files could not be read", f"{self.failed:,}", f"{self.read + self.failed:,}"
            )
        for note, count in self._notes.most_common(_NOTES_SHOWN):
            _log.info("%s%s: %s", self._examples[note], f" and {count - 1:,} more" if count > 1 else "", note)
        if (more := len(self._notes) - _NOTES_SHOWN) > 0:
            _log.info("and %d other notes; `ccframe inspect FILE` shows a file's", more)


@dataclass
class Ingest:
    options: LoadOptions
    registry: Registry
    # By the files that have been read.
    stated_labels: dict[str, str] = field(default_factory=dict)
    stated_taxonomy: dict[int, tuple[int, str]] = field(default_factory=dict)

    def tables(
        self, parts: Iterable[Part], draft: Draft, threads: int | None, tell: Callable[[Report], None]
    ) -> Iterator[Table]:
        """The tables of PackedMaps, in order."""
        for table in draft.compute(partial(_load, self.options, self.registry), parts, threads):
            report = json.loads(Texts(table["report"])[0])
            self.stated_labels |= report.pop("labels")
            self.stated_taxonomy |= {taxon: (parent, name) for taxon, parent, name in report.pop("taxa")}
            tell(report)
            yield {name: table[name] for name in PackedMaps.COLUMNS}

    def parts(self, sources: Sources, include: str, cut_every: int = PART_SIZE) -> Iterator[Part]:
        """Each part after all that decides its result, so that a resumed build takes nothing stale."""
        letters = _stamp(Path(self.options.sequence)) if self.options.sequence else ()
        predictor = fingerprint(self.options, self.registry)
        readers = version("ccframe"), sorted(self.registry.loaders), self.options, letters, predictor
        items = _items(sources, include, Databases(self.registry, self.options))
        sizes = cycle([min(PART_SIZE, left) for left in range(cut_every, 0, -PART_SIZE)])
        while part := list(islice(items, next(sizes))):
            yield (readers, part, [_stamp(getattr(item, "content", None)) for item in part]), part


def _stamp(content: object) -> tuple[int, ...]:
    with suppress(OSError):
        if isinstance(content, Path):
            status = content.stat()
            return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return ()


def _items(sources: Sources, include: str, databases: Databases) -> Iterator[InputFile | Map]:
    """Paths are listed together, so that files of one name get distinct ids."""
    given = [sources] if isinstance(sources, str | os.PathLike | Map) else sources
    for are_maps, group in groupby(given, lambda item: isinstance(item, Map)):
        items: Iterable[Any] = group
        yield from items if are_maps else _files(list(map(Path, items)), include, databases)


def _files(paths: list[Path], include: str, databases: Databases) -> Iterator[InputFile]:
    """One bad file is skipped. A mistyped path or a cut archive would lose many, and stops the build."""
    for path in paths:
        # Said now, and not after an hour's work on the others.
        if not (path.exists() or databases.named(path)):
            raise InputError(f"{path}: No such file or directory")
    for file in iter_sources(paths, include, maps_first=True, databases=databases):
        if file.is_whole_source and isinstance(file.content, InputError):
            raise file.content
        yield file


def _taxa(protein: Map) -> list[tuple[int, int, str]]:
    """Those of its lineage, each with its parent and its name. The root is its own parent."""
    if not (protein.taxid and protein.lineage):
        return []
    lineage = (protein.taxid, protein.taxname), *protein.lineage
    parents = (taxon for taxon, _ in (*protein.lineage, lineage[-1]))
    return [(taxon, parent, name) for (taxon, name), parent in zip(lineage, parents, strict=True)]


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
        "taxa": sorted({row for protein in maps for row in _taxa(protein)}),
        "notes": [(protein.id, note) for protein in maps for note in protein.notes],
    }
    return {**PackedMaps.of(maps).table, "report": Texts.of([json.dumps(report)]).pieces}
