"""Short lists of things other than hits, such as runs and register errors."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from ccframe.report.terminal import grid
from ccframe.report.text import cell, lines_of, texts


def format_records(names: Sequence[str], rows: Sequence[Sequence[Any]], format: str) -> str:
    """As a table, TSV or JSON."""
    if format == "json":
        return json.dumps([dict(zip(names, row, strict=True)) for row in rows], indent=2) + "\n"
    columns = {name: [row[index] for row in rows] for index, name in enumerate(names)}
    if format == "table":
        return lines_of(grid(columns) if rows else [])
    cells = ([name, *texts(values, "%.6g", cell)] for name, values in columns.items())
    return lines_of(map("\t".join, zip(*cells, strict=True)))
