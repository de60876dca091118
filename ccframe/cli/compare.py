"""`ccframe compare`"""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import click

from ccframe import LoadOptions, compare, load, load_complex
from ccframe.cli.common import complex_option, method_options, names, protect_inputs
from ccframe.cli.load_options import load_options
from ccframe.cli.output import Output, output_options
from ccframe.report import plot_overlay, write_differences


@click.command("compare")
@click.argument("a")
@click.argument("b")
@click.option(
    "-l", "--library", metavar="LIB.h5", help="B is the id of a template in it; this gives an E-value."
)
@complex_option
@method_options
@click.option(
    "--alignment",
    metavar="FILE",
    help="Score this alignment instead: aligned FASTA, the output of TM-align, US-align or map_align, "
    "or two positions a line, from 1.",
)
@click.option(
    "--stats",
    metavar="NAME",
    multiple=True,
    callback=names,
    help="exact, sampled or permutation moments, or a plugin's statistics.  "
    "[default: exact where that is quick, else sampled]",
)
@click.option("--plot", metavar="FILE", help="Save the overlay of the two maps, as .png or .svg.")
@click.option(
    "--differences",
    metavar="FILE",
    multiple=True,
    help="Write each residue's deviation and lDDT as .tsv, or the superposed .pdb or .cif coloured by them.",
)
@click.option(
    "--colour-by",
    type=click.Choice(["deviation", "lddt"]),
    default="deviation",
    show_default=True,
    help="What the B-factors of that file hold.",
)
@output_options
@load_options
@click.option("--b-chain", metavar="CHAIN", help="B's chain, where it differs from --chain.")
@click.option("--b-range", metavar="RANGE", help="Only these residues of B; --range is for A alone.")
def command(
    a: str,
    b: str,
    library: str | None,
    complex: bool,
    method: dict[str, Any],
    alignment: str | None,
    stats: list[str],
    plot: str | None,
    differences: tuple[str, ...],
    colour_by: str,
    output: Output,
    load_options: LoadOptions,
    b_chain: str | None,
    b_range: str | None,
) -> None:
    """Align two proteins, and give r_c with its statistics."""
    protect_inputs([a, library or b, alignment], output.path, plot, *differences)
    options = asdict(load_options.for_mode(method["mode"]))
    read = load_complex if complex else load
    query = read(a, **options)
    if library and (b_chain or b_range):
        raise click.UsageError("--b-chain and --b-range are for a file, not for a template of a library")
    options.update(chain=b_chain or load_options.chain, range=b_range)
    template = b if library else read(b, **options)
    hit = compare(
        query, template, library=library, alignment=alignment, stats=stats or None, complex=complex, **method
    )
    if plot:
        plot_overlay(hit, plot)
    for file in differences:
        write_differences(hit, file, colour_by)
    output.write(hit)
