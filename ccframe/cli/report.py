"""`ccframe report`."""

from __future__ import annotations

from pathlib import Path

import click

from ccframe import Results
from ccframe.cli.common import protect_inputs
from ccframe.cli.output import db_option, protect_origins, run_option
from ccframe.report import write_report


@click.command("report")
@db_option
@run_option
@click.option("--query", metavar="ID", help="Only this query.")
@click.option(
    "--top",
    type=click.IntRange(min=1),
    default=50,
    metavar="N",
    show_default=True,
    help="The most hits of a domain to show.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The HTML file to write.",
)
def command(db: Path, run: int | None, query: str | None, top: int, output: Path) -> None:
    """Make a web page of a run, in one file that works offline."""
    protect_origins()
    protect_inputs([db], output)
    with Results(db) as results:
        write_report(results, output, run=run, query=query, top=top)
    click.echo(f"Wrote {output}.", err=True)
