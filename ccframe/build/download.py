"""Fetches a public database and builds its library."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import urlsplit

from ccframe.build.assemble import build_library
from ccframe.build.ingest import OnError, warn_skipped
from ccframe.build.labels import read_labels
from ccframe.inputs.files import PathLike
from ccframe.model import InputError, OptionError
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
        "ecod.latest.F40.pdb.tar.gz",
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
    import pooch

    if name not in DATABASES:
        raise OptionError(f"unknown database {name!r}; choose from {', '.join(DATABASES)}")
    database, out = DATABASES[name], Path(out or f"{name}.h5")
    check_target(out, overwrite=overwrite)
    base = (base_url or database.base_url).rstrip("/")
    folder = Path(cache or pooch.os_cache("ccframe"))

    def table(url: str) -> Path:
        path = _fetch(url, folder, progress)
        try:
            read_labels(path, database.scheme)
        except InputError as error:
            path.unlink()  # or an error page would be served from the cache for ever
            raise InputError(f"{url} is not a table of {database.scheme} labels ({error})") from error
        return path

    tables = [table(url) for url in labels_urls or [f"{base}/{database.labels}"]]
    if database.names and not labels_urls:
        try:
            tables.append(table(f"{base}/{database.names}"))
        except InputError as error:
            _log.warning("the folds will have no names: %s", error)
    archive = _fetch(structures_url or f"{base}/{database.structures}", folder, progress)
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
    except InputError:
        archive.unlink()
        raise


def _fetch(url: str, folder: Path, progress: Progress | None) -> Path:
    import pooch

    # Releases and mirrors use the same file names.
    folder /= hashlib.sha256(url.encode()).hexdigest()[:12]
    name = PurePosixPath(urlsplit(url).path).name or "download"
    downloader = pooch.HTTPDownloader(progressbar=progress and _Bar(progress), chunk_size=1 << 20, timeout=60)
    try:
        return Path(
            pooch.create(folder, "", registry={name: None}, urls={name: url}).fetch(name, None, downloader)
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot download {url}: {error}; give another address, "
            "or fetch the files yourself and run `ccframe library build`"
        ) from error


@dataclass
class _Bar:
    """A progress callback, in the shape that pooch expects."""

    progress: Progress
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        self.progress(self.done, self.total or None)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass
