"""`ccframe evaluate`"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from itertools import chain, product
from pathlib import Path
from typing import Any

import click

from ccframe.cli.common import protect_inputs
from ccframe.cli.output import db_option, print_records, records_option
from ccframe.evaluate import Row, evaluate_runs, save_plots, summarise
from ccframe.evaluate.summary import ERRORS, TOPS
from ccframe.model.classification import LEVELS

# Measures by the start of their names, and the title of the table that a terminal shows them in.
_TABLES = {
    "top": "Share of targets with a relative among the top hits",
    "average_precision": "Mean average precision",
    "sensitivity": "Sensitivity up to the first false positive",
    "strict_coverage": "Share of relatives found at so many errors a target; any other hit is an error",
    "lenient_coverage": "Share of relatives found at so many errors a target; only other folds are errors",
    "median_rank": "Ranks of relatives",
    "rank_shift": "Median change in a relative's rank, with Wilcoxon's signed-rank test",
    "median_z_related": "Alignment quality with relatives",
    "median_z_unrelated": "Alignment quality with other folds",
    "spearman": "Prediction accuracy against the first relative's rank; negative is as expected",
    "cpu_seconds": "Time for a query",
}


@click.command("evaluate")
@db_option
@click.option(
    "--run",
    "runs",
    type=int,
    multiple=True,
    metavar="N",
    help="Repeat it to compare others with the first.  [default: the latest]",
)
@click.option("--labels", metavar="TABLE", help="The queries' labels.  [default: theirs in the library]")
@click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="Only such rows of TABLE; also != < >.")
@click.option("--searched-only", is_flag=True, help="Leave out rows of TABLE that no run searched.")
@click.option("--merge/--no-merge", default=True, help="Merge predictions of a target.  [default: merge]")
@click.option("--exclude", metavar="FILE", help="Templates to leave out, as for search.")
@click.option("--level", metavar="NAME", help="Only this level, such as fold, topology or H.")
@click.option("--without", metavar="NAME", help="Only with templates that share this level taken out.")
@click.option(
    "--top",
    "tops",
    type=click.IntRange(min=1),
    multiple=True,
    default=TOPS,
    show_default=True,
    metavar="K",
    help="The ranks to give rates for.",
)
@click.option(
    "--errors",
    type=click.FloatRange(0, 1e9),
    multiple=True,
    default=ERRORS,
    show_default=True,
    metavar="N",
    help="The errors a target to give coverage at.",
)
@click.option("--significant", is_flag=True, help="Also judge each run after the paper's filter.")
@click.option(
    "-e", "--evalue", type=click.FloatRange(min=0), metavar="E", help="Also after this E-value cut."
)
@click.option("--scheme", type=click.Choice(list(LEVELS)), help="Whose labels, if the library does not say.")
@click.option("-l", "--library", "libraries", multiple=True, metavar="LIB.h5", help="If it has moved.")
@click.option("--plots", type=click.Path(file_okay=False, path_type=Path), help="Draw plots in this folder.")
@records_option
def command(
    db: Path,
    level: str | None,
    without: str | None,
    tops: tuple[int, ...],
    errors: tuple[float, ...],
    plots: Path | None,
    records_format: str | None,
    **keywords: Any,
) -> None:
    """Judge stored searches by a classification's labels.

    Only reported hits are judged, so search with --top all.
    """
    protect_inputs([db, keywords.get("labels"), keywords.get("exclude")])
    evaluations = evaluate_runs(db, **keywords)
    rows = summarise(
        evaluations, level=level, without=without, tops=sorted(set(tops)), errors=sorted(set(errors))
    )
    if not any(row.level for row in rows):
        raise click.ClickException("no query has a relative in the library; are the labels of one scheme?")
    if records_format == "table" or (records_format is None and sys.stdout.isatty()):
        _print_tables(rows)
    else:
        print_records(Row._fields, rows, records_format)
    if plots:
        paths = save_plots(evaluations, plots, level=level, without=without)
        click.echo(f"Plots: {', '.join(map(str, paths)) or 'nothing to draw'}", err=True)


def _print_tables(rows: Sequence[Row]) -> None:
    """For people: a table for each kind of measure and one for its differences, with methods together."""
    for (measure, title), against in product(_TABLES.items(), dict.fromkeys(row.against for row in rows)):
        settings: dict[object, dict[str, dict[str, Any]]] = {}
        for row in rows:
            if row.measure.startswith(measure) and row.against == against:
                setting = {"level": row.level, "without": row.without, "domain": row.domain}
                methods = settings.setdefault(tuple(setting.values()), {})
                record = methods.setdefault(row.method, setting | {"method": row.method, "n": row.n})
                record |= {row.measure: _value(row), "P": row.pvalue, "adjusted P": row.adjusted_pvalue}
        if records := [record for methods in settings.values() for record in methods.values()]:
            filled = {name for record in records for name, value in record.items() if value is not None}
            names = [name for name in dict.fromkeys(chain(*records)) if name in filled]
            click.echo(f"{title}: minus {against}" if against else title)
            print_records(names, [[record.get(name) for name in names] for record in records], "table")
            click.echo()
    click.echo("In brackets: 95% bootstrap intervals.")


def _value(row: Row) -> str:
    if row.value is None:
        return "past the last hit"
    return f"{row.value:.4g}" if row.low is None else f"{row.value:.3f} ({row.low:.2f}, {row.high:.2f})"
