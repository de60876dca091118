"""ccframe inspect"""

from __future__ import annotations

import json
import logging
from typing import Any

import click

from ccframe.cli.common import SOME_SKIPPED
from ccframe.cli.load_options import load_options
from ccframe.inputs import LoadOptions, iter_sources, load_source
from ccframe.inputs.databases import Databases
from ccframe.inputs.ids import Ids
from ccframe.inputs.summary import summarise
from ccframe.model import InputError, PluginError
from ccframe.plugin import default_registry
from ccframe.report.text import printable


@click.command("inspect")
@click.argument("sources", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--format", type=click.Choice(["text", "json"]), default="text", help="How to print.")
@load_options
def command(sources: tuple[str, ...], format: str, load_options: LoadOptions) -> None:
    """Say how files are understood: format, kind, length, and what was inferred."""
    summaries: list[dict[str, Any]] = []
    failures: list[Exception] = []
    ids = Ids()
    databases = Databases(default_registry(), load_options)
    for file in iter_sources(sources, maps_first=bool(load_options.sequence), databases=databases):
        try:
            summaries += map(summarise, ids.distinct(load_source(file, load_options, quiet=True)))
        except (InputError, PluginError) as error:
            failures.append(error)
    last = None if summaries else failures.pop()
    for failure in failures:
        logging.getLogger("ccframe").warning("%s", printable(str(failure)))
    if last:
        raise last
    click.echo(json.dumps(summaries, indent=2) if format == "json" else "\n\n".join(map(_text, summaries)))
    if failures:
        raise SystemExit(SOME_SKIPPED)


def _text(summary: dict[str, Any]) -> str:
    return "\n".join(
        f"{name.replace('_', ' '):<16}{printable(str(item))}"
        for name, value in summary.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    )
