"""`ccframe results`: read and tidy the results index."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from ccframe import Hits, Results
from ccframe.analysis.again import all_that_pass
from ccframe.cli.common import protect_inputs
from ccframe.cli.output import Output, db_option, output_options, print_records, records_option, run_option
from ccframe.cli.search import count_or_all
from ccframe.store.results import selected

_evalue_option = click.option(
    "-e", "--evalue", type=click.FloatRange(min=0), metavar="E", help="Only hits with at most this E-value."
)
_top_option = click.option(
    "--top", callback=count_or_all, metavar="N|all", help="Only the best N hits of each query or domain."
)
_template_option = click.option("--template", metavar="ID", help="Only hits to this template.")
_fold_option = click.option("--fold", metavar="LABEL", help="Only hits to this fold, such as a.1.")
_label_option = click.option("--label", metavar="LABEL", help="Only labels that begin with these fields.")


def _selection_options(function: Callable[..., Any]) -> Callable[..., Any]:
    options = [
        db_option,
        run_option,
        click.option("--query", metavar="ID", help="Only this query."),
        click.option("--domain", type=click.IntRange(min=1), metavar="N", help="Only this domain's hits."),
        _template_option,
        _fold_option,
        _label_option,
        _evalue_option,
        click.option(
            "--min-rc", type=click.FloatRange(-1, 1), metavar="RC", help="Only hits with this rc or more."
        ),
        _top_option,
    ]
    for option in reversed(options):
        function = option(function)
    return function


def _selected(
    results: Results, run: int | None, query: str | None, min_rc: float | None, **filters: Any
) -> Iterator[Hits]:
    """With a filter, the queries that it leaves without hits are passed over."""
    filtered = any(value is not None for value in (min_rc, *filters.values()))
    shown, hits = False, None
    evalue, top, kept = filters["evalue"], filters["top"], results.run(run).settings["top"]
    wants_more = evalue is not None and (top is None or kept is None or top > kept)
    for stored in all_that_pass(results, run, query, evalue) if wants_more else results.hits(run, query):
        hits = selected(stored, **filters)
        if min_rc is not None:
            hits = hits.take(hits.columns["rc"] >= min_rc)
        if len(hits) or not filtered:
            shown = True
            yield hits
    if not shown and hits is not None:
        click.echo("No hit passes the filters.", err=True)
        yield hits  # for the header


@click.group("results")
def command() -> None:
    """List, show, export, find, merge and delete stored results."""


@command.command("list")
@db_option
@records_option
def list_runs(db: Path, records_format: str | None) -> None:
    """List the runs, oldest first."""
    with Results(db) as results:
        runs = results.runs()
    fields, settings = ("finished", "queries", "skipped"), ("aligner", "scorer", "mode")
    rows = [
        [
            run.id,
            datetime.fromisoformat(run.started).isoformat(timespec="seconds"),
            *(getattr(run, name) for name in fields),
            *(run.settings.get(name) for name in settings),
            " ".join(library["path"] for library in run.libraries),
            " ".join(run.inputs),
        ]
        for run in runs
    ]
    print_records(["run", "started", *fields, *settings, "libraries", "inputs"], rows, records_format)


@command.command()
@_selection_options
@output_options
def show(db: Path, output: Output, **selection: Any) -> None:
    """Show or export a run's hits, all or some.

    The ending of --output chooses a format: .tsv, .json and .m8 for tables, .fasta, .a3m and .pir
    for alignments, .pdb and .cif for threaded models. If more hits may pass -e than the run kept,
    their queries are searched again.
    """
    with Results(db) as results:
        protect_inputs([db, *results.files(selection["run"])], output.path)
        output.write(_selected(results, **selection))


command.add_command(show, "export")


@command.command()
@db_option
@_template_option
@_fold_option
@_label_option
@_evalue_option
@_top_option
@click.option("--run", type=int, metavar="N", help="Look in this run only.  [default: all]")
@records_option
def find(db: Path, records_format: str | None, **filters: Any) -> None:
    """Find every query that hit a fold or a template, by its best such hit."""
    if all(filters[name] is None for name in ("template", "fold", "label")):
        raise click.UsageError("say what to find, with --fold, --label or --template")
    with Results(db) as results:
        rows = results.find(**filters)
    names = (
        "run",
        "query",
        "domain_range",
        "template",
        "label",
        "rank",
        "fold_score",
        "rc",
        "evalue",
        "prob",
    )
    # An index of an earlier format lacks the newer columns.
    print_records(names, [list(map(row.get, names)) for row in rows], records_format)
    if not rows:
        click.echo("No query has such a hit among those that were reported.", err=True)


@command.command()
@db_option
@click.option("--run", type=int, metavar="N", required=True, help="The run to delete.")
@click.option("--query", metavar="ID", help="Delete only this query's hits.")
def delete(db: Path, run: int, query: str | None) -> None:
    """Delete a run, or one query's hits."""
    with Results(db) as results:
        results.delete(run, query)
    click.echo(f"Deleted {'' if query is None else f'query {query!r} of '}run {run} from {db}.", err=True)


@command.command()
@click.argument("sources", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="INDEX...")
@click.option(
    "--db",
    "-o",
    type=click.Path(path_type=Path),
    default="ccframe.db",
    show_default=True,
    help="The index to add them to, which is made if need be.",
)
def merge(sources: tuple[Path, ...], db: Path) -> None:
    """Copy other indexes into one. The shards of one search become one run."""
    with Results(db, create=True) as results:
        results.merge(*sources)
        click.echo(f"Runs now in {db}: {len(results.runs())}.", err=True)
