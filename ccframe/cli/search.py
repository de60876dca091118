"""`ccframe search`"""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import click

from ccframe import CcframeError, Hits, merge_hits, search_many
from ccframe.cli.common import (
    SOME_SKIPPED,
    method_options,
    names,
    progress_bar,
    protect_inputs,
    threads_option,
)
from ccframe.cli.load_options import load_options
from ccframe.cli.output import Output, output_options
from ccframe.search.request import DEFAULT_TOP

DEFAULT_INDEX = Path("ccframe.db")

_log = logging.getLogger("ccframe")


def count_or_all(ctx: click.Context, param: click.Parameter | None, text: str | None) -> int | None:
    if text is None or text.lower() == "all":
        return None
    if not re.fullmatch(r"0*[1-9][0-9]{0,9}", text):
        raise click.BadParameter(f"give a number from 1, or `all`, not {text!r}", param_hint="--top")
    return int(text)


def _shard(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)):
        raise click.BadParameter(f"write it like 2/8, not {text!r}")
    return int(match[1]), int(match[2])


@click.command("search")
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
@click.option(
    "-l", "--library", metavar="LIB.h5", multiple=True, required=True, help="Repeat it to search several."
)
@click.option(
    "--top",
    metavar="N|all",
    help="The most hits for each domain; `all` is every template that was aligned.  "
    f"[default: {DEFAULT_TOP}; with -e, all]",
)
@click.option("-e", "--evalue", type=float, metavar="E", help="Report the hits with an E-value up to this.")
@click.option(
    "--library-size",
    type=click.IntRange(min=1),
    metavar="N",
    help="Compute E-values and the paper's filter as for a library of this size.",
)
@method_options
@click.option("--prefilter", metavar="NAME", help="What chooses the shortlist.  [default: the built-in one]")
@click.option("--exhaustive", is_flag=True, help="Align every template, instead of a shortlist.")
@click.option("--split/--no-split", default=True, help="Look for several domains.  [default: split]")
@click.option(
    "--circular/--no-circular",
    default=None,
    help="Look for circular permutations.  [default: where no convincing hit covers a domain]",
)
@click.option(
    "--stats",
    metavar="NAME",
    multiple=True,
    callback=names,
    help="Add statistics: pvalue; exact, sampled or permutation; or a plugin's.",
)
@click.option("--significant", is_flag=True, help="Apply the paper's Bonferroni filter on both P-values.")
@click.option("--exclude", metavar="FILE", help="Templates to leave out: a query and its templates a line.")
@click.option("--exclude-homologues", is_flag=True, help="Leave out the templates that phmmer finds.")
@click.option("--merge", is_flag=True, help="The queries are predictions of one target: give one list.")
@output_options
@click.option("--db", metavar="FILE", help=f"The results index.  [default: {DEFAULT_INDEX}]")
@click.option("--no-db", is_flag=True, help="Neither read nor write an index.")
@click.option("--recompute", is_flag=True, help="Search again, even if the index has the answer.")
@threads_option
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option("--shard", metavar="I/N", callback=_shard, help="Search only the Ith of every N files, from 1.")
@load_options
def command(
    queries: tuple[str, ...],
    library: tuple[str, ...],
    method: dict[str, Any],
    output: Output,
    top: str | None,
    merge: bool,
    db: str | None,
    no_db: bool,
    **keywords: Any,
) -> None:
    """Find the templates that best match each query.

    A QUERY is a map or a structure, or a folder or archive of them. One that cannot be used is reported
    and skipped, and the exit code is then 3. An interrupted search goes on when it is run again.
    """
    if merge and keywords["shard"]:
        raise click.UsageError("--merge needs all the predictions, so it cannot go with --shard")
    usual = DEFAULT_TOP if keywords["evalue"] is None else None
    keywords["top"] = usual if top is None else count_or_all(click.get_current_context(), None, top)
    index = _index(db, no_db)
    protect_inputs([*queries, *library, index, keywords["exclude"]], output.path)
    searched = skipped = 0

    def skip(error: CcframeError) -> None:
        nonlocal skipped
        skipped += 1
        _log.error("%s", error)

    def counted(found: Iterable[Hits]) -> Iterator[Hits]:
        nonlocal searched
        for hits in found:
            searched += 1
            yield hits

    with (
        progress_bar("Searching") as progress,
        closing(
            search_many(queries, library, db=index, on_error=skip, progress=progress, **method, **keywords)
        ) as found,
    ):
        stream = counted(found)
        # Nothing is written, not even a header, unless some query could be searched.
        if (first := next(stream, None)) is not None:
            everything = chain([first], stream)
            output.write(merge_hits(everything, keywords["top"]) if merge else everything)
    if skipped and searched:
        _log.warning("%d of %d queries were skipped", skipped, skipped + searched)
    if skipped:
        click.get_current_context().exit(SOME_SKIPPED if searched else 1)


def _index(db: str | None, no_db: bool) -> str | Path | None:
    if db is not None and no_db:
        raise click.UsageError("choose one of --db and --no-db")
    if db is not None or no_db:
        return db
    if not os.access(DEFAULT_INDEX.parent, os.W_OK):
        _log.warning("this folder is read-only, so no results index is kept; --db puts one elsewhere")
        return None
    return DEFAULT_INDEX
