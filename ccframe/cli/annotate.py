"""`ccframe annotate`"""

from __future__ import annotations

from contextlib import closing
from typing import Any

import click

from ccframe.analysis.annotation import Annotation, ProteinAnnotation, annotated_layouts
from ccframe.cli.common import method_options, protect_inputs
from ccframe.cli.layouts import LayoutOutput, layout_options
from ccframe.cli.load_options import load_options
from ccframe.cli.running import exclude_options, library_option, run_options, sort_option, tallying


@click.command("annotate")
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
@library_option
@click.option("--by-protein", is_flag=True, help="One row for each protein, with its domains in order.")
@layout_options
@sort_option
@method_options
@exclude_options
@run_options
@load_options
def command(
    queries: tuple[str, ...],
    library: tuple[str, ...],
    method: dict[str, Any],
    output: LayoutOutput,
    by_protein: bool,
    **keywords: Any,
) -> None:
    """Give a row for each domain of each query, with its fold and how sure that is.

    This is a `search`, with the same queries, domains and index, so `report` and `results` show its hits.
    """
    if by_protein and output.format in ("gff3", "pymol"):
        raise click.UsageError(f"--by-protein is for tables, not for {output.format}")
    protect_inputs([*queries, *library, keywords["db"], keywords["exclude"]], output.path)
    with (
        tallying("Annotating") as tally,
        closing(annotated_layouts(queries, library, **tally.keywords, **method, **keywords)) as found,
    ):
        if layouts := tally.counted(found):
            output.write(layouts, (ProteinAnnotation if by_protein else Annotation)._fields)
