"""Short lists of things other than hits, such as runs and register errors."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from ccframe.model import Map
from ccframe.report.terminal import grid
from ccframe.report.text import cell, lines_of, texts


def rounded(values: np.ndarray) -> list[float | None]:
    """To three decimals, with None for NaN."""
    return [None if value != value else value for value in values.round(3).tolist()]


def residue_numbers(protein: Map) -> list[str]:
    """As the protein's own file has them, such as `60A`; or `B:60A` where it has several chains."""
    numbering = protein.own_numbering()
    has_several = (numbering["chain"] != numbering["chain"][:1]).any()
    return [
        f"{chain.decode().strip()}:" * int(has_several) + f"{number}{insertion.decode().strip()}"
        for chain, number, insertion in numbering.tolist()
    ]


def format_records(names: Sequence[str], rows: Sequence[Sequence[Any]], format: str) -> str:
    """As a table, TSV or JSON."""
    if format == "json":
        return json.dumps([dict(zip(names, row, strict=True)) for row in rows], indent=2) + "\n"
    columns = {name: [row[index] for row in rows] for index, name in enumerate(names)}
    if format == "table":
        return lines_of(grid(columns) if rows else [])
    cells = ([name, *texts(values, "%.6g", cell)] for name, values in columns.items())
    return lines_of(map("\t".join, zip(*cells, strict=True)))
