"""Writes hits in any format, query by query, so that a long run needs no more memory than a short one."""

from __future__ import annotations

import json
import logging
import math
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from ccframe.model import Hit, Hits, OptionError
from ccframe.report import terminal
from ccframe.report.columns import BLAST, Printed, check_names, stored_names
from ccframe.report.text import cell, printable
from ccframe.report.verdict import verdicts

JSON_VERSION = 1  # of schemas/hits.schema.json
FORMATS = ("table", "tsv", "json", "blast")

_log = logging.getLogger("ccframe")


def write(
    hits: Hit | Hits | Iterable[Hits],
    file: str | os.PathLike[str] | TextIO | None = None,
    format: str = "tsv",
    *,
    columns: Sequence[str] | None = None,
    by_fold: bool = False,
) -> None:
    """Write one hit, one query's hits or many queries' to a path, a stream or stdout.

    `columns` chooses the columns, and `by_fold` keeps the best hit of each fold.
    """
    if format not in FORMATS:
        raise OptionError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if isinstance(hits, Hit):
        queries = _checked([hits.alone], columns, by_fold=False)
    else:
        queries = _checked([hits] if isinstance(hits, Hits) else hits, columns, by_fold)
        if format not in ("table", "json"):
            queries = _announced(queries)
    if format == "table":
        layout = terminal.card if isinstance(hits, Hit) else terminal.table
        pieces: Iterator[str] = (_lines(layout(one, columns)) for one in queries)
    elif format == "json":
        pieces = _json(queries, columns)
    else:
        pieces = _separated(queries, columns, blast=format == "blast")
    first = next(pieces, "")  # a search that cannot start leaves an existing file as it was
    with ExitStack() as stack:
        if isinstance(file, str | os.PathLike):
            file = stack.enter_context(Path(file).open("w", encoding="utf-8"))
        for piece in chain([first], pieces):
            print(piece, end="", file=file or sys.stdout, flush=True)


def _checked(queries: Iterable[Hits], columns: Sequence[str] | None, by_fold: bool) -> Iterator[Hits]:
    for hits in queries:
        hits = hits.by_fold() if by_fold else hits
        check_names(columns or (), hits)
        yield hits


def _announced(queries: Iterable[Hits]) -> Iterator[Hits]:
    """For formats that have no place for a verdict."""
    for hits in queries:
        if _log.isEnabledFor(logging.INFO):
            for verdict in verdicts(hits):
                _log.info("%s", printable(f"{hits.query.id}: {verdict}"))
        yield hits


def _lines(lines: Iterable[str]) -> str:
    return "\n".join([*lines, ""])


def _separated(queries: Iterable[Hits], names: Sequence[str] | None, blast: bool) -> Iterator[str]:
    # BLAST's readers split at any space, and awk takes an empty E-value for a small one.
    missing = "nan" if blast else ""
    for number, hits in enumerate(queries):
        names = names or (BLAST if blast else [*stored_names(hits), "scorer", "representation"])
        printed = Printed(hits)
        rows = zip(*(printed.texts(name, "%.6g", cell, missing) for name in names), strict=True)
        yield _lines(map("\t".join, rows if blast or number else chain([names], rows)))


def _json(queries: Iterable[Hits], names: Sequence[str] | None) -> Iterator[str]:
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
        "length": len(hits.query),
        "info": {key: value for key, value in hits.info.items() if key != "leading_folds"},
        "verdicts": [{**asdict(one), "status": one.status, "text": str(one)} for one in verdicts(hits)],
        "hits": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
    }


def finite(value: Any) -> Any:
    """JSON has no infinity."""
    return None if isinstance(value, float) and not math.isfinite(value) else value
