"""The output of the commands that give a row for each domain."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ccframe.analysis.annotation import Layout
from ccframe.cli.output import protect_origins
from ccframe.inputs.notes import Notes
from ccframe.outputs import save
from ccframe.report.layouts import ENDINGS, formatted, saving_domains
from ccframe.report.text import printable


@dataclass(frozen=True)
class LayoutOutput:
    format: str
    path: str | None
    folder: Path | None

    def write(self, layouts: Iterable[Layout], columns: Sequence[str]) -> None:
        layouts = _explained(layouts)
        if self.folder is not None:
            layouts = saving_domains(layouts, self.folder)
        save(formatted(layouts, self.format, columns), self.path)


def layout_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, which gets them as its parameter `output`."""

    @click.option(
        "--format",
        "format",
        type=click.Choice(list(ENDINGS)),
        help="How to write the domains.  [default: by the ending of --output; table in a terminal; else tsv]",
    )
    @click.option("-o", "--output", "path", type=click.Path(dir_okay=False), help="Write to this file.")
    @click.option(
        "--save-domains",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="FOLDER",
        help="Also write each domain of a structure to a file here, with all its atoms.",
    )
    @functools.wraps(function)
    def command(
        *args: Any, format: str | None, path: str | None, save_domains: Path | None, **kwargs: Any
    ) -> Any:
        if path and path.lower().endswith(("/", ".pdb", ".cif")):
            raise click.UsageError(
                "--output takes the list of domains; their structures go to --save-domains FOLDER"
            )
        usual = "table" if path is None and sys.stdout.isatty() else "tsv"
        by_ending = (name for name, endings in ENDINGS.items() if (path or "").lower().endswith(endings))
        output = LayoutOutput(format or next(by_ending, usual), path, save_domains)
        protect_origins()
        return function(*args, output=output, **kwargs)

    return command


def _explained(layouts: Iterable[Layout]) -> Iterator[Layout]:
    notes = Notes()
    for layout in layouts:
        if not layout.rows:
            notes.add(printable(layout.chain.id), "it has no compact domain")
        yield layout
    notes.tell_the_rest()
