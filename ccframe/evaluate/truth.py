"""What is known of the queries: their labels, the targets that they predict, and their accuracy."""

from __future__ import annotations

import csv
import math
import operator
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ccframe.build import read_labels
from ccframe.inputs.files import iter_sources
from ccframe.model import InputError, OptionError

_ALIASES = {"labels": "label", "prediction": "query", "id": "query"}
_CONDITION = re.compile(r"\s*(.+?)\s*(<=|>=|!=|=|<|>)\s*(.*)")
_ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


class Entry(NamedTuple):
    """One row: a query, and one or more domains of its target."""

    query: str
    target: str
    labels: tuple[str, ...]
    accuracy: float  # NaN if it is not given
    cells: Mapping[str, str]
    place: str  # for messages


@dataclass(frozen=True)
class Truth:
    entries: tuple[Entry, ...] = field(repr=False)
    # Rows that a subset left out. Hits to such a domain of a judged target are still no false positives.
    others: tuple[Entry, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, given: TruthLike) -> Truth:
        """From a table's path, from labels by query id, or from rows as dicts with a table's columns."""
        if isinstance(given, Truth):
            return given
        if isinstance(given, str | os.PathLike):
            return _read(given)
        if isinstance(given, Mapping):
            given = [
                {"query": query, "label": labels if isinstance(labels, str) else ";".join(labels)}
                for query, labels in given.items()
            ]
        return _checked(_entry(row, f"row {number}") for number, row in enumerate(given, 1))

    def where(self, *conditions: str) -> Truth:
        """The rows that meet every condition, such as `class=FM,FM/TBM`, `group!=7` or `accuracy>=0.3`."""
        entries = self.entries
        for condition in conditions:
            if not (match := _CONDITION.fullmatch(condition)):
                raise OptionError(f"write a condition like class=FM or accuracy>=0.3, not {condition!r}")
            column, sign, value = match[1].lower(), match[2], match[3]
            known = dict.fromkeys(name for entry in self.entries for name in entry.cells)
            if column not in known:
                raise OptionError(f"the queries' table has no column {column!r}, but {', '.join(known)}")
            entries = tuple(entry for entry in entries if _meets(entry, column, sign, value))
        if not entries:
            raise OptionError(f"no row of the queries' table has {' and '.join(conditions)}")
        kept = {entry.place for entry in entries}
        return Truth(entries, self.others + tuple(entry for entry in self.entries if entry.place not in kept))

    def among(self, queries: Iterable[str]) -> Truth:
        """The rows of these queries."""
        wanted = set(queries)
        return replace(self, entries=tuple(entry for entry in self.entries if entry.query in wanted))


TruthLike = (
    Truth | str | os.PathLike[str] | Mapping[str, str | Iterable[str]] | Iterable[Mapping[str, object]]
)


def _meets(entry: Entry, column: str, sign: str, value: str) -> bool:
    cell = entry.cells.get(column, "")
    if sign in _ORDERS:
        return _ORDERS[sign](_number(cell, f"{entry.place}, {column}"), _number(value, f"{column}{sign}"))
    return (cell.lower() in [each.strip() for each in value.lower().split(",")]) == (sign == "=")


def _number(text: str, place: str) -> float:
    if text.upper() in ("", "NA", "N/A", "#N/A", "-"):
        return math.nan
    # These are shares and scores, so a comma is a decimal mark.
    try:
        return float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise InputError(f"{place}: {text!r} is not a number") from None


def _entry(row: Mapping[str, object], place: str) -> Entry:
    cells = {name.lower(): "" if value is None else str(value).strip() for name, value in row.items()}
    for alias, name in _ALIASES.items():
        if alias in cells and name not in cells:
            cells[name] = cells[alias]
    if not cells.get("query"):
        raise InputError(f"{place}: the query is not named")
    cells["target"] = cells.get("target") or cells["query"]
    labels = tuple(filter(None, map(str.strip, cells.get("label", "").split(";"))))
    accuracy = _number(cells.get("accuracy", ""), f"{place}, accuracy")
    return Entry(cells["query"], cells["target"], labels, accuracy, cells, place)


def _checked(entries: Iterable[Entry]) -> Truth:
    truth = Truth(tuple(entries))
    targets: dict[str, str] = {}
    for entry in truth.entries:
        if (target := targets.setdefault(entry.query, entry.target)) != entry.target:
            raise InputError(f"{entry.place}: {entry.query} predicts {entry.target}, but {target} before")
    return truth


def _read(path: str | os.PathLike[str]) -> Truth:
    """A table whose header names the query and the label, or else any that a library takes labels from."""
    files = list(iter_sources(path))
    if len(files) != 1:
        raise InputError(f"{path}: the queries' labels are one table, not {len(files)} files")
    name, lines = files[0].name, files[0].read().text.splitlines(keepends=True)
    if not (found := _header(lines)):
        return Truth.of(read_labels(path).labels)
    start, delimiter, header = found
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    entries = []
    try:
        for cells in rows:
            place = f"{name}, line {start + rows.line_num}"
            if "".join(cells).strip()[:1] in ("", "#") or _names(cells) == header:
                continue
            if "".join(cells[len(header) :]).strip():
                raise InputError(f"{place}: {len(cells)} columns under a header of {len(header)}")
            entries.append(_entry(dict(zip(header, cells, strict=False)), place))
    except csv.Error as error:
        raise InputError(f"{name}, line {start + rows.line_num}: {error}") from error
    if not entries:
        raise InputError(f"{name} has a header, but no rows")
    return _checked(entries)


def _header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    """The number of the header's line, under any title or comments; its delimiter; and its names."""
    for number, line in enumerate(lines[:50], 1):
        for delimiter in "\t,; ":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            if {"query", "label"} <= {_ALIASES.get(name, name) for name in _names(cells)}:
                return number, delimiter, _names(cells)
    return None


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lstrip("#").lower() for cell in cells]
