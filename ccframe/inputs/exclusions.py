"""Templates to leave out, for every query or for some."""

from __future__ import annotations

import csv
import logging
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ccframe.model import InputError

EVERY_QUERY = "*"
_KEPT_AS_TEXT = re.compile(
    r"""^'(?=\s*[=+\-@"])"""
)  # the apostrophe that a TSV of hits puts before a formula

ExclusionsLike = str | os.PathLike[str] | Mapping[str, Iterable[str]] | Iterable[str]
Held = Callable[[Collection[str]], set[str]]  # those of some ids that are templates

_log = logging.getLogger("ccframe")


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

    def check_templates(self, held: Held) -> None:
        ids = frozenset().union(*self.templates.values())
        if unknown := ids - held(ids):
            _log.warning(
                "%d of the %d templates to exclude are in no library, such as %s",
                *(len(unknown), len(ids), min(unknown)),
            )

    def check_queries(self, unseen: set[str], held: Held) -> None:
        """`unseen` are the queries that it names and that a whole search did not have."""
        if unseen and unseen == self.templates.keys() - {EVERY_QUERY}:
            _log.warning(
                "the list of exclusions names none of the queries, but others such as %s", min(unseen)
            )
        if misread := held([name for name in unseen if not self.templates[name]]):
            name = min(misread)
            _log.warning("%s was read as a query; to exclude it for every query, write '* %s'", name, name)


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
    lines = text.splitlines()
    for start, line in enumerate(lines):
        if not _is_comment(line) and {"query", "template"} <= {name.lower() for name in _names(line)}:
            return _by_query(_table_rows(path, line, lines[start + 1 :]))
    rows = [row for line in lines if not _is_comment(line) and (row := _names(line))]
    return Exclusions.of(row[0] for row in rows) if all(len(row) == 1 for row in rows) else _by_query(rows)


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _names(line: str) -> list[str]:
    return list(filter(None, (name.strip('" ') for name in re.findall(r'"[^"]*"|[^\s,;"]+', line))))


def _table_rows(path: str | os.PathLike[str], header: str, lines: list[str]) -> Iterator[list[str]]:
    """Each row's query and templates. Only what parts the header parts cells, so ids may hold blanks."""
    mark = next((each for each in "\t,;" if each in header), None)
    names, *rows = (
        csv.reader([header, *lines], delimiter=mark, skipinitialspace=True)
        if mark
        else map(_names, [header, *lines])
    )
    names = [name.strip().lower() for name in names]
    if not {"query", "template"} <= set(names):
        raise InputError(f"{path}: the header must part `query` and `template` as it does its other names")
    query, template = names.index("query"), names.index("template")
    for row in rows:
        cells = [_KEPT_AS_TEXT.sub("", cell.strip()) for cell in row]
        if not any(cells) or (_is_comment(cells[0]) and not any(cells[1:])):
            continue
        if len(cells) <= max(query, template):
            raise InputError(f"{path}: the row {' '.join(cells)!r} lacks its query or its template")
        further = cells[2:] if names == ["query", "template"] else []
        yield [cells[query], *filter(None, [cells[template], *further])]


def _by_query(rows: Iterable[list[str]]) -> Exclusions:
    templates: dict[str, set[str]] = {}
    for query, *ids in rows:
        templates.setdefault(query, set()).update(ids)
    return Exclusions.of(templates)
