"""The HTML report: one file with its data, style and script, which loads nothing else."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ccframe.model import Hits, InputError
from ccframe.outputs import Destination, Inputs, protecting, save
from ccframe.report.page.data import PageData
from ccframe.report.page.frame import frame, viewer
from ccframe.store.results import Results

_SCRIPTS = (
    *("dom", "address", "protein", "superposition", "hit", "packing", "data", "table", "verdicts"),
    *("overlay", "alignment", "cartoon", "viewer", "marker", "downloads", "details", "query"),
    *("overview", "main"),
)


def write_report(
    hits: Results | Hits | Iterable[Hits],
    file: Destination,
    *,
    run: int | None = None,
    query: str | None = None,
    top: int = 50,
) -> None:
    """Write a page that shows the `top` hits of each domain of each query, and its runner-up.

    From an index, it shows the latest run unless `run` names another, with the queries that were skipped.
    """
    skipped: Sequence[tuple[str, str]] = ()
    skipped_count = 0
    with protecting() as inputs:
        if isinstance(hits, Results):
            inputs.add(hits.files(run))
            if query is None:  # an index of format 1 has the count alone
                skipped, skipped_count = hits.skipped(run), hits.run(run).skipped
            hits = hits.hits(run, query)
        save(_page([hits] if isinstance(hits, Hits) else hits, top, skipped, skipped_count, inputs), file)


def _page(
    queries: Iterable[Hits], top: int, skipped: Sequence[tuple[str, str]], skipped_count: int, inputs: Inputs
) -> Iterator[str]:
    before, after = frame("ccframe report", "page.html", ["page.css"], _SCRIPTS)
    yield before
    data = PageData(top)
    for hits in queries:
        inputs.add([hits.query.source])
        yield from data.query(hits)
    if not len(data) and not skipped_count:
        raise InputError("there is no query to report")
    yield data.overview(skipped, skipped_count)
    if data.has_coordinates:
        yield viewer()
    yield after
