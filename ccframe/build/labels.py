"""Reads classification tables: SCOPe's, CATH's, ECOD's, a plain one by id, or NCBI's taxonomy."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from ccframe.inputs.files import PathLike, iter_sources
from ccframe.model import Classification, InputError, OptionError
from ccframe.model.classification import LEVELS

Rows = list[tuple[int, str]]  # lines that are neither blank nor comments, with their numbers

_FILLER = ' \t,;"'  # all that an empty row of a spreadsheet holds
_SCOPE_LABEL = re.compile(r"[a-z](\.\d+){3}")

_OF_MOLECULES = ("description", "taxid", "taxname")
_NCBI_ROW = re.compile(r"\d+\t\|")  # of nodes.dmp or names.dmp
_NCBI_PARENT = re.compile(r"(?m)^(\d+)\t\|\t(\d+)\t\|\t[a-z][a-z ]*\t\|\t[^|]*\|\t\d+\t")
_NCBI_NAME = re.compile(r"(?m)^(\d+)\t\|\t([^\t]*)\t\|\t[^\t]*\t\|\tscientific name\t")


class _Table(NamedTuple):
    scheme: str | None  # None where the table does not say
    labels: dict[str, str]
    names: dict[str, str]
    aliases: Mapping[str, str] = MappingProxyType({})
    molecules: Mapping[str, dict[str, Any]] = MappingProxyType({})


class _Layout(NamedTuple):
    title: str
    scheme: str
    row: re.Pattern[str]  # with the groups `label` and either `id` or `name`


_LAYOUTS = (
    _Layout(
        "SCOPe's dir.cla",
        "scope",
        re.compile(r"(?P<id>\S+)\s+\S+\s+\S+\s+(?P<label>[a-z](\.\d+){3})\s+\d+\s+cl=.*"),
    ),
    _Layout(
        "SCOPe's dir.des",
        "scope",
        re.compile(r"\d+\s+((cl|cf|sf|fa)\s+(?P<label>\S+)\s+\S+\s+(?P<name>.*)|(dm|sp|px)\s.*)"),
    ),
    _Layout(
        "CATH's domain list", "cath", re.compile(r"(?P<id>\S+)\s+(?P<label>\d+(\s+\d+){3})(\s+[\d.]+){7}")
    ),
    _Layout("CATH's names", "cath", re.compile(r"(?P<label>\d+(\.\d+)*)\s+\S+\s+:(?P<name>.*)")),
)
_ECOD_ROW = re.compile(r"\d+\t(?P<id>[^\t]+)\t[^\t]*\t(?P<label>\d+(\.\d+){2,3})\.?\t.*")
_ECOD_HEADER = re.compile(r"^#?uid\tecod_domain_id\t.*", re.MULTILINE | re.IGNORECASE)
_ECOD_NO_NAME = re.compile(r"|NO_[XHTF]_NAME|F_UNCLASSIFIED")


def read_labels(tables: PathLike | Iterable[PathLike], scheme: str | None = None) -> Classification:
    """The labels and names in one or more tables, each recognised by its content.

    `scheme` says whose labels a plain table holds. Those that look like SCOPe's are taken for them.
    """
    scheme = checked_scheme(scheme)
    labels: dict[str, str] = {}
    names: dict[str, str] = {}
    aliases: dict[str, str] = {}
    molecules: dict[str, dict[str, Any]] = {}
    parents: dict[int, int] = {}
    taxnames: dict[int, str] = {}
    for file in iter_sources(tables):
        if _NCBI_ROW.match(text := file.read().text):
            parents |= {int(taxon): int(parent) for taxon, parent in _NCBI_PARENT.findall(text)}
            taxnames |= {int(taxon): name for taxon, name in _NCBI_NAME.findall(text)}
            continue
        table = _read_table(text, file.name, scheme)
        if scheme and table.scheme not in (None, scheme):
            raise InputError(f"{file.name} holds {table.scheme} labels, which do not go with {scheme} ones")
        for id in labels.keys() & table.labels.keys():
            _set_label(labels, id, table.labels[id], file.name)
        scheme = scheme or table.scheme
        labels |= table.labels
        names |= table.names
        aliases |= table.aliases
        molecules |= {id: molecules.get(id, {}) | about for id, about in table.molecules.items()}
    taxonomy = {taxon: (parents.get(taxon, 0), taxnames.get(taxon, "")) for taxon in parents | taxnames}
    return Classification(scheme or scheme_of(labels.values()), labels, names, aliases, molecules, taxonomy)


def checked_scheme(scheme: str | None) -> str | None:
    if scheme not in (None, *LEVELS):
        raise OptionError(f"unknown scheme {scheme!r}; choose from {', '.join(LEVELS)}")
    return scheme


def scheme_of(labels: Iterable[str]) -> str:
    """Only SCOPe's labels can be told by their look: CATH's and ECOD's are both four numbers."""
    distinct = set(labels)
    return "scope" if distinct and all(map(_SCOPE_LABEL.fullmatch, distinct)) else "plain"


def _read_table(text: str, name: str, scheme: str | None) -> _Table:
    if "\0" in text:
        raise InputError(f"{name} is not a table of labels in UTF-8 text")
    lines = [
        (number, line.strip(" ")) for number, line in enumerate(text.splitlines(), 1) if line.strip(_FILLER)
    ]
    rows = [row for row in lines if not _is_hashed(row[1])]
    hashed = [row for row in lines if re.match(r'"?#[^\s#,;]', row[1])]
    if not rows and not any(re.search("[\t,;]", line) for _, line in hashed):
        raise InputError(f"{name} is empty: a table of labels was expected")
    if any(_ECOD_ROW.fullmatch(line) for _, line in rows[:2]):
        return _read_ecod(text, rows, name)
    for layout in _LAYOUTS:
        if rows and layout.row.fullmatch(rows[0][1].strip()):
            return _read_layout(layout, rows, name)
    return _read_plain(rows, hashed, name, scheme)


def _is_hashed(line: str) -> bool:
    return line.strip(_FILLER).startswith("#")


def _matches(row: re.Pattern[str], rows: Rows, name: str, title: str) -> Iterator[tuple[str, re.Match[str]]]:
    for number, line in rows:
        if not (match := row.fullmatch(line.strip())):
            raise InputError(f"{name}, line {number}: not a whole row of {title}: {line[:60]!r}")
        yield f"{name}, line {number}", match


def _read_layout(layout: _Layout, rows: Rows, name: str) -> _Table:
    table = _Table(layout.scheme, {}, {})
    for place, match in _matches(layout.row, rows, name, layout.title):
        if "id" in layout.row.groupindex:
            _set_label(table.labels, match["id"], ".".join(match["label"].split()), place)
        elif match["name"]:
            table.names[match["label"]] = match["name"].strip()
    return table


def _read_ecod(text: str, rows: Rows, name: str) -> _Table:
    aliases: dict[str, str] = {}
    table = _Table("ecod", {}, {}, aliases)
    header = found[0].lower().split() if (found := _ECOD_HEADER.search(text)) else []
    rows = [row for row in rows if not _ECOD_HEADER.match(row[1])]
    for place, match in _matches(_ECOD_ROW, rows, name, "ECOD's domains.txt"):
        cells = match[0].split("\t")
        label = re.sub(r"^((\d+\.){2}\d+)\.0$", r"\1", match["label"])  # family 0 is none
        aliases[uid := cells[0].zfill(9)] = match["id"]  # ECOD's structure files are named by uid
        for id in (match["id"], uid):
            _set_label(table.labels, id, label, place)
        row, levels = dict(zip(header, cells, strict=False)), label.split(".")
        for depth, level in enumerate("xhtf"[: len(levels)], 1):
            if not _ECOD_NO_NAME.fullmatch(title := row.get(f"{level}_name", "").strip('"')):
                table.names[".".join(levels[:depth])] = title
    return table


def _read_plain(rows: Rows, hashed: Rows, name: str, scheme: str | None) -> _Table:
    """Two columns, id and label; or any number under a header that names `label` or one of _OF_MOLECULES.

    The `hashed` lines start with a # and no blank. Those with cells, no more than the rows, are rows too.
    """
    delimiter = _delimiter([line for _, line in rows or hashed])

    def cells_of(number: int, line: str) -> list[str]:
        try:
            return [
                cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            ]
        except csv.Error as error:
            raise InputError(f"{name}, line {number}: {error}") from error

    width = max(len(cells_of(*row)) for row in rows or hashed)
    rows = sorted(rows + [row for row in hashed if 1 < len(cells_of(*row)) <= width])
    molecules: dict[str, dict[str, Any]] = {}
    table, known = _Table(None, {}, {}, molecules=molecules), ("label", *_OF_MOLECULES)
    header: list[str] = []
    for number, line in rows:
        place, cells = f"{name}, line {number}", cells_of(number, line)
        lowered = [] if header else [cell.lower().lstrip("#").replace(" ", "_") for cell in cells]
        lowered = ["taxid" if cell in ("tax_id", "taxon_id") else cell for cell in lowered]
        if "label" in lowered or (len(lowered) > 1 and set(lowered) & set(known)):
            header = lowered
            table.labels.clear()  # whatever stood above was a title
        elif header:
            row = dict(zip(header, cells, strict=False))
            if any(cells[len(header) :]):
                raise InputError(f"{place}: {len(cells)} columns under a header of {len(header)}")
            id = row.get("id" if "id" in header else next((c for c in header if c not in ("", *known)), ""))
            if id and (about := _molecule(row, place)):
                molecules[id] = about
            if id and (label := row.get("label")):
                _set_label(table.labels, id, label, place)
                for column, named in (("name", label), ("fold_name", _fold(label, scheme))):
                    if row.get(column):
                        table.names[named] = row[column]
        elif any(cells[2:]):
            raise InputError(
                f"{place}: {len(cells)} columns; expected a SCOPe, CATH or ECOD table, "
                "two columns (id, label), or a header that names the label column"
            )
        elif any(cells[1:]):
            if _SCOPE_LABEL.fullmatch(cells[0]) and not _SCOPE_LABEL.fullmatch(cells[1]):
                raise InputError(f"{place}: the label comes first; put the id first, or add a header")
            _set_label(table.labels, cells[0], cells[1], place)
    _drop_prose(table.labels, has_header=bool(header))
    if not (table.labels or molecules):
        raise InputError(f"{name} holds no labels: expected two columns, id and label")
    return table


def _molecule(row: dict[str, str], place: str) -> dict[str, Any]:
    about: dict[str, Any] = {column: row[column] for column in _OF_MOLECULES if row.get(column)}
    if (taxid := about.pop("taxid", "-")).lower() not in ("na", "n/a", "nan", "-"):
        # A spreadsheet or pandas makes 9606.0 of a column with gaps.
        if not (number := re.fullmatch(r"([0-9]{1,9})([.,]0+)?", taxid)):
            raise InputError(f"{place}: a taxid is one of NCBI's numbers, not {taxid!r}")
        about["taxid"] = int(number[1])
    return about


def _drop_prose(labels: dict[str, str], has_header: bool) -> None:
    """A header in other words or a #comment passes for a row, and would hide SCOPe's labels."""
    doubtful = {id for at, id in enumerate(labels) if id.startswith("#") or not (at or has_header)}
    if scheme_of(label for id, label in labels.items() if id not in doubtful) == "scope":
        for id in doubtful:
            if not _SCOPE_LABEL.fullmatch(labels[id]):
                del labels[id]


def _fold(label: str, scheme: str | None) -> str:
    return Classification(scheme or scheme_of([label])).fold(label)


def _delimiter(lines: list[str]) -> str:
    """The one that ends the first cell in most lines. Labels may hold the others."""
    first = (re.search("\t", line) or re.search("[,;]", line) for line in lines[:100])
    return Counter(match[0] if match else " " for match in first).most_common(1)[0][0]


def _set_label(labels: dict[str, str], id: str, label: str, place: str) -> None:
    if labels.setdefault(id, label) != label:
        raise InputError(f"{place}: {id} is labelled {label}, but was {labels[id]} before")
