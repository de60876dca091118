"""Writes libraries. Every function leaves the old file intact until it is done."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ccframe.build.derive import Deriving, Earlier, Preparation
from ccframe.build.describe import Labels, check_scheme, described, has_news, table_of
from ccframe.build.ingest import Ingest, OnError, Sources, Tally
from ccframe.build.recipe import Recipe, packed_parts
from ccframe.build.shards import write_shards
from ccframe.inputs.files import PathLike
from ccframe.inputs.queries import warn_skipped
from ccframe.model import Classification, InputError, OptionError, Representation
from ccframe.plugin import LoadOptions, Registry, Settings, default_registry
from ccframe.processes import Progress
from ccframe.store.library import Contents, Library
from ccframe.store.library_draft import Draft, drafting
from ccframe.store.library_file import FORMAT_VERSION
from ccframe.store.library_manifest import MANIFEST, Manifest
from ccframe.store.library_maps import PackedMaps

_log = logging.getLogger("ccframe")


def build_library(
    sources: Sources,
    out: PathLike,
    labels: Labels | None = None,
    *,
    scheme: str | None = None,
    holds_domains: bool | None = None,
    origin: str = "",
    shard_size: int | None = None,
    overwrite: bool = False,
    include: str = "*",
    load_options: LoadOptions | None = None,
    on_error: OnError = warn_skipped,
    threads: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    registry: Registry | None = None,
) -> Library:
    """Build a library from files, folders, archives, databases or Maps.

    `labels` is one or more tables, or a dictionary by id. `include` is a pattern for the names of the files
    to read. `on_error` gets the error of each file that cannot be read, and may raise it to stop the build.
    With `shard_size`, a Dask `scheduler` or an `out` that is a folder, it is a folder of shards.
    `origin` is a note that it keeps, such as the release of its source.
    """
    ingest, tally = (
        Ingest(load_options or LoadOptions(), registry or default_registry()),
        Tally(on_error, progress),
    )
    documents = {"holds_domains": holds_domains, "origin": origin}
    if shard_size is not None or scheduler is not None or is_folder(out):
        recipe = Recipe(ingest, table_of(labels, scheme), documents)
        old: Any = "replace" if overwrite else "refuse"
        write_shards(Path(out), old, recipe, sources, include, shard_size, tally, threads, scheduler)
    else:
        with drafting(Path(out), overwrite=overwrite) as draft:
            recipe = Recipe(ingest, table_of(labels, scheme), documents)
            recipe.write(draft, ingest.parts(sources, include), None, tally, threads, progress)
    return Library(out)


def is_folder(out: PathLike) -> bool:
    return os.fspath(out).endswith(("/", os.sep)) or Path(out).is_dir()


def add_to_library(
    library: PathLike | Library,
    sources: Sources = (),
    labels: Labels | None = None,
    *,
    scheme: str | None = None,
    shard_size: int | None = None,
    include: str = "*",
    load_options: LoadOptions | None = None,
    on_error: OnError = warn_skipped,
    threads: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    registry: Registry | None = None,
) -> Library:
    """Add templates, or what tables say, to a library. The arguments are those of `build_library`."""
    path = _path_of(library)
    if sources == () and labels is None:
        raise OptionError("nothing to add: give sources, labels or both")
    ingest, tally = (
        Ingest(load_options or LoadOptions(), registry or default_registry()),
        Tally(on_error, progress),
    )
    check_scheme(Library(path), table := table_of(labels, scheme))
    if not path.is_dir():
        if shard_size is not None or scheduler is not None:
            raise OptionError(f"{path} is one file, and shards can only be added to a folder of them")
        with drafting(path, overwrite=True) as draft:
            parts = None if sources == () else ingest.parts(sources, include)
            Recipe(ingest, table, {}).write(draft, parts, Library(path), tally, threads, progress)
        return Library(path)
    if sources != ():
        write_shards(
            path,
            "keep",
            _like(Library(path), ingest, table),
            sources,
            include,
            shard_size,
            tally,
            threads,
            scheduler,
        )
    for shard in [
        shard.path for shard in Library(path).shards if labels is not None and has_news(table, shard)
    ]:
        add_to_library(shard, labels=table, threads=threads, progress=progress, registry=registry)
    return Library(path)


def _like(library: Library, ingest: Ingest, table: Classification) -> Recipe:
    """For further shards of this library."""
    scheme = library.classification.scheme if table.scheme == "plain" else table.scheme
    documents = {"preparations": library.documents.get("preparations", [])}
    return Recipe(ingest, replace(table, scheme=scheme), documents)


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
        contents = described(PackedMaps(draft.join(packed_parts(earlier))), Classification(), None, whole)
        contents.documents |= {"is_shard": False, "holds_domains": whole.holds_domains}
        Deriving(contents, earlier, draft, threads, progress).prepare(registry or default_registry())
        contents.write(draft.file)
        del whole, earlier, contents  # `out` may be the library itself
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

    def prepare(contents: Contents, earlier: Earlier, draft: Draft) -> None:
        if prune:
            contents.documents.pop("preparations", None)
        deriving = Deriving(contents, None if prune else earlier, draft, threads, progress)
        deriving.prepare(registry or default_registry(), wanted)
        contents.write(draft.file)

    return _rewritten(library, prepare)


def upgrade_library(
    library: PathLike | Library,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    registry: Registry | None = None,
) -> Library:
    """Bring a library to the current format, and renew its outdated derived data if it has any."""

    def upgrade(contents: Contents, earlier: Earlier, draft: Draft) -> None:
        Deriving(contents, earlier, draft, threads, progress).prepare(registry or default_registry())
        old, paths = earlier.library, {*contents.derived, *contents.derived_by_map}
        if old.format_version < FORMAT_VERSION or paths != old.derived_sizes.keys():
            contents.write(draft.file)

    return _rewritten(library, upgrade)


def store_calibration(library: PathLike | Library, name: str, calibration: Any) -> Library:
    """Keep a JSON value among the library's calibrations, in place of any of that name. None removes it."""

    def with_it(held: Mapping[str, Any]) -> dict[str, Any]:
        return {key: each for key, each in {**held, name: calibration}.items() if each is not None}

    def store(contents: Contents, earlier: Earlier, draft: Draft) -> None:
        contents.documents["calibrations"] = with_it(earlier.library.calibrations)
        Deriving(contents, earlier, draft, None, None).keep_others()
        contents.write(draft.file)

    if not (path := _path_of(library)).is_dir():
        return _rewritten(path, store)
    Manifest.read(path)  # or any folder would get a draft
    with drafting(path / MANIFEST, overwrite=True) as draft:
        shards, held = Manifest.read(path)
        Manifest(shards, with_it(held)).write(draft.file)
    return Library(path)


def _rewritten(library: PathLike | Library, write: Callable[[Contents, Earlier, Draft], None]) -> Library:
    """Each file with the same templates and labels, and the same hash, so that stored results stay valid."""
    path = _path_of(library)
    for file in [path / name for name in Manifest.read(path).shards] if path.is_dir() else [path]:
        with drafting(file, overwrite=True) as draft:
            write(*_reopened(Library(file), draft), draft)
    return Library(path)


def _reopened(old: Library, draft: Draft) -> tuple[Contents, Earlier]:
    earlier = Earlier(old, np.arange(len(old)))
    maps = old.maps if isinstance(old.maps, PackedMaps) else PackedMaps(draft.join(packed_parts(earlier)))
    classification = replace(old.classification, taxonomy=old.taxonomy)
    return Contents(maps, classification, dict(old.documents), old.content_hash, copies=old.copies), earlier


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
