"""What the commands share that go through many queries: where they run, and what becomes of bad ones."""

from __future__ import annotations

import functools
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import click

from ccframe import CcframeError, Hits
from ccframe.analysis.annotation import Layout
from ccframe.analysis.tallies import Tally
from ccframe.cli.common import SOME_SKIPPED, progress_bar, threads_option

DEFAULT_INDEX = Path("ccframe.db")

Answer = TypeVar("Answer")

_log = logging.getLogger("ccframe")

library_option = click.option(
    "-l", "--library", metavar="LIB.h5", multiple=True, required=True, help="Repeat it to search several."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler."
)
sort_option = click.option(
    "--sort",
    metavar="COLUMN",
    help="Report the best of all that was aligned by this column, such as qtmscore. Verdicts stay the same.",
)


def exclude_options(function: Callable[..., Any]) -> Callable[..., Any]:
    listed = click.option(
        "--exclude", metavar="FILE", help="Templates to leave out: a query and its templates a line."
    )
    homologues = click.option(
        "--exclude-homologues", is_flag=True, help="Leave out the templates that phmmer finds."
    )
    taxon = click.option(
        "--taxon",
        metavar="CLADE",
        multiple=True,
        callback=_clades,
        help="Search only this clade, by NCBI's number or name; after a ! leave it out. May be repeated.",
    )
    return listed(homologues(taxon(function)))


def _clades(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> list[str]:
    """Numbers may be joined by commas, as in Foldseek's --taxon-list. A name may hold one."""
    lists = (text.split(",") if re.fullmatch(r"[!\d, ]+", text) else [text] for text in given)
    return [clade.strip() for each in lists for clade in each]


def run_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of the index and the workers. The command gets them as `search_many`'s keywords."""

    @click.option("--db", metavar="FILE", help=f"The results index.  [default: {DEFAULT_INDEX}]")
    @click.option("--no-db", is_flag=True, help="Neither read nor write an index.")
    @click.option("--recompute", is_flag=True, help="Search again, even if the index has the answer.")
    @threads_option
    @scheduler_option
    @click.option(
        "--shard", metavar="I/N", callback=_shard, help="Search only the Ith of every N files or sequences."
    )
    @functools.wraps(function)
    def command(*args: Any, db: str | None, no_db: bool, **kwargs: Any) -> Any:
        return function(*args, db=_index(db, no_db), **kwargs)

    return command


class Outcomes:
    """Reports the queries that are skipped, counts them and the others, and tallies what those found."""

    def __init__(self, progress: Callable[[float, float | None], None] | None) -> None:
        self.done = self.skipped = 0
        self.found = Tally()
        self.keywords: dict[str, Any] = {"on_error": self.skip, "progress": progress}

    def counted(self, answers: Iterable[Answer]) -> Iterator[Answer] | None:
        """None if there are no answers, so that not even a header need be written."""
        remaining = map(self._count, answers)
        return None if (first := next(remaining, None)) is None else chain([first], remaining)

    def _count(self, answer: Answer) -> Answer:
        self.done += 1
        if isinstance(answer, Hits):
            self.found.add(answer)
        elif isinstance(answer, Layout) and any(row.verdict for row in answer.rows):
            self.found.add(answer.rows)
        return answer

    def skip(self, error: CcframeError) -> None:
        self.skipped += 1
        _log.error("%s", error)


@contextmanager
def tallying(description: str) -> Iterator[Outcomes]:
    """Shows progress. If a query was skipped, the command ends with the block, and its exit code says so."""
    with progress_bar(description) as progress:
        yield (tally := Outcomes(progress))
    if tally.found.proteins > 1:
        _log.info("%s", tally.found)
    if tally.skipped and tally.done:
        _log.warning("%d of %d queries were skipped", tally.skipped, tally.skipped + tally.done)
    if tally.skipped:
        click.get_current_context().exit(SOME_SKIPPED if tally.done else 1)


def _shard(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)):
        raise click.BadParameter(f"write it like 2/8, not {text!r}")
    return int(match[1]), int(match[2])


def _index(db: str | None, no_db: bool) -> str | Path | None:
    if db is not None and no_db:
        raise click.UsageError("choose one of --db and --no-db")
    if db is not None or no_db:
        return db
    if not os.access(DEFAULT_INDEX.parent, os.W_OK):
        _log.warning("this folder is read-only, so no results index is kept; --db puts one elsewhere")
        return None
    return DEFAULT_INDEX
