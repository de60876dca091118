"""Fetches a public database and builds its library."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ccframe.build.assemble import build_library
from ccframe.build.fetch import fetch
from ccframe.build.ingest import OnError
from ccframe.build.labels import read_labels
from ccframe.inputs.files import PathLike
from ccframe.inputs.queries import warn_skipped
from ccframe.model import InputError, OptionError, StoreError
from ccframe.processes import Progress
from ccframe.store.library import Library
from ccframe.store.library_draft import check_target

_log = logging.getLogger("ccframe")


class Database(NamedTuple):
    scheme: str
    base_url: str
    structures: str
    labels: str
    names: str | None = None  # a library is still useful without them


DATABASES = {
    "scope40": Database(
        "scope",
        "https://scop.berkeley.edu/downloads",
        "pdbstyle/pdbstyle-sel-gs-bib-40-2.08.tgz",
        "parse/dir.cla.scope.2.08-stable.txt",
        "parse/dir.des.scope.2.08-stable.txt",
    ),
    "cath-s40": Database(
        "cath",
        "http://download.cathdb.info/cath/releases",
        "all-releases/v4_3_0/non-redundant-data-sets/cath-dataset-nonredundant-S40-v4_3_0.pdb.tgz",
        "all-releases/v4_3_0/cath-classification-data/cath-domain-list-v4_3_0.txt",
        "all-releases/v4_3_0/cath-classification-data/cath-names-v4_3_0.txt",
    ),
    "ecod-f40": Database(
        "ecod",
        "http://prodata.swmed.edu/ecod/distributions",
        "ecod.develop292.F40.pdb.tar.gz",  # unconfirmed: inferred from the names of F70 and of the table
        "ecod.develop292.F40.domains.txt",
    ),
}


def download_library(
    name: str,
    out: PathLike | None = None,
    *,
    base_url: str | None = None,
    structures_url: str | None = None,
    labels_urls: Sequence[str] = (),
    cache: PathLike | None = None,
    overwrite: bool = False,
    on_error: OnError = warn_skipped,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Library:
    """Build scope40, cath-s40 or ecod-f40, by default as NAME.h5. The downloads stay in `cache`.

    `base_url` names a mirror. `structures_url` and `labels_urls` name single files, of another release, say.
    """
    import platformdirs

    if name not in DATABASES:
        raise OptionError(f"unknown database {name!r}; choose from {', '.join(DATABASES)}")
    database, out = DATABASES[name], Path(out or f"{name}.h5")
    check_target(out, overwrite=overwrite)
    base = (base_url or database.base_url).rstrip("/")
    folder = Path(cache or platformdirs.user_cache_path("ccframe"))

    def table(url: str) -> Path:
        path = fetch(url, folder, progress)
        try:
            read_labels(path, database.scheme)
        except InputError as error:
            path.unlink()  # or it would be served from the cache for ever
            raise InputError(f"{url} is not a table of {database.scheme} labels ({error})") from error
        return path

    tables = [table(url) for url in labels_urls or [f"{base}/{database.labels}"]]
    if database.names and not labels_urls:
        try:
            tables.append(table(f"{base}/{database.names}"))
        except InputError as error:
            _log.warning("the folds will have no names: %s", error)
    archive = fetch(structures_url or f"{base}/{database.structures}", folder, progress)
    try:
        return build_library(
            archive,
            out,
            tables,
            scheme=database.scheme,
            overwrite=overwrite,
            on_error=on_error,
            threads=threads,
            progress=progress,
        )
    except (InputError, StoreError) as error:
        raise type(error)(
            f"{error}. The download is kept as {archive}; delete it to fetch it anew"
        ) from error
