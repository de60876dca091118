"""`ccframe align`"""

from __future__ import annotations

import os
from typing import Any

import click

from ccframe import align
from ccframe.cli.common import protect_inputs, threads_option
from ccframe.cli.load_options import load_options
from ccframe.cli.running import tallying
from ccframe.inputs.exclusions import read_exclusions
from ccframe.inputs.fasta import holds_fasta
from ccframe.report.family import FAMILY_FORMATS, format_of, write_family

_FILE = click.Path(dir_okay=False)


@click.command("align")
@click.argument("sources", metavar="SOURCE...", nargs=-1)
@click.option(
    "-l", "--library", metavar="LIB.h5", multiple=True, help="A SOURCE that is no file is an id in it."
)
@click.option(
    "--ids", "listed", metavar="FILE", help="More of its ids: a list, a table of hits, or a cluster's lines."
)
@click.option(
    "-o",
    "--output",
    "outputs",
    type=_FILE,
    multiple=True,
    help="Write what the ending names: .afa, .a3m, .sto; .tsv for the columns; .pdb or .cif, superposed; "
    ".html. Repeat it for several.  [default: stdout]",
)
@click.option(
    "--format",
    type=click.Choice(list(FAMILY_FORMATS)),
    help="For stdout or another ending.  [default: fasta]",
)
@click.option("--tree", type=_FILE, help="Write a tree of the members, as Newick.")
@threads_option
@load_options
def command(
    sources: tuple[str, ...],
    library: tuple[str, ...],
    listed: str | None,
    outputs: tuple[str, ...],
    format: str | None,
    tree: str | None,
    **keywords: Any,
) -> None:
    """Put structures, maps and sequences in one multiple alignment.

    A SOURCE is as a query of `search`. Chains are taken whole.
    """
    protect_inputs([*sources, *library, listed], *outputs, tree)
    ids = [each for each in sources if library and _is_id(each)]
    files = [each for each in sources if each not in ids]
    if listed:
        ids += (id for each in read_exclusions(listed).templates.values() for id in sorted(each))
    with tallying("Aligning") as tally:
        family = align(files, library=library or None, ids=ids, **tally.keywords, **keywords)
        tally.done = len(family.members)
        for output in outputs or [None]:
            write_family(family, output, format if len(outputs) < 2 else format_of(output or "") or format)
        if tree:
            write_family(family, tree, "newick")


def _is_id(source: str) -> bool:
    """Not stdin, a file, or a sequence that was typed."""
    return not (source == "-" or os.path.exists(source) or (source.isupper() and holds_fasta(source)))  # noqa: PTH110
