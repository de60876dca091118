"""Hits for programs to read: TSV, BLAST's table and JSON, each in pieces of one query."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from typing import Any

from ccframe.model import Hits
from ccframe.report.columns import BLAST, Printed, stored_names
from ccframe.report.text import cell, lines_of, texts
from ccframe.report.verdict import verdicts

JSON_VERSION = 2  # of schemas/hits.schema.json


def separated(queries: Iterable[Hits], names: Sequence[str] | None, blast: bool) -> Iterator[str]:
    # BLAST's readers split at any space, and awk takes an empty E-value for a small one.
    missing = "nan" if blast else ""
    for number, hits in enumerate(queries):
        names = names or (BLAST if blast else [*stored_names(hits), "scorer", "representation", "copies"])
        printed = Printed(hits)
        rows = zip(*(texts(printed[name], "%.6g", cell, missing) for name in names), strict=True)
        yield lines_of(map("\t".join, rows if blast or number else chain([names], rows)))


def as_json(queries: Iterable[Hits], names: Sequence[str] | None) -> Iterator[str]:
    opening = f'{{"schema": "ccframe-hits", "version": {JSON_VERSION}, "queries": ['
    before = opening
    for hits in queries:
        yield f"{before}\n{json.dumps(_json_query(hits, names or stored_names(hits)))}"
        before = ","
    yield f"{opening if before is opening else ''}\n]}}\n"


def _json_query(hits: Hits, names: Sequence[str]) -> dict[str, Any]:
    printed = Printed(hits)
    columns = {name: [finite(value) for value in printed[name]] for name in names}
    columns["alignment"] = [(alignment.pairs + 1).tolist() for alignment in hits.alignments]
    return {
        "query": hits.query.id,
        "description": hits.query.description or None,
        "length": len(hits.query),
        "sequence": hits.query.sequence,
        "info": dict(hits.info),
        "verdicts": [
            {**asdict(one, dict_factory=_finite_fields), "status": one.status, "text": str(one)}
            for one in verdicts(hits)
        ],
        "hits": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
    }


def _finite_fields(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: finite(value) for name, value in fields}


def finite(value: Any) -> Any:
    """JSON has no infinity."""
    return None if isinstance(value, float) and not math.isfinite(value) else value
