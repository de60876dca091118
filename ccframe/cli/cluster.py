"""`ccframe cluster`"""

from __future__ import annotations

import logging
from typing import Any

import click

from ccframe.analysis.clustering import LEVELS, cluster
from ccframe.cli.common import protect_inputs, threads_option
from ccframe.cli.load_options import load_options
from ccframe.cli.running import scheduler_option, tallying
from ccframe.outputs import save
from ccframe.report.text import cell


@click.command("cluster")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option(
    "--level",
    type=click.Choice(list(LEVELS)),
    default="superfamily",
    show_default=True,
    help="How tight the clusters are.",
)
@click.option(
    "--tmscore",
    type=float,
    metavar="TM",
    help="Instead of a level: group by structure alone, each within this TM-score of its representative.",
)
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="Write to this file instead of stdout.")
@threads_option
@scheduler_option
@load_options
def command(sources: tuple[str, ...], output: str | None, **keywords: Any) -> None:
    """Group structures, maps or sequences. Each line has a representative and a member.

    A SOURCE is as a query of `search`, or else there is just one, a library. Chains are taken whole.
    """
    protect_inputs(sources, output)
    with tallying("Clustering") as tally:
        clusters = cluster(sources, **tally.keywords, **keywords)
        pairs = ((first, member) for first, members in clusters.items() for member in members)
        save((f"{cell(first)}\t{cell(member)}\n" for first, member in tally.counted(pairs) or ()), output)
        alone = sum(len(members) == 1 for members in clusters.values())
        counts = f"{len(clusters):,} clusters of {tally.done:,} members; singletons: {alone:,}"
        logging.getLogger("ccframe").info("%s", counts)
