"""Writes libraries. Every function leaves the old file intact until it is done."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ccframe.build.derive import Deriving, Earlier, Preparation
from ccframe.build.ingest import Ingest, OnError, Sources
from ccframe.build.labels import checked_scheme, read_labels, scheme_of
from ccframe.inputs.files import PathLike
from ccframe.inputs.queries import warn_skipped
from ccframe.model import Classification, InputError, OptionError, Representation
from ccframe.model.ragged import Table, Texts
from ccframe.plugin import LoadOptions, Registry, Settings, default_registry
from ccframe.processes import Progress
from ccframe.store.library import Contents, Library
from ccframe.store.library_draft import PART_SIZE, Draft, drafting
from ccframe.store.library_file import FORMAT_VERSION
from ccframe.store.library_maps import PackedMaps

Labels = PathLike | Iterable[PathLike] | Mapping[str, str] | Classification

_log = logging.getLogger("ccframe")


def build_library(
    sources: Sources,
    out: PathLike,
    labels: Labels | None = None,
    *,
    scheme: str | None = None,
    holds_domains: bool | None = None,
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
    ingest = Ingest(sources, include, load_options or LoadOptions(), registry, on_error)
    with drafting(Path(out), overwrite=overwrite) as draft:
        table = _table(labels, scheme)
        maps = _join(_renamed(ingest.parts(draft, threads, progress), table.aliases), draft)
        contents = Contents(maps, _classify(list(maps.ids), table, ingest.stated_labels, Classification()))
        contents.documents["holds_domains"] = holds_domains
        Deriving(contents, None, draft, threads, progress).prepare(registry)
        contents.write(draft.file)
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
    ingest = Ingest(sources, include, load_options or LoadOptions(), registry, on_error)
    with drafting(path, overwrite=True) as draft:
        old, table = Library(path), _table(labels, scheme)
        held = old.classification.scheme
        # A plain table's numbers may well be CATH's or ECOD's, but SCOPe's labels would have been recognised.
        fitting = {held} if held == "scope" and table.labels else {held, "plain"}
        if old.classification.labels and held != "plain" and table.scheme not in fitting:
            raise InputError(f"{path} holds {held} labels, which do not go with {table.scheme} ones")
        earlier = Earlier(old, np.arange(len(old)))
        new = () if sources == () else _renamed(ingest.parts(draft, threads, progress), table.aliases)
        maps = _join(chain(_packed_parts(earlier), new), draft)
        classification = _classify(list(maps.ids), table, ingest.stated_labels, old.classification)
        contents = Contents(maps, classification, dict(old.documents))
        Deriving(contents, earlier, draft, threads, progress).prepare(registry)
        contents.write(draft.file)
    return Library(path)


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
    with drafting(Path(out), overwrite=overwrite) as draft:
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
        earlier = Earlier(whole, np.array(sorted(kept)))
        contents = Contents(_join(_packed_parts(earlier), draft), whole.classification, dict(whole.documents))
        Deriving(contents, earlier, draft, threads, progress).prepare(registry or default_registry())
        contents.write(draft.file)
    return Library(out)


def prepare_library(
    library: PathLike | Library,
    *,
    aligner: str = Settings.aligner,
    scorer: str | None = None,
    prefilter: str | None = None,
    representation: str | None = None,
    options: Mapping[str, object] | None = None,
    prune: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    registry: Registry | None = None,
) -> Library:
    """Store what searches with these settings would compute at every start. `prune` drops all else."""
    if representation is not None:
        representation = Representation.of("coordinates", representation).value
    values = {name: str(value) for name, value in (options or {}).items()}
    wanted = Preparation(aligner, scorer, prefilter, representation, values)
    with drafting(path := _path_of(library), overwrite=True) as draft:
        contents, earlier = _reopened(path, draft)
        if prune:
            contents.documents.pop("preparations", None)
        deriving = Deriving(contents, None if prune else earlier, draft, threads, progress)
        deriving.prepare(registry or default_registry(), wanted)
        contents.write(draft.file)
    return Library(path)


def upgrade_library(
    library: PathLike | Library,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    registry: Registry | None = None,
) -> Library:
    """Bring a library to the current format, and renew its outdated derived data if it has any."""
    with drafting(path := _path_of(library), overwrite=True) as draft:
        contents, earlier = _reopened(path, draft)
        Deriving(contents, earlier, draft, threads, progress).prepare(registry or default_registry())
        old, paths = earlier.library, {*contents.derived, *contents.derived_by_map}
        if old.format_version < FORMAT_VERSION or paths != old.derived_sizes.keys():
            contents.write(draft.file)
    return Library(path)


def store_calibration(library: PathLike | Library, name: str, calibration: Any) -> Library:
    """Keep a JSON value among the library's calibrations, in place of any of that name. None removes it."""
    with drafting(path := _path_of(library), overwrite=True) as draft:
        contents, earlier = _reopened(path, draft)
        held = {**earlier.library.calibrations, name: calibration}
        contents.documents["calibrations"] = {key: each for key, each in held.items() if each is not None}
        Deriving(contents, earlier, draft, None, None).keep_others()
        contents.write(draft.file)
    return Library(path)


def _reopened(path: Path, draft: Draft) -> tuple[Contents, Earlier]:
    """The same templates and labels, under the same hash, so that stored results stay valid."""
    old = Library(path)
    earlier = Earlier(old, np.arange(len(old)))
    maps = old.maps if isinstance(old.maps, PackedMaps) else PackedMaps(draft.join(_packed_parts(earlier)))
    return Contents(maps, old.classification, dict(old.documents), old.content_hash), earlier


def _packed_parts(earlier: Earlier) -> Iterator[Table]:
    maps, indices = earlier.library.maps, earlier.indices
    if isinstance(maps, PackedMaps):
        return earlier.parts(maps.table)
    parts = np.array_split(indices, len(indices) // PART_SIZE + 1)
    return (PackedMaps.of(map(maps.__getitem__, part)).table for part in parts)


def _renamed(parts: Iterable[Table], aliases: Mapping[str, str]) -> Iterator[Table]:
    for part in parts:
        yield {**part, "ids": Texts.of(aliases.get(id, id) for id in Texts(part["ids"])).pieces}


def _join(parts: Iterable[Table], draft: Draft) -> PackedMaps:
    sources: dict[str, str] = {}

    def checked(part: Table) -> Table:
        for id, source in zip(Texts(part["ids"]), Texts(part["sources"]), strict=True):
            if source and sources.get(id) == source:
                raise InputError(f"{source} is in the library already, or is given twice")
            if id in sources:
                first, second = (name or "a Map" for name in (sources[id], source))
                raise InputError(
                    f"the id {id} is used twice: by {first} and by {second}; "
                    "rename one, or leave it out with --include"
                )
            sources[id] = source
        return part

    return PackedMaps(draft.join(map(checked, parts)))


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
    for index, label in enumerate(library.labels_at(np.arange(len(library)))):
        levels = label.split(".") if label else []
        for depth in range(1, len(levels) + 1):
            members.setdefault(".".join(levels[:depth]), []).append(index)
    return members


def _selected(wanted: Iterable[str], members: Mapping[str, list[int]], noun: str) -> set[int]:
    keys = {wanted} if isinstance(wanted, str) else set(wanted)
    if unknown := sorted(keys - members.keys()):
        _log.warning("%d of the %ss match no template, such as %s", len(unknown), noun, unknown[0])
    return {index for key in keys for index in members.get(key, ())}
