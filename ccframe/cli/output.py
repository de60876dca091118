"""The options of the commands that print results."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ccframe.cli.running import DEFAULT_INDEX
from ccframe.model import Hit, Hits
from ccframe.outputs import protecting
from ccframe.report import FORMATS, write
from ccframe.report.records import format_records
from ccframe.store.origins import origins_of

db_option = click.option(
    "--db",
    type=click.Path(path_type=Path),
    default="ccframe.db",
    show_default=True,
    help="The results index.",
)
run_option = click.option("--run", type=int, metavar="N", help="The run to read.  [default: the latest]")
records_option = click.option(
    "--format",
    "records_format",
    type=click.Choice(["table", "tsv", "json"]),
    help="How to write the list.  [default: table in a terminal, else tsv]",
)


def protect_origins() -> None:
    """Until the command ends, nothing is written over a file that went into its libraries or its index."""
    context = click.get_current_context()
    given, libraries = context.params, context.params.get("library") or ()
    stores = [libraries] if isinstance(libraries, str) else list(libraries)
    if "db" in given and not given.get("no_db"):
        stores.append(given["db"] or DEFAULT_INDEX)
    origins = functools.cache(lambda: [each for store in stores for each in origins_of(Path(store))])
    inputs = context.with_resource(protecting())
    inputs.add_finder(lambda name: (path for named in origins() for path in named(name)))


def print_records(names: Sequence[str], rows: Sequence[Sequence[Any]], records_format: str | None) -> None:
    click.echo(
        format_records(names, rows, records_format or ("table" if sys.stdout.isatty() else "tsv")), nl=False
    )


@dataclass(frozen=True)
class Output:
    format: str | None
    columns: list[str] | None
    by_fold: bool
    path: str | None

    def write(self, hits: Hit | Hits | Iterable[Hits]) -> None:
        write(hits, self.path, self.format, columns=self.columns, by_fold=self.by_fold)


def output_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, which gets them as its parameter `output`."""

    @click.option(
        "--format",
        "output_format",
        type=click.Choice(FORMATS),
        help="How to write the hits.  [default: by the ending of --output; table in a terminal; else tsv]",
    )
    @click.option("--format-output", metavar="COLUMNS", help="The columns to write, separated by commas.")
    @click.option("--by-fold", is_flag=True, help="Show only the best hit of each fold, and count the rest.")
    @click.option(
        "-o",
        "--output",
        "output_path",
        type=click.Path(),
        help="Write to this file, or into this folder/ with a file for each query or model.",
    )
    @functools.wraps(function)
    def command(
        *args: Any,
        output_format: str | None,
        format_output: str | None,
        by_fold: bool,
        output_path: str | None,
        **kwargs: Any,
    ) -> Any:
        default = "table" if output_path is None and sys.stdout.isatty() else None
        columns = None if format_output is None else [name.strip() for name in format_output.split(",")]
        output = Output(output_format or default, columns, by_fold, output_path)
        protect_origins()
        return function(*args, output=output, **kwargs)

    return command
