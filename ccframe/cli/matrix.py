"""`ccframe matrix`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from ccframe import LoadOptions
from ccframe.analysis import all_against_all
from ccframe.cli.common import method_options, progress_bar, protect_inputs, threads_option
from ccframe.cli.load_options import load_options
from ccframe.outputs import save
from ccframe.report.text import cell


@click.command("matrix")
@click.argument("maps", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="MAP...")
@click.option("--similarity", is_flag=True, help="Write the scores themselves instead of distances.")
@click.option("--tmscore", is_flag=True, help="Score by TM-score, over the longer of two structures.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this file instead of stdout.",
)
@threads_option
@method_options
@load_options
def command(
    maps: tuple[Path, ...],
    similarity: bool,
    tmscore: bool,
    output: Path | None,
    threads: int | None,
    method: dict[str, Any],
    load_options: LoadOptions,
) -> None:
    """Compare all against all, as a distance matrix for clustering.

    A MAP is a file, a folder or an archive. The distance is 1 - rc. With `--scorer fold_score`, which
    clusters far better, it is how far that is below the highest in the matrix.
    """
    protect_inputs(maps, output)
    with progress_bar("Comparing") as progress:
        matrix = all_against_all(
            maps, tmscore=tmscore, threads=threads, progress=progress, load_options=load_options, **method
        )
    names = list(map(cell, matrix.ids))
    values = matrix.scores if similarity else matrix.distances
    rows = ([name, *(f"{value:.6f}" for value in row)] for name, row in zip(names, values, strict=True))
    save(("\t".join(row) + "\n" for row in [["id", *names], *rows]), output)
