"""`ccframe library`: build, inspect and change template libraries."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import ccframe
from ccframe.build import upgrade_library
from ccframe.build.download import DATABASES
from ccframe.build.shards import SHARD_SIZE
from ccframe.cli.common import SOME_SKIPPED, progress_bar, protect_inputs, threads_option
from ccframe.cli.load_options import load_options
from ccframe.cli.output import print_records
from ccframe.cli.running import scheduler_option
from ccframe.inputs import iter_sources
from ccframe.inputs.queries import warn_skipped
from ccframe.model.classification import LEVELS
from ccframe.plugin import Settings
from ccframe.report.text import printable

_log = logging.getLogger("ccframe")

_library_argument = click.argument("library", type=click.Path(path_type=Path))
_out_option = click.option(
    "-o",
    "--out",
    required=True,
    metavar="LIB.h5",
    help="The library to write: a file, or a folder for shards.",
)
_force_option = click.option("--force", "overwrite", is_flag=True, help="Replace an existing file.")
_labels_option = click.option(
    "--labels",
    multiple=True,
    metavar="TABLE",
    help="SCOPe's, CATH's or ECOD's tables, NCBI's taxonomy, or your own table by id. May be repeated.",
)
_include_option = click.option(
    "--include", default="*", metavar="PATTERN", help="Read only files with such names, as '*.cif.gz'."
)
_shard_size_option = click.option(
    "--shard-size",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Write a folder of shards, each from so many files.  [default: {SHARD_SIZE:,}, if -o is a folder]",
)
_scheme_option = click.option(
    "--scheme", type=click.Choice(list(LEVELS)), help="Whose labels a two-column table holds."
)


@click.group("library")
def command() -> None:
    """Build, download, inspect and change template libraries."""


def _write(description: str, write: Callable[..., ccframe.Library], **arguments: Any) -> None:
    with progress_bar(description) as progress:
        library = write(progress=progress, **arguments)
    labelled = library.labelled
    _log.info("Wrote %s: %s templates, %s labelled", library.path, f"{len(library):,}", f"{labelled:,}")


def _write_from_sources(description: str, write: Callable[..., ccframe.Library], **arguments: Any) -> None:
    skipped = []

    def skip(error: ccframe.CcframeError) -> None:
        warn_skipped(error)
        skipped.append(error)

    _write(description, write, on_error=skip, **arguments)
    if skipped:
        raise click.exceptions.Exit(SOME_SKIPPED)


@command.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@_out_option
@_labels_option
@_scheme_option
@click.option(
    "--domains/--chains",
    "holds_domains",
    default=None,
    help="Whether the templates are domains or whole chains.  [default: as their labels or maps suggest]",
)
@_include_option
@_force_option
@_shard_size_option
@threads_option
@scheduler_option
@load_options
def build(**arguments: Any) -> None:
    """Build a library from files, folders, archives and Foldseek databases.

    Files that cannot be read are listed, the rest are built, and the exit code is 3.
    """
    protect_inputs([*arguments["sources"], *arguments["labels"]], arguments["out"])
    _write_from_sources("Building", ccframe.build_library, **arguments)


@command.command()
@_library_argument
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@_labels_option
@_scheme_option
@_include_option
@_shard_size_option
@threads_option
@scheduler_option
@load_options
def add(**arguments: Any) -> None:
    """Add templates, labels, names or descriptions to a library."""
    _write_from_sources("Adding", ccframe.add_to_library, **arguments)


def _read_ids(path: str) -> list[str]:
    lines = (line for file in iter_sources(path) for line in file.read().text.splitlines())
    cells = (re.split("[\t,;]", line)[0].strip(' "') for line in lines)
    return [id for id in cells if id and not id.startswith("#")]


@command.command()
@_library_argument
@_out_option
@click.option("--ids", metavar="FILE", help="Keep these templates, one id a line.")
@click.option("--exclude-ids", metavar="FILE", help="Drop these templates.")
@click.option("--label", "labels", multiple=True, help="Keep this class, such as a.1. May be repeated.")
@click.option("--exclude-label", "exclude_labels", multiple=True, help="Drop this class. May be repeated.")
@click.option("--min-length", type=click.IntRange(min=1), metavar="N", help="Drop shorter templates.")
@click.option("--max-length", type=click.IntRange(min=1), metavar="N", help="Drop longer templates.")
@_force_option
@threads_option
def subset(labels: tuple[str, ...], **arguments: Any) -> None:
    """Copy the templates that meet every condition to a new library."""
    lists = {name: path for name in ("ids", "exclude_ids") if (path := arguments.pop(name)) is not None}
    protect_inputs([arguments["library"], *lists.values()], arguments["out"])
    arguments |= {name: _read_ids(path) for name, path in lists.items()}
    _write("Copying", ccframe.subset_library, labels=labels or None, **arguments)


@command.command()
@_library_argument
@click.option("--aligner", default=Settings.aligner, show_default=True, metavar="NAME", help="Whose data.")
@click.option("--scorer", metavar="NAME", help="As given to the search.")
@click.option("--prefilter", metavar="NAME", help="As given to the search.")
@click.option("--representation", metavar="NAME", help="As given to the search.")
@click.option("--set", "options", multiple=True, metavar="NAME=VALUE", help="An option of one of them.")
@click.option("--prune", is_flag=True, help="Drop all that was prepared before.")
@threads_option
def prepare(options: tuple[str, ...], **arguments: Any) -> None:
    """Store what a search with these settings would compute at every start."""
    values = {name: value for name, _, value in (option.partition("=") for option in options)}
    _write("Preparing", ccframe.prepare_library, options=values, **arguments)


def _is_index(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(16) == b"SQLite format 3\0"


@command.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path))
@threads_option
def upgrade(files: tuple[Path, ...], threads: int | None) -> None:
    """Bring libraries and results indexes to the current format, in place.

    A library's outdated derived data are renewed too. Earlier results stay valid.
    """
    for path in files:
        if not path.is_dir() and _is_index(path):
            from ccframe.store.index import upgrade_index

            is_changed = upgrade_index(path)
        else:
            modified = ccframe.Library(path).modified
            with progress_bar("Upgrading") as progress:
                is_changed = upgrade_library(path, threads=threads, progress=progress).modified != modified
        _log.info("Upgraded %s" if is_changed else "%s is current", path)


@command.command()
@click.argument("name", type=click.Choice(list(DATABASES)), required=False, metavar="[NAME]")
@click.option(
    "-o",
    "--out",
    metavar="LIB.h5",
    help="The library to write.  [default: NAME.h5; for Foldseek's, NAME.lib/]",
)
@click.option("--cluster-members", is_flag=True, help="Keep every chain of a clustered database, as pdb is.")
@click.option("--base-url", metavar="URL", help="A mirror of the database's download folder.")
@click.option("--structures-url", metavar="URL", help="Another archive of structures.")
@click.option(
    "--labels-url", "labels_urls", multiple=True, metavar="URL", help="Other tables. May be repeated."
)
@click.option("--cache", metavar="FOLDER", help="Where downloads are kept.  [default: your cache folder]")
@_force_option
@threads_option
def download(**arguments: Any) -> None:
    """Download a public database and build its library. Without a NAME, list them."""
    if arguments["name"] is None:
        rows = [
            (name, f"{each.download_gb} GB", f"{each.library_gb} GB", each.title)
            for name, each in DATABASES.items()
        ]
        print_records(("name", "download", "library", "holds"), rows, "table")
        return
    _write_from_sources("Downloading and building", ccframe.download_library, **arguments)


@command.command()
@_library_argument
@click.option("--format", type=click.Choice(["table", "json"]), default="table", show_default=True)
@click.option("--list", "listing", is_flag=True, help="List the templates instead, as TSV.")
def info(library: Path, format: str, listing: bool) -> None:
    """Check a library for damage, and describe it."""
    opened = ccframe.Library(library)
    opened.verify()
    if listing:
        labels = opened.classification.labels
        columns = opened.ids, map(labels.get, opened.ids), opened.maps.lengths.tolist(), opened.maps.sources
        print_records(("id", "label", "length", "source"), list(zip(*columns, strict=True)), "tsv")
    elif format == "json":
        click.echo(json.dumps(opened.info(), indent=2))
    else:
        for name, value in opened.info().items():
            text = ", ".join(f"{k} {v}" for k, v in value.items()) if isinstance(value, dict) else value
            text = ", ".join(value) or "none" if isinstance(value, list) else text
            click.echo(
                f"{name.replace('_', ' '):<16}{printable(str('not stated' if text is None else text))}"
            )
