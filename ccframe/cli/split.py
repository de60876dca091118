"""`ccframe split`"""

from __future__ import annotations

import click

from ccframe import LoadOptions
from ccframe.analysis.annotation import SPLIT_COLUMNS, split_layouts
from ccframe.cli.common import protect_inputs
from ccframe.cli.layouts import LayoutOutput, layout_options
from ccframe.cli.load_options import load_options
from ccframe.cli.running import tallying


@click.command("split")
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
@layout_options
@load_options
def command(queries: tuple[str, ...], output: LayoutOutput, load_options: LoadOptions) -> None:
    """Cut chains into domains, without a library.

    A QUERY is as in `search`. Linkers, tails and disorder belong to no domain.
    """
    protect_inputs(queries, output.path)
    with tallying("Splitting") as tally:
        if layouts := tally.counted(split_layouts(queries, load_options=load_options, **tally.keywords)):
            output.write(layouts, SPLIT_COLUMNS)
