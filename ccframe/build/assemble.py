"""Writes libraries: build, add, subset and prepare. Each leaves the old file intact until it is done."""

from __future__ import annotations

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from ccframe.build.atomic import replacing
from ccframe.build.derive import Progress, derive
from ccframe.build.labels import Paths, read_labels, scheme_of
from ccframe.build.spool import concatenate_on_disk
from ccframe.build.workers import map_chunks
from ccframe.model import Classification, InputError, Map, MapSet, OptionError, Representation
from ccframe.plugin import LoadOptions, Registry, Settings, default_registry
from ccframe.store.library import MAP_ARRAYS, Library, write_derived, write_library

PathLike = str | os.PathLike[str]
Sources = PathLike | Map | Iterable[PathLike | Map]
Labels = Paths | Mapping[str, str] | Classification

_log = logging.getLogger("ccframe")


def _warn(error: InputError) -> None:
    _log.warning("skipped %s", error)


def build_library(
    sources: Sources,
    out: PathLike,
    labels: Labels | None = None,
    *,
    scheme: str | None = None,
    overwrite: bool = False,
    load_options: LoadOptions | None = None,
    on_error: Callable[[InputError], None] = _warn,
    threads: int | None = None,
    progress: Progress | None = None,
    registry: Registry | None = None,
) -> Library:
    """Build a library from files, folders, archives or Maps.

    `labels` is one or more tables, or a dictionary by id. `on_error` gets each file that cannot be read,
    and may raise to stop the build.
    """
    job = _Job(registry or default_registry(), threads, progress)
    with replacing(Path(out), overwrite=overwrite) as draft:
        table = _classification(labels, scheme)
        loaded = _Loaded()
        maps = _join(loaded.read(sources, load_options, on_error, job), draft.parent)
        job.write(draft, maps, loaded.classify(maps.ids, table, Classification(), labels is not None))
    return Library(out)


def add_to_library(
    library: PathLike | Library,
    sources: Sources = (),
    labels: Labels | None = None,
    *,
    scheme: str | None = None,
    load_options: LoadOptions | None = None,
    on_error: Callable[[InputError], None] = _warn,
    threads: int | None = None,
    progress: Progress | None = None,
    registry: Registry | None = None,
) -> Library:
    """Add templates, labels or names to a library. The arguments are those of `build_library`."""
    job, path = _Job(registry or default_registry(), threads, progress), _path_of(library)
    if not sources and labels is None:
        raise OptionError("nothing to add: give sources, labels or both")
    with replacing(path, overwrite=True) as draft:
        old = Library(path)
        old_scheme = old.classification.scheme
        if scheme and old_scheme not in ("plain", scheme):
            raise OptionError(f"{path} holds {old_scheme} labels, which do not go with {scheme} ones")
        table = _classification(labels, scheme if old_scheme == "plain" else old_scheme)
        loaded = _Loaded()
        new = loaded.read(sources, load_options, on_error, job) if sources else ()
        maps = _join(chain([old.maps], new), draft.parent)
        job.write(draft, maps, loaded.classify(maps.ids, table, old.classification, labels is not None))
    return _opened_after(old, path)


def subset_library(
    library: PathLike | Library,
    out: PathLike,
    *,
    ids: Iterable[str] | None = None,
    labels: Iterable[str] | None = None,
    exclude_ids: Iterable[str] = (),
    exclude_labels: Iterable[str] = (),
    min_length: int | None = None,
    max_length: int | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    registry: Registry | None = None,
) -> Library:
    """A new library of the templates that meet every condition. The label a.1 covers a.1.1.2, not a.10."""
    job = _Job(registry or default_registry(), threads, progress)
    with replacing(Path(out), overwrite=overwrite) as draft:
        whole = Library(_path_of(library))
        kept = {
            index
            for index, length in enumerate(whole.maps.lengths.tolist())
            if (min_length is None or length >= min_length) and (max_length is None or length <= max_length)
        }
        by_id = {id: [index] for index, id in enumerate(whole.ids)}
        by_label = _by_label(whole)
        if ids is not None:
            kept &= _selected(ids, by_id, "id")
        if labels is not None:
            kept &= _selected(labels, by_label, "label")
        kept -= _selected(exclude_ids, by_id, "id") | _selected(exclude_labels, by_label, "label")
        if not kept:
            raise InputError(f"no template of {whole.path} meets these conditions")
        parts = map_chunks(lambda chunk: MapSet.of(whole.maps[index] for index in chunk), sorted(kept), 1)
        job.write(draft, _join(parts, draft.parent), whole.classification)
    return Library(out)


def prepare_library(
    library: PathLike | Library,
    *,
    aligner: str = Settings.aligner,
    representation: str | None = None,
    options: Mapping[str, object] | None = None,
    prune: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    registry: Registry | None = None,
) -> Library:
    """Store what searches with these settings would compute at every start. `prune` drops all else."""
    path, chosen = _path_of(library), (registry or default_registry()).aligners.choose(aligner)
    if representation is not None:
        representation = Representation.of("coordinates", representation).value
    with replacing(path, overwrite=True) as draft:
        old = Library(path)
        fresh = derive(old, chosen, representation, options, threads=threads, progress=progress)
        write_library(draft, old.maps, old.classification)
        for group in sorted(fresh.keys() | (() if prune else old.derived_sizes.keys())):
            write_derived(draft, group, fresh.get(group) or old.derived(group) or {})
    return Library(path)


@dataclass(frozen=True)
class _Job:
    registry: Registry
    threads: int | None
    progress: Progress | None

    def write(self, draft: Path, maps: MapSet, classification: Classification) -> None:
        write_library(draft, maps, classification)
        aligner = self.registry.aligners.get(Settings.aligner)
        if aligner is None:
            return
        derived = derive(Library(draft), aligner, threads=self.threads, progress=self.progress)
        for group, arrays in derived.items():
            write_derived(draft, group, arrays)


@dataclass
class _Loaded:
    """What the files said besides their maps."""

    labels: dict[str, str] = field(default_factory=dict)
    notes: Counter[str] = field(default_factory=Counter)

    def read(
        self,
        sources: Sources,
        options: LoadOptions | None,
        on_error: Callable[[InputError], None],
        job: _Job,
    ) -> Iterator[MapSet]:
        task = partial(_load, options or LoadOptions(), job.registry)
        done = read = 0
        for count, maps, said, errors in map_chunks(task, _files_and_maps(sources), job.threads):
            self.labels |= said.labels
            self.notes += said.notes
            for error in errors:
                on_error(error)
            done, read = done + count, read + count - len(errors)
            if job.progress:
                job.progress(done, None)
            yield maps
        if not read:
            raise InputError("no template could be read")
        if read < done:
            _log.warning("%d of %d files could not be read", done - read, done)
        for note, count in self.notes.most_common(5):
            _log.info("%d of the templates: %s", count, note)

    def classify(
        self, ids: list[str], table: Classification, old: Classification, given: bool
    ) -> Classification:
        scheme = old.scheme if table.scheme == "plain" else table.scheme
        labels = {**old.labels, **{id: table.labels[id] for id in ids if id in table.labels}}
        if scheme == "scope" or not labels:
            labels = self.labels | labels
        if scheme == "plain":
            scheme = scheme_of(labels.values())
        if (given or labels) and (missing := [id for id in ids if id not in labels]):
            _log.warning("%d of %d templates have no label, such as %s", len(missing), len(ids), missing[0])
        return Classification(scheme, labels, {**old.names, **table.names})


def _files_and_maps(sources: Sources) -> Iterator[Any]:
    items = [sources] if isinstance(sources, str | os.PathLike | Map) else sources
    for are_maps, run in groupby(items, lambda item: isinstance(item, Map)):
        if are_maps:
            yield from run
        else:
            from ccframe.inputs import iter_sources

            yield from iter_sources(run)


def _load(
    options: LoadOptions, registry: Registry, items: list[Any]
) -> tuple[int, MapSet, _Loaded, list[InputError]]:
    maps: list[Map] = []
    errors = []
    for item in items:
        try:
            if isinstance(item, Map):
                maps.append(item)
            else:
                from ccframe.inputs import load_source

                maps += load_source(item, options, registry, quiet=True)
        except InputError as error:
            errors.append(error)
    labels = {protein.id: protein.label for protein in maps if protein.label}
    notes = Counter(note for protein in maps for note in protein.notes)
    return len(items), MapSet.of(maps), _Loaded(labels, notes), errors


def _join(parts: Iterable[MapSet], folder: Path) -> MapSet:
    sources: dict[str, str] = {}

    def arrays_of(part: MapSet) -> dict[str, Any]:
        for id, source in zip(part.ids, part.sources, strict=True):
            if id in sources:
                first, second = (name or "a Map" for name in (sources[id], source))
                raise InputError(f"the id {id} is used twice: by {first} and by {second}")
            sources[id] = source
        return {name: getattr(part, name) for name in MAP_ARRAYS}

    arrays = concatenate_on_disk(map(arrays_of, parts), folder)
    return MapSet(ids=list(sources), sources=list(sources.values()), **arrays)


def _classification(labels: Labels | None, scheme: str | None) -> Classification:
    if isinstance(labels, Classification):
        return labels
    if isinstance(labels, Mapping):
        return replace(read_labels((), scheme) if scheme else Classification(), labels=labels)
    return read_labels(labels or (), scheme) if labels or scheme else Classification()


def _path_of(library: PathLike | Library) -> Path:
    return library.path if isinstance(library, Library) else Path(library)


def _opened_after(old: Library, path: Path) -> Library:
    library = Library(path)
    if dropped := old.derived_sizes.keys() - library.derived_sizes.keys():
        plugins = ", ".join(sorted({group.split("/")[0] for group in dropped}))
        _log.warning("data prepared for other settings (%s) were dropped; see `library prepare`", plugins)
    return library


def _by_label(library: Library) -> dict[str, list[int]]:
    """The templates under each label, and under its leading fields."""
    members: dict[str, list[int]] = {}
    for id, label in library.classification.labels.items():
        levels = label.split(".")
        for depth in range(1, len(levels) + 1):
            members.setdefault(".".join(levels[:depth]), []).append(library.index(id))
    return members


def _selected(wanted: Iterable[str], members: Mapping[str, list[int]], noun: str) -> set[int]:
    keys = {wanted} if isinstance(wanted, str) else set(wanted)
    if unknown := sorted(keys - members.keys()):
        _log.warning("%d of the %ss match no template, such as %s", len(unknown), noun, unknown[0])
    return {index for key in keys for index in members.get(key, ())}
