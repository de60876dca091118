"""The HTML report: one file with its data, style and script, which loads nothing else."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from ccframe.model import Hits, InputError
from ccframe.outputs import Destination, save
from ccframe.report.columns import Printed
from ccframe.report.overlay import COLOURS, contacts, overlay
from ccframe.report.tables import finite
from ccframe.report.terminal import method
from ccframe.report.verdict import CONVINCING_EVALUE, verdicts
from ccframe.store.results import Results

Scores = Mapping[int, np.ndarray]
"""Ranking scores by domain number."""

_COLUMNS = (
    *("rank", "domain", "template", "label", "fold", "fold_name", "rc", "evalue", "qcov", "tcov"),
    *("qstart", "qend", "tstart", "tend", "qauthor", "tauthor", "qaln", "taln"),
    *("npairs", "nident", "rmsd", "qtmscore"),
)
_BINS = 50


def write_report(
    hits: Results | Hits | Iterable[Hits],
    file: Destination,
    *,
    run: int | None = None,
    query: str | None = None,
    top: int = 50,
) -> None:
    """Write a page that shows the `top` hits of each domain of each query.

    From an index, it shows the latest run unless `run` names another, and places each hit among all
    the templates that were aligned. Other hits are placed among themselves.
    """
    if isinstance(hits, Results):
        queries = [_query(one, top, hits.scores(one.info["run"], one)) for one in hits.hits(run, query)]
    else:
        queries = [_query(one, top, _own_scores(one)) for one in ([hits] if isinstance(hits, Hits) else hits)]
    if not queries:
        raise InputError("there is no query to report")
    data = {"queries": queries, "colours": COLOURS, "convincing": CONVINCING_EVALUE}
    page, style, script = (
        files(__name__).joinpath(f"page.{ending}").read_text("utf-8") for ending in ("html", "css", "js")
    )
    text = Template(page).substitute(
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Without a "<", no name can close the element that holds the data.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
    save([text], file)


def _domains(hits: Hits) -> np.ndarray:
    return np.array([domain or 1 for domain in hits.values("domain")], int)


def _own_scores(hits: Hits) -> Scores:
    domains = _domains(hits)
    return {domain: hits.columns[hits.scorer][domains == domain] for domain in set(domains.tolist())}


def _query(hits: Hits, top: int, scores: Scores) -> dict[str, Any]:
    domains = _domains(hits)
    kept = [row for domain in set(domains) for row in np.flatnonzero(domains == domain)[:top]]
    printed = Printed(hits.take(np.sort(np.array(kept, int))))
    columns = {name: [finite(value) for value in printed[name]] for name in _COLUMNS}
    columns["score"] = [finite(value) for value in printed[hits.scorer]]
    columns["domain"] = _domains(printed.hits).tolist()
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    query_contacts = contacts(hits.query)
    sign = 1 if hits.info.get("higher_is_better", True) else -1
    for row, pairwise in zip(rows, printed.pairwise, strict=True):
        layers = overlay(pairwise.hit, query_contacts)
        del layers["query only"]  # the page draws the others over the query's own
        row["layers"] = {name: pairs.ravel().tolist() for name, pairs in layers.items()}
        if row["score"] is not None:
            row["better"] = int((sign * scores[row["domain"]] > sign * row["score"]).sum())
    return {
        "id": hits.query.id,
        "length": len(hits.query),
        "kind": hits.query.kind,
        "method": method(hits),
        "scorer": hits.scorer,
        "librarySize": hits.info.get("library_size"),
        "notes": hits.info.get("notes", []),
        "reported": len(hits),
        "contacts": np.argwhere(query_contacts).ravel().tolist(),
        "domains": [
            {
                "number": verdict.domain or 1,
                "range": verdict.domain_range or f"1-{len(hits.query)}",
                "status": verdict.status,
                "fold": verdict.best and (verdict.best.fold or verdict.best.template),
                "sentences": verdict.sentences(),
            }
            for verdict in verdicts(hits)
        ],
        "histograms": {int(domain): _histogram(values) for domain, values in scores.items()},
        "hits": rows,
    }


def _histogram(values: np.ndarray) -> dict[str, Any]:
    counts, edges = np.histogram(values[np.isfinite(values)], _BINS)
    return {"counts": counts.tolist(), "low": float(edges[0]), "high": float(edges[-1])}
