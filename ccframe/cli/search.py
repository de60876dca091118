"""`ccframe search`"""

from __future__ import annotations

import re
from contextlib import closing
from typing import Any

import click

from ccframe import merge_hits, search_many
from ccframe.cli.common import complex_option, method_options, names, protect_inputs
from ccframe.cli.load_options import load_options
from ccframe.cli.output import Output, output_options
from ccframe.cli.running import exclude_options, library_option, run_options, sort_option, tallying
from ccframe.search.request import DEFAULT_TOP


def count_or_all(ctx: click.Context, param: click.Parameter | None, text: str | None) -> int | None:
    if text is None or text.lower() == "all":
        return None
    if not re.fullmatch(r"0*[1-9][0-9]{0,9}", text):
        raise click.BadParameter(f"give a number from 1, or `all`, not {text!r}", param_hint="--top")
    return int(text)


@click.command("search")
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
@library_option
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
@sort_option
@complex_option
@method_options
@click.option(
    "--prefilter", metavar="NAME", help="What chooses templates to align.  [default: the built-in one]"
)
@click.option("--exhaustive", is_flag=True, help="Align every template, without the prefilter.")
@click.option("--split/--no-split", default=True, help="Look for several domains.  [default: split]")
@click.option(
    "--circular/--no-circular",
    default=None,
    help="Look for circular permutations.  [default: among the best hits, unless one matches all]",
)
@click.option(
    "--stats",
    metavar="NAME",
    multiple=True,
    callback=names,
    help="Add statistics: pvalue; kinship; exact, sampled or permutation; or a plugin's.",
)
@click.option("--significant", is_flag=True, help="Apply the paper's Bonferroni filter on both P-values.")
@exclude_options
@click.option("--merge", is_flag=True, help="The queries are predictions of one target: give one list.")
@output_options
@run_options
@load_options
def command(
    queries: tuple[str, ...],
    library: tuple[str, ...],
    method: dict[str, Any],
    output: Output,
    top: str | None,
    merge: bool,
    **keywords: Any,
) -> None:
    """Search a library with structures, maps or sequences.

    A QUERY is a file, a folder, an archive or a Foldseek database. One that cannot be used is reported
    and skipped, and the exit code is then 3. An interrupted search goes on when it is run again.
    """
    if merge and keywords["shard"]:
        raise click.UsageError("--merge needs all the predictions, so it cannot go with --shard")
    if merge and keywords["sort"]:
        raise click.UsageError("--merge orders the hits by their scores, so it cannot go with --sort")
    if merge and keywords["complex"]:
        raise click.UsageError("--merge is for single chains, not for complexes")
    usual = DEFAULT_TOP if keywords["evalue"] is None else None
    keywords["top"] = usual if top is None else count_or_all(click.get_current_context(), None, top)
    protect_inputs([*queries, *library, keywords["db"], keywords["exclude"]], output.path)
    with (
        tallying("Searching") as tally,
        closing(search_many(queries, library, **tally.keywords, **method, **keywords)) as found,
    ):
        if answers := tally.counted(found):
            output.write(merge_hits(answers, keywords["top"]) if merge else answers)
