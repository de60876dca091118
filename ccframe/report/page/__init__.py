"""The HTML report: one file with its data, style and script, which loads nothing else."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from string import Template

from ccframe.model import Hits, InputError
from ccframe.outputs import Destination, Inputs, protecting, save
from ccframe.report.page.data import PageData, element
from ccframe.report.page.packing import deflated
from ccframe.store.results import Results

# They are joined into one script, in which each may use those before it as it loads.
_SCRIPTS = (
    *("dom", "address", "protein", "superposition", "hit", "data", "table", "verdicts"),
    *("overlay", "alignment", "cartoon", "viewer", "downloads", "details", "query", "overview", "main"),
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
    script = "\n".join(['"use strict";', *(_read(f"script/{name}.js") for name in _SCRIPTS)])
    viewer = _read("vendor/3Dmol-min.js")
    before, after = _read("page.html").split("$data")
    yield Template(before).substitute(style=_read("page.css"), script_hashes=_hashes(script, viewer))
    data = PageData(top)
    for hits in queries:
        inputs.add([hits.query.source])
        yield from data.query(hits)
    if not len(data) and not skipped_count:
        raise InputError("there is no query to report")
    yield data.overview(skipped, skipped_count)
    if data.has_coordinates:
        yield element("3dmol-licence", _read("vendor/3Dmol-LICENSE.txt"))
        yield element("3dmol", deflated(viewer.encode()))
    yield Template(after).substitute(script=script)


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def _hashes(*scripts: str) -> str:
    """The page's security policy lets only these scripts run."""
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    return " ".join(f"'sha256-{digest}'" for digest in digests)
