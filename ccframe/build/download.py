"""Fetches a public database and builds its library."""

from __future__ import annotations

import hashlib
import logging
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from ccframe.build.assemble import build_library, is_folder
from ccframe.build.fetch import fetch
from ccframe.build.ingest import OnError
from ccframe.build.labels import read_labels
from ccframe.build.shards import check_folder
from ccframe.inputs.files import PathLike
from ccframe.inputs.queries import warn_skipped
from ccframe.model import InputError, OptionError, StoreError
from ccframe.plugin import LoadOptions
from ccframe.processes import Progress
from ccframe.store.library import Library
from ccframe.store.library_draft import check_target

_log = logging.getLogger("ccframe")


class Database(NamedTuple):
    title: str
    download_gb: float  # roughly
    library_gb: float  # estimated from that
    base_url: str
    structures: str
    scheme: str | None = None
    labels: str | None = None
    names: str | None = None  # a library is still useful without them
    tables_url: str | None = None  # where those two are, if not at `base_url`
    version: str | None = None  # a file that names the release; only Foldseek's databases have one


_FOLDSEEK, _CATH = "https://foldseek.steineggerlab.workers.dev", "http://download.cathdb.info/cath/releases"
_CATH_TABLES = (
    "all-releases/v4_3_0/cath-classification-data/cath-domain-list-v4_3_0.txt",
    "all-releases/v4_3_0/cath-classification-data/cath-names-v4_3_0.txt",
)
_UNPACKED = 2  # a Foldseek database's size, by its archive's
_WHILE_WRITTEN = 3  # one file's, by its final size


def _foldseek(name: str, title: str, download_gb: float, library_gb: float) -> Database:
    sizes = download_gb, library_gb
    return Database(title, *sizes, _FOLDSEEK, f"{name}.tar.gz", version=f"{name}.version")


DATABASES = {
    "pdb": _foldseek("pdb100", "The PDB's 324,000 distinct chains", 2.3, 2.6),
    "swissprot": _foldseek("afdb_swissprot", "AlphaFold DB's 550,000 models of Swiss-Prot", 1.6, 6.5),
    "proteomes": _foldseek("afdb_proteome", "AlphaFold DB's model organisms", 1.7, 7.5),
    "cath50": _foldseek("cath50", "CATH's domains of the PDB and of models", 1.0, 4.5)._replace(
        scheme="cath", labels=_CATH_TABLES[0], names=_CATH_TABLES[1], tables_url=_CATH
    ),
    "bfvd": _foldseek("bfvd", "BFVD's models of viral proteins", 0.5, 2.3)._replace(
        base_url="https://bfvd.steineggerlab.workers.dev", structures="bfvd_foldseekdb.tar.gz"
    ),
    "scope40": Database(
        *("SCOPe 2.08's domains at 40% identity", 1.0, 0.1),
        "https://scop.berkeley.edu/downloads",
        "pdbstyle/pdbstyle-sel-gs-bib-40-2.08.tgz",
        "scope",
        "parse/dir.cla.scope.2.08-stable.txt",
        "parse/dir.des.scope.2.08-stable.txt",
    ),
    "cath-s40": Database(
        *("CATH 4.3's domains at 40% identity", 1.0, 0.2),
        _CATH,
        "all-releases/v4_3_0/non-redundant-data-sets/cath-dataset-nonredundant-S40-v4_3_0.pdb.tgz",
        "cath",
        *_CATH_TABLES,
    ),
    "ecod-f40": Database(
        *("ECOD's domains at 40% identity", 2.0, 0.4),
        "http://prodata.swmed.edu/ecod/distributions",
        "ecod.develop292.F40.pdb.tar.gz",  # unconfirmed: inferred from the names of F70 and of the table
        "ecod",
        "ecod.develop292.F40.domains.txt",
    ),
}


def default_output(name: str) -> str:
    """Foldseek's databases are large, and shards bound the memory of their builds."""
    return f"{name}.lib/" if DATABASES[name].version else f"{name}.h5"


def download_library(
    name: str,
    out: PathLike | None = None,
    *,
    base_url: str | None = None,
    structures_url: str | None = None,
    labels_urls: Sequence[str] = (),
    cluster_members: bool = False,
    cache: PathLike | None = None,
    overwrite: bool = False,
    on_error: OnError = warn_skipped,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Library:
    """Build one of DATABASES, by default as NAME.h5 or, if it is Foldseek's, as the folder NAME.lib.

    `base_url` names a mirror. `structures_url` and `labels_urls` name single files, of another release, say.
    The downloads stay in `cache`.
    """
    import platformdirs

    if name not in DATABASES:
        raise OptionError(f"unknown database {name!r}; choose from {', '.join(DATABASES)}")
    database = DATABASES[name]
    out = out or default_output(name)
    (check_folder if is_folder(out) else check_target)(Path(out), overwrite=overwrite)
    base, tables_base = (
        (base_url or url or database.base_url).rstrip("/") for url in (None, database.tables_url)
    )
    url = structures_url or f"{base}/{database.structures}"
    archives = folder = Path(cache or platformdirs.user_cache_path("ccframe"))
    release = ""
    if database.version and not structures_url:  # its address stays while its content changes
        release = _release(f"{base}/{database.version}", folder)
        archives = folder / f"{name}-{hashlib.sha256(release.encode()).hexdigest()[:12]}"
    if not any(archives.glob(f"*/{url.rpartition('/')[2]}")):
        _check_room(database, out, database.download_gb, folder)

    def table(url: str) -> Path:
        path = fetch(url, folder, progress)
        try:
            read_labels(path, database.scheme)
        except InputError as error:
            path.unlink()  # or it would be served from the cache for ever
            raise InputError(f"{url} is not a table of {database.scheme} labels ({error})") from error
        return path

    tables = list(map(table, labels_urls))
    losses = {
        database.labels: "the PDB's domains will have no labels",
        database.names: "the folds will have no names",
    }
    for file, loss in losses.items():
        try:
            tables += [table(f"{tables_base}/{file}")] if file and not labels_urls else []
        except InputError as error:
            if file == database.labels and not database.version:  # CATH50's models have theirs in their ids
                raise
            _log.warning("%s: %s", loss, error)
    _log.info("Fetching %s (about %g GB)", url, database.download_gb)
    archive = fetch(url, archives, progress)
    try:
        _check_room(database, out, archive.stat().st_size / 1e9, None)
        _log.info("Building %s", out)
        fetched = f"fetched {date.fromtimestamp(archive.stat().st_mtime)}"
        return build_library(
            archive,
            out,
            tables,
            scheme=database.scheme,
            holds_domains=database.scheme is not None,
            origin=", ".join(filter(None, [name, release, url, fetched])),
            load_options=LoadOptions(cluster_members=cluster_members),
            overwrite=overwrite,
            on_error=on_error,
            threads=threads,
            progress=progress,
        )
    except (InputError, StoreError) as error:
        raise type(error)(
            f"{error}. The download is kept as {archive}; delete it to fetch it anew"
        ) from error


def _release(url: str, cache: Path) -> str:
    """What the server says now, or else what it said last."""
    last = cache / f"{hashlib.sha256(url.encode()).hexdigest()[:12]}.version"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            fetch(url, Path(scratch)).replace(last)
    except (InputError, OSError) as error:
        _log.warning("the current release is unknown: %s", error)
    with suppress(OSError):
        return " ".join(last.read_text("utf-8", "replace").split())[:200]
    return ""


def _check_room(database: Database, out: PathLike, archive_gb: float, cache: Path | None) -> None:
    """For an archive of this size, which is still to be put in `cache` if that is given."""
    library_gb = database.library_gb * archive_gb / database.download_gb
    needs = {
        "the download (--cache)": (cache, archive_gb),
        "unpacking (TMPDIR)": (database.version and tempfile.gettempdir(), _UNPACKED * archive_gb),
        "the library (-o)": (out, library_gb * (1 if is_folder(out) else _WHILE_WRITTEN)),
    }
    needed, purposes = Counter[int](), dict[int, list[str]]()
    for purpose, (place, gigabytes) in needs.items():
        if place:
            folder = next(filter(Path.is_dir, (path := Path(place).absolute(), *path.parents)))
            device = folder.stat().st_dev
            needed[device] += round(gigabytes * 1e9)
            purposes.setdefault(device, []).append(purpose)
            if (free := shutil.disk_usage(folder).free) < needed[device]:
                raise StoreError(
                    f"{folder} has {free / 1e9:.1f} GB free, but about {needed[device] / 1e9:.1f} GB are "
                    f"needed for {' and '.join(purposes[device])}; free some, or name another place"
                )
