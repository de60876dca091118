"""Templates to leave out, for every query or for some."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ccframe.model import InputError

EVERY_QUERY = "*"

ExclusionsLike = str | os.PathLike[str] | Mapping[str, Iterable[str]] | Iterable[str]


@dataclass(frozen=True)
class Exclusions:
    templates: Mapping[str, frozenset[str]]  # by query id

    @classmethod
    def of(cls, given: Exclusions | ExclusionsLike | None) -> Exclusions:
        """From a file, from template ids by query id, or from the ids to leave out for every query."""
        if isinstance(given, Exclusions):
            return given
        if isinstance(given, str | os.PathLike):
            return read_exclusions(given)
        by_query = given if isinstance(given, Mapping) else {EVERY_QUERY: () if given is None else given}
        return cls(
            {query: frozenset([ids] if isinstance(ids, str) else ids) for query, ids in by_query.items()}
        )

    def of_query(self, id: str) -> frozenset[str]:
        """Those listed under this very name."""
        return self.templates.get(id, frozenset())

    def for_query(self, id: str) -> frozenset[str]:
        return self.of_query(id) | self.of_query(EVERY_QUERY)


def read_exclusions(path: str | os.PathLike[str]) -> Exclusions:
    """Lines of a query and its templates; or, for every query, one template a line.

    A table whose header names the columns `query` and `template`, as that of hits does, may have others too.
    """
    try:
        text = Path(path).read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: a list of exclusions must be UTF-8 text") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    lines = (line for line in text.splitlines() if not line.lstrip().startswith("#"))
    names = ([name.strip('" ') for name in re.findall(r'"[^"]*"|[^\s,;"]+', line)] for line in lines)
    rows = [list(filter(None, row)) for row in names if any(row)]
    if all(len(row) == 1 for row in rows):
        return Exclusions.of(row[0] for row in rows)
    for start, row in enumerate(rows):
        if {"query", "template"} <= set(header := [name.lower() for name in row]):
            rows = rows[start + 1 :]
            if header != ["query", "template"]:
                rows = [_cells(path, row, header) for row in rows]
            break
    templates: dict[str, set[str]] = {}
    for query, *ids in rows:
        templates.setdefault(query, set()).update(ids)
    return Exclusions.of(templates)


def _cells(path: str | os.PathLike[str], row: list[str], header: list[str]) -> list[str]:
    try:
        return [row[header.index("query")], row[header.index("template")]]
    except IndexError:
        raise InputError(f"{path}: the row {' '.join(row)!r} lacks its query or its template") from None
