"""What several commands share."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

SOME_SKIPPED = 3
"""The exit code when some inputs were reported and skipped, and the rest were done."""

threads_option = click.option(
    "--threads", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all]"
)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float, float | None], None] | None]:
    """A `progress(done, total)` callback that draws a bar on stderr, or None if that is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Results for the same terminal are printed above the bar; those for a file must not be diverted.
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
