"""`ccframe demo`: a whole search on the files that come with the package."""

from __future__ import annotations

import logging
import shutil
import tempfile
from pathlib import Path

import click

import ccframe
from ccframe import examples
from ccframe.cli.output import Output, output_options

_log = logging.getLogger("ccframe")


@click.command("demo")
@click.option(
    "--keep",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Leave the example files and their library in this new folder.",
)
@output_options
def command(keep: Path | None, output: Output) -> None:
    """Search a small library of real structures with a simulated map, offline."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or Path(scratch, "demo")
        _copy_examples(folder)
        library = ccframe.build_library(
            folder / examples.STRUCTURES.name, folder / "demo.h5", labels=folder / examples.LABELS.name
        )
        _log.info("Library: %d real structures from the wwPDB. Their folds are model-labelled.", len(library))
        _log.info(
            "Query: a simulated prediction for factor D (1DSU), a trypsin-like protease not among them."
        )
        _log.info("The first search after installing compiles its kernels, which takes a while.")
        output.write([ccframe.search(folder / examples.QUERY.name, library, top=10)])
    if keep:
        _log.info("Next: ccframe search %s -l %s", keep / examples.TWO_DOMAIN_QUERY.name, library.path)
    else:
        _log.info("Next: `ccframe demo --keep FOLDER` leaves these files for you to try.")


def _copy_examples(folder: Path) -> None:
    """Contents only: the permissions of a read-only install must not come along."""
    folder.mkdir(parents=True)
    (folder / examples.STRUCTURES.name).mkdir()
    for pattern in ("README.md", "*.tsv", "*.rr", "*.fasta", f"{examples.STRUCTURES.name}/*"):
        for file in examples.FOLDER.glob(pattern):
            shutil.copyfile(file, folder / file.relative_to(examples.FOLDER))
