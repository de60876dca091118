"""`ccframe annotate`"""

from __future__ import annotations

from contextlib import closing
from typing import Any

import click

from ccframe.analysis.annotation import Annotation, annotated_layouts
from ccframe.cli.common import method_options, protect_inputs
from ccframe.cli.layouts import LayoutOutput, layout_options
from ccframe.cli.load_options import load_options
from ccframe.cli.running import exclude_options, library_option, run_options, tallying


@click.command("annotate")
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
@library_option
@layout_options
@method_options
@exclude_options
@run_options
@load_options
def command(
    queries: tuple[str, ...],
    library: tuple[str, ...],
    method: dict[str, Any],
    output: LayoutOutput,
    **keywords: Any,
) -> None:
    """Give a row for each domain of each query, with its fold and how sure that is.

    This is a `search`, with the same queries, domains and index, so `report` and `results` show its hits.
    """
    protect_inputs([*queries, *library, keywords["db"], keywords["exclude"]], output.path)
    with (
        tallying("Annotating") as tally,
        closing(annotated_layouts(queries, library, **tally.keywords, **method, **keywords)) as found,
    ):
        if layouts := tally.counted(found):
            output.write(layouts, Annotation._fields)
