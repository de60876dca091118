"""Writes libraries: build, add, subset and prepare. Each leaves the old file intact until it is done."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from ccframe.build.atomic import replacing
from ccframe.build.derive import derive
from ccframe.build.ingest import OnError, Sources, ingest, warn_skipped
from ccframe.build.labels import checked_scheme, read_labels, scheme_of
from ccframe.build.spool import concatenate_on_disk
from ccframe.build.workers import Progress, map_chunks
from ccframe.inputs.files import PathLike
from ccframe.model import Classification, InputError, MapSet, OptionError, Representation
from ccframe.plugin import LoadOptions, Registry, Settings, default_registry
from ccframe.store.library import MAP_ARRAYS, Library, write_library

Labels = PathLike | Iterable[PathLike] | Mapping[str, str] | Classification

_log = logging.getLogger("ccframe")


def build_library(
    sources: Sources,
    out: PathLike,
    labels: Labels | None = None,
    *,
    scheme: str | None = None,
    overwrite: bool = False,
    include: str = "*",
    load_options: LoadOptions | None = None,
    on_error: OnError = warn_skipped,
    threads: int | None = None,
    progress: Progress | None = None,
    registry: Registry | None = None,
) -> Library:
    """Build a library from files, folders, archives or Maps.

    `labels` is one or more tables, or a dictionary by id. `include` is a pattern for the names of the files
    to read. `on_error` gets the error of each file that cannot be read, and may raise it to stop the build.
    """
    registry = registry or default_registry()
    with replacing(Path(out), overwrite=overwrite) as draft:
        table = _table(labels, scheme)
        stated: dict[str, str] = {}
        maps = _join(
            ingest(sources, include, stated, load_options, registry, on_error, threads, progress), draft
        )
        _write(draft, maps, _classify(maps.ids, table, stated, Classification()), registry, threads, progress)
    return Library(out)


def add_to_library(
    library: PathLike | Library,
    sources: Sources = (),
    labels: Labels | None = None,
    *,
    scheme: str | None = None,
    include: str = "*",
    load_options: LoadOptions | None = None,
    on_error: OnError = warn_skipped,
    threads: int | None = None,
    progress: Progress | None = None,
    registry: Registry | None = None,
) -> Library:
    """Add templates, labels or names to a library. The arguments are those of `build_library`."""
    path, registry = _path_of(library), registry or default_registry()
    if sources == () and labels is None:
        raise OptionError("nothing to add: give sources, labels or both")
    with replacing(path, overwrite=True) as draft:
        old, table = Library(path), _table(labels, scheme)
        held = old.classification.scheme
        # A plain table's numbers may well be CATH's or ECOD's, but SCOPe's labels would have been recognised.
        fitting = {held} if held == "scope" and table.labels else {held, "plain"}
        if old.classification.labels and held != "plain" and table.scheme not in fitting:
            raise InputError(f"{path} holds {held} labels, which do not go with {table.scheme} ones")
        stated: dict[str, str] = {}
        new = ingest(sources, include, stated, load_options, registry, on_error, threads, progress)
        maps = _join(chain([old.maps], () if sources == () else new), draft)
        _write(
            draft, maps, _classify(maps.ids, table, stated, old.classification), registry, threads, progress
        )
    added = Library(path)
    if old.derived_sizes.keys() - added.derived_sizes.keys():
        _log.warning("what was prepared for other settings is dropped; `ccframe library prepare` stores it")
    return added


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
    with replacing(Path(out), overwrite=overwrite) as draft:
        whole = Library(_path_of(library))
        kept = {
            index
            for index, length in enumerate(whole.maps.lengths.tolist())
            if (min_length is None or length >= min_length) and (max_length is None or length <= max_length)
        }
        by_id, by_label = {id: [index] for index, id in enumerate(whole.ids)}, _by_label(whole)
        if ids is not None:
            kept &= _selected(ids, by_id, "id")
        if labels is not None:
            kept &= _selected(labels, by_label, "label")
        kept -= _selected(exclude_ids, by_id, "id") | _selected(exclude_labels, by_label, "label")
        if not kept:
            raise InputError(f"no template of {whole.path} meets these conditions")
        parts = map_chunks(lambda chunk: MapSet.of(whole.maps[index] for index in chunk), sorted(kept), 1)
        maps = _join(parts, draft)
        _write(draft, maps, whole.classification, registry or default_registry(), threads, progress)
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
        fresh = derive(old.maps, draft.parent, chosen, representation, options, threads, progress)
        kept = () if prune else sorted(old.derived_sizes.keys() - fresh.keys())
        derived = {group: old.derived(group) or {} for group in kept} | fresh
        write_library(draft, old.maps, old.classification, derived)
    return Library(path)


def _write(
    draft: Path,
    maps: MapSet,
    classification: Classification,
    registry: Registry,
    threads: int | None,
    progress: Progress | None,
) -> None:
    aligner = registry.aligners.choose(Settings.aligner)
    write_library(
        draft, maps, classification, derive(maps, draft.parent, aligner, None, None, threads, progress)
    )


def _join(parts: Iterable[MapSet], draft: Path) -> MapSet:
    sources: dict[str, str] = {}

    def arrays_of(part: MapSet) -> dict[str, Any]:
        for id, source in zip(part.ids, part.sources, strict=True):
            if source and sources.get(id) == source:
                raise InputError(f"{source} is in the library already, or is given twice")
            if id in sources:
                first, second = (name or "a Map" for name in (sources[id], source))
                raise InputError(
                    f"the id {id} is used twice: by {first} and by {second}; "
                    "rename one, or leave it out with --include"
                )
            sources[id] = source
        return {name: getattr(part, name) for name in MAP_ARRAYS}

    arrays = concatenate_on_disk(map(arrays_of, parts), draft.parent)
    return MapSet(ids=list(sources), sources=list(sources.values()), **arrays)


def _table(labels: Labels | None, scheme: str | None) -> Classification:
    if isinstance(labels, Classification):
        return labels
    if isinstance(labels, Mapping):
        return Classification(checked_scheme(scheme) or scheme_of(labels.values()), labels)
    return read_labels(labels or (), scheme)


def _classify(
    ids: list[str], table: Classification, stated: dict[str, str], old: Classification
) -> Classification:
    """A table's label goes before the library's old one, and that before what a file states."""
    scheme = old.scheme if table.scheme == "plain" else table.scheme
    labels = {**old.labels, **{id: table.labels[id] for id in ids if id in table.labels}}
    if scheme == "plain":
        scheme = scheme_of((labels or stated).values())
    if scheme == scheme_of(stated.values()):
        labels = stated | labels
    if (table.labels or labels) and (missing := [id for id in ids if id not in labels]):
        _log.warning("%d of %d templates have no label, such as %s", len(missing), len(ids), missing[0])
    return Classification(scheme, labels, {**old.names, **table.names})


def _path_of(library: PathLike | Library) -> Path:
    return library.path if isinstance(library, Library) else Path(library)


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
