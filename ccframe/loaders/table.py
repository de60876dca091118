"""Rows of numbers under a preamble, as programs and spreadsheets write them."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

import numpy as np

from ccframe.model import MAX_LENGTH, InputError
from ccframe.plugin import Source

_MAX_LINES = MAX_LENGTH**2 + 1000
_FILLER = ' \t,;|"\x1a'  # all that an empty row of a spreadsheet holds
_NUMBER = re.compile(r"\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)\s*", re.IGNORECASE | re.ASCII)
_SEPARATORS = re.compile(r'[\s,;|"]+')
_WORD = re.compile(r"[^\W\d_]{4}")
# Every file is offered to every loader, so the lines of a structure must be passed over at speed.
_NOT_A_RECORD = re.compile(r"\n(?![A-Z]{3}[A-Z ])(.{1,200})")
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "na", "-", "--", ".", "?", "null", "NULL", "None", "none")
"""What programs, spreadsheets and people write for no value."""
CASP_RECORD = re.compile(r"\W*(PFRMAT|TARGET|AUTHOR|METHOD|REMARK|MODEL|RMODE)\b")


def is_number(field: str) -> bool:
    return _NUMBER.fullmatch(field) is not None


def plain_name(name: str) -> str:
    """A column's name without its case and punctuation."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


@dataclass(frozen=True)
class Table:
    source: Source
    lines: list[str]
    start: int  # the index of the first row in `lines`
    rows: list[str]
    delimiter: str | None  # None for runs of blanks
    header: list[str] | None  # plain names
    ended: bool  # by an END record

    @classmethod
    def peek(cls, source: Source) -> Table:
        """The first few rows alone, to recognise a format by."""
        start = _first_row_of_head(source.head)
        return cls._of(
            source, [] if start is None else source.head.split("\n", start + 3)[: start + 3], start
        )

    @classmethod
    def read(cls, source: Source) -> Table:
        return cls._of(source, split_lines(source), _first_row(source.text))

    @classmethod
    def _of(cls, source: Source, lines: list[str], start: int | None) -> Table:
        start = len(lines) if start is None else start
        rows = [line for line in lines[start:] if line.lstrip(_FILLER)[:1] not in "#"]
        ended = bool(rows) and rows[-1].strip(_FILLER).upper() == "END"
        while rows and rows[-1].strip(_FILLER).upper() in ("END", "ENDMDL"):
            rows.pop()
        if not rows:
            return cls(source, lines, start, rows, None, None, ended)

        delimiter = next((mark for mark in ";|" if mark in rows[0]), None)
        # A comma is a decimal mark only in a row that blanks alone split into numbers.
        if delimiter is None and "," in rows[0] and (len(rows[0].split()) < 3 or re.search(r",\s", rows[0])):
            delimiter = ","
        above = next((line for line in reversed(lines[:start]) if line.strip(_FILLER)), "")
        if delimiter is None and above.count("\t") == rows[0].count("\t") > 0 and " " in above.strip():
            delimiter = "\t"
        if delimiter != "," and b"," in source.data:
            rows = [row.replace(",", ".") for row in rows]
        names = _split(above.lstrip("#"), delimiter)
        fields = max((_split(row, delimiter) for row in rows[:2]), key=lambda row: len(row) == len(names))
        is_header = (
            len(names) == len(fields)
            and names[1:].count("") <= fields.count("")  # or it is a title, padded to the width
            and not CASP_RECORD.match(above)
            and not any(map(is_number, names))
            and (not above.startswith("#") or names[0] == "i")
        )
        header = [plain_name(name) for name in names] if is_header else None
        return cls(source, lines, start, rows, delimiter, header, ended)

    @property
    def preamble(self) -> list[str]:
        return [line.strip(_FILLER) for line in self.lines[: self.start]]

    def fields(self, row: int) -> list[str]:
        return _split(self.rows[row], self.delimiter)

    def typical_row(self) -> list[str]:
        """The fields of the first row or, if that lacks a score that others have, of one of those."""
        rows = [self.fields(row) for row in range(min(len(self.rows), 20))]
        rows = [fields for fields in rows if not self.header or len(fields) == len(self.header)] or rows
        counts = [sum(map(is_number, fields)) for fields in rows]
        full = counts[0] + (counts.count(counts[0] + 1) >= counts.count(counts[0]) / 2)
        return rows[counts.index(full)]

    def without_first_row(self) -> Table:
        return replace(self, start=self.start + 1, rows=self.rows[1:])

    def matrix(self, start: int, stop: int) -> np.ndarray:
        """These columns, which are all numbers. NaN stands for what R and pandas write for it."""
        if start == 0 and self.delimiter is None:
            with suppress(ValueError):
                return np.loadtxt(self.rows, comments=None, ndmin=2)
        return np.array(self.columns(range(start, stop), range(start, stop))[start:stop]).T

    def columns(self, numeric: Sequence[int], optional: Sequence[int] = ()) -> list[np.ndarray]:
        """Every column: these as numbers, the others as their first few characters.

        The `optional` ones are NaN where a row has no value.
        """
        width = len(self.typical_row())
        layout = np.dtype([("", "f8" if column in numeric else "U8") for column in range(width)])
        try:
            records = np.loadtxt(self.rows, layout, None, self.delimiter, quotechar='"', ndmin=1)
        except ValueError:
            return self._columns_by_row(numeric, width, optional)
        if len(records) != len(self.rows):  # an open quote took in the next rows
            return self._columns_by_row(numeric, width, optional)
        return [records[name] for name in layout.names or ()]

    def _columns_by_row(
        self, numeric: Sequence[int], width: int, optional: Sequence[int]
    ) -> list[np.ndarray]:
        """Slow, but it finds the row at fault, and bears with delimiters that trail on some rows only."""
        table = []
        for row in range(len(self.rows)):
            fields = self.fields(row)
            if re.match(r"\W*(END|PFRMAT|MODEL)", self.rows[row]):
                raise self.error("the rows go on after this record; give each prediction its own file", row)
            if len(fields) < width and self.rows[row].count("\t") == width - 1:
                fields = _split(self.rows[row], "\t")
            # Between blanks, an empty last field leaves no trace. In the last row, it may have been cut off.
            if len(fields) == width - 1 and list(optional) == [width - 1] and not self._may_be_cut(row):
                fields.append("")
            if any(fields[width:]) or len(fields) <= max(numeric):
                raise self.error(f"{len(fields)} fields, where other rows have {width}", row)
            for column in numeric:
                if fields[column] in MISSING and column in optional:
                    fields[column] = "nan"
                elif not is_number(fields[column]):
                    raise self.error(f"{fields[column][:30]!r} is not a number", row)
            table.append((fields + [""] * width)[:width])
        return [
            np.array([fields[column] for fields in table], "f8" if column in numeric else "U8")
            for column in range(width)
        ]

    def _may_be_cut(self, row: int) -> bool:
        return row == len(self.rows) - 1 and not self.ended and not self.source.text.endswith("\n")

    def error(self, cause: str, row: int) -> InputError:
        lines = enumerate(self.lines[self.start :], self.start + 1)
        numbers = (number for number, line in lines if line.lstrip(_FILLER)[:1] not in "#")
        return self.source.error(cause, next(islice(numbers, int(row), None)))


def split_lines(source: Source) -> list[str]:
    if source.text.count("\n") > _MAX_LINES:
        raise source.error(f"more lines than a map of {MAX_LENGTH:,} residues, the limit, has pairs")
    return source.text.split("\n")


def _first_row(text: str) -> int | None:
    """The index of its line."""
    row = next((line for line in _NOT_A_RECORD.finditer("\n" + text) if _is_row(line[1])), None)
    return row and text.count("\n", 0, row.start())


_first_row_of_head = lru_cache(maxsize=1)(_first_row)  # several loaders ask in turn


def _is_row(line: str) -> bool:
    if re.search(r"[,;\t]", line):
        line = re.sub(r"(?<=[A-Za-z]) (?=\d)", "_", line)  # "Res 1" is one cell, and no number
    fields = _SEPARATORS.split(line.strip(_FILLER))[:5]
    return (
        not fields[0].startswith(("#", ">"))
        and sum(map(is_number, fields)) >= 2
        and not any(_WORD.search(field) and field not in MISSING for field in fields[:3])
    )


def _split(line: str, delimiter: str | None) -> list[str]:
    if '"' not in line:
        return [field.strip() for field in line.split(delimiter)]
    text = line if delimiter else " ".join(line.split())
    try:
        return [field.strip() for field in next(csv.reader([text], delimiter=delimiter or " "))]
    except csv.Error:
        return [line]
