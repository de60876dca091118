"""What several commands share."""

from __future__ import annotations

import functools
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic
from typing import Any

import click

from ccframe.model import OptionError, Representation
from ccframe.outputs import PathLike, protecting, refuse_input
from ccframe.search.request import PROTOCOLS

SOME_SKIPPED = 3
"""The exit code when some inputs were reported and skipped, and the rest were done."""

_PROGRESS_SECONDS = 30.0

threads_option = click.option(
    "--threads", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all]"
)
complex_option = click.option(
    "--complex", is_flag=True, help="Take the chains of an entry together, and match their interfaces."
)


def method_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that say how to align and score. The command gets `search`'s keywords as `method`."""

    @click.option("--fast", is_flag=True, help="Give up some sensitivity for speed.")
    @click.option("--sensitive", is_flag=True, help="Take longer, to find more and align better.")
    @click.option("--aligner", metavar="NAME", help="As `ccframe plugins` lists them.  [default: annealed]")
    @click.option("--scorer", metavar="NAME", help="What ranks the hits.  [default: the aligner's choice]")
    @click.option(
        "--representation",
        type=click.Choice([each.value for each in Representation]),
        help="How maps become weights.  [default: smooth; as-is for .map files]",
    )
    @click.option(
        "--protocol",
        type=click.Choice(PROTOCOLS),
        help="The paper's representation and scorer; a search aligns everything and applies its filter.",
    )
    @click.option("--no-letters", is_flag=True, help="Leave the amino acids out, and compare the maps alone.")
    @click.option(
        "--set", "settings", metavar="NAME=VALUE", multiple=True, help="An option of a plugin in use."
    )
    @functools.wraps(function)
    def command(*args: Any, fast: bool, sensitive: bool, settings: tuple[str, ...], **kwargs: Any) -> Any:
        if fast and sensitive:
            raise click.UsageError("choose one of --fast and --sensitive")
        method = {name: kwargs.pop(name) for name in ("aligner", "scorer", "representation", "protocol")}
        method["mode"] = "fast" if fast else "sensitive" if sensitive else "default"
        method["letters"], method["options"] = not kwargs.pop("no_letters"), {}
        for setting in settings:
            name, equals, value = setting.partition("=")
            if not equals:
                raise click.UsageError(f"--set takes NAME=VALUE, not {setting!r}")
            method["options"][name.strip()] = value.strip()
        return function(*args, method=method, **kwargs)

    return command


def names(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> list[str]:
    """The callback of an option whose values may be repeated or separated by commas."""
    return [name.strip() for each in given for name in each.split(",")]


def protect_inputs(inputs: Iterable[PathLike | None], *outputs: PathLike | None) -> None:
    """Until the command ends, nothing is written over these files and folders.

    The `outputs` are checked at once, before any work is done.
    """
    click.get_current_context().with_resource(protecting(inputs))
    try:
        for output in filter(None, outputs):
            refuse_input(output)
    except OptionError as error:
        raise click.UsageError(str(error)) from error


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float, float | None], None]]:
    """A `progress(done, total)` callback that draws a bar on stderr, or writes lines if that is a log."""
    if not sys.stderr.isatty():
        yield _progress_lines(description)
        return
    from rich.console import Console
    from rich.progress import Progress

    # Results for the same terminal are printed above the bar; those for a file must not be diverted.
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _progress_lines(description: str) -> Callable[[float, float | None], None]:
    start, due = monotonic(), _PROGRESS_SECONDS

    def tell(done: float, total: float | None) -> None:
        nonlocal due
        if (elapsed := monotonic() - start) >= due:
            due = elapsed + max(_PROGRESS_SECONDS, elapsed / 10)  # so a run of days has some 80 lines
            count = f"{int(done):,}" + (f" of {int(total):,}" if total else "")
            logging.getLogger("ccframe").info(
                "%s: %s after %s", description, count, timedelta(seconds=round(elapsed))
            )

    return tell
