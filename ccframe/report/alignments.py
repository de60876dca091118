"""A query and its templates as one alignment: FASTA, A3M, or PIR for MODELLER."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from ccframe.model import Hit, Hits, InputError
from ccframe.model.pairwise import GAP, author_range, author_residue, letters, spell
from ccframe.report.text import printable, unique, word

_PIR_WIDTH = 75
# MODELLER needs an archive's member as it would be once unpacked, and takes a colon for the field's end.
_ARCHIVE_OR_DRIVE = re.compile(r".*\.(zip|tgz|tar(\.\w+)?)/|^\w:")


def fasta(hits: Hits) -> Iterator[str]:
    """Whole sequences, so that counting letters gives positions."""
    aligned = _aligned(hits)
    proteins = [hits.query, *(hit.template_map for hit in aligned)]
    for header, protein, row in zip(
        _headers(hits, aligned), proteins, _stack(hits, aligned, whole=True), strict=True
    ):
        yield from (header, spell(protein, row))


def a3m(hits: Hits) -> Iterator[str]:
    """A column for each residue of the query, with the templates' insertions in lower case."""
    aligned = _aligned(hits)
    query_row, *rows = _stack(hits, aligned, whole=False)
    first, *headers = _headers(hits, aligned)
    yield from (first, letters(hits.query))
    for header, hit, row in zip(headers, aligned, rows, strict=True):
        columns = zip(spell(hit.template_map, row), query_row == GAP, strict=True)
        yield header
        yield "".join(letter.strip("-").lower() if inserted else letter for letter, inserted in columns)


def pir(hits: Hits) -> Iterator[str]:
    """Each template from its first aligned residue to its last, then the query."""
    if hits.query.sequence is None:
        raise InputError(
            f"MODELLER needs the sequence of {hits.query.id}; search again with --sequence FASTA"
        )
    aligned = _aligned(hits)
    query_code, *codes = _codes(hits, aligned)
    query_row, *rows = _stack(hits, aligned, whole=False)
    breaks = [_chain_starts(hit, row) for hit, row in zip(aligned, rows, strict=True)]
    every_break = sorted(set().union(*breaks))

    def entry(code: str, fields: list[str], sequence: str, own_breaks: set[int]) -> Iterator[str]:
        marks = ["/" if column in own_breaks else "-" for column in every_break]
        text = "".join(np.insert(list(sequence), np.array(every_break, int), marks)) + "*"
        yield from (f">P1;{code}", ":".join(printable(field).replace(":", "_") for field in fields))
        yield from (text[start : start + _PIR_WIDTH] for start in range(0, len(text), _PIR_WIDTH))
        yield ""

    for code, hit, row, own_breaks in zip(codes, aligned, rows, breaks, strict=True):
        template = hit.template_map
        if template.ca is None:
            raise InputError(
                f"MODELLER needs coordinates, but the template {template.id} holds {template.kind}"
            )
        (chain, start), (last_chain, end) = (author_residue(template, k) for k in hit.alignment[[0, -1], 1])
        file = _ARCHIVE_OR_DRIVE.sub("", template.source) or code
        fields = ["structureX", file, start, chain, end, last_chain, template.id, "", "", ""]
        yield from entry(code, fields, spell(template, row), own_breaks)
    yield from entry(query_code, ["sequence", query_code, *[""] * 8], spell(hits.query, query_row), set())


def _aligned(hits: Hits) -> list[Hit]:
    return [hit for hit in hits if len(hit.alignment)]


def _codes(hits: Hits, aligned: list[Hit]) -> list[str]:
    """Names that differ, though a template may be the query itself or match several domains."""
    taken: set[str] = set()
    return [unique(word(name), taken) for name in [hits.query.id, *(hit.template for hit in aligned)]]


def _headers(hits: Hits, aligned: list[Hit]) -> list[str]:
    query_code, *codes = _codes(hits, aligned)
    headers = [f">{query_code}"]
    for code, hit in zip(codes, aligned, strict=True):
        first, last = hit.alignment[[0, -1], 1]
        where = f"tstart={first + 1} tend={last + 1} tauthor={author_range(hit.template_map, first, last)}"
        headers.append(printable(f">{code} {where} rc={hit.rc:.4f}"))
    return headers


def _stack(hits: Hits, aligned: list[Hit], whole: bool) -> np.ndarray:
    """Rows of positions or GAP, the query's first. Templates meet only through the query's residues."""
    length = len(hits.query)
    room = np.zeros(length + 1, int)  # for insertions before each residue of the query, and after the last
    placed = []
    for hit in aligned:
        i, k = hit.alignment.pairs.T
        positions = np.arange(len(hit.template_map)) if whole else np.arange(k[0], k[-1] + 1)
        # An inserted residue stands just before the next aligned one.
        following = np.searchsorted(k, positions)
        slots = np.append(i, length)[following]
        ahead = np.append(k, positions[-1] + 1)[following] - positions
        np.maximum.at(room, slots, ahead)
        placed.append((positions, slots, ahead))
    columns = np.arange(length + 1) + room.cumsum()
    rows = np.full((len(aligned) + 1, columns[-1]), GAP)
    rows[0, columns[:-1]] = np.arange(length)
    for row, (positions, slots, ahead) in zip(rows[1:], placed, strict=True):
        row[columns[slots] - ahead] = positions
    return rows


def _chain_starts(hit: Hit, row: np.ndarray) -> set[int]:
    """The columns at which the template enters another chain."""
    if hit.template_map.numbering is None:
        return set()
    columns = np.flatnonzero(row != GAP)
    chains = hit.template_map.numbering["chain"][row[columns]]
    return set(columns[1:][chains[1:] != chains[:-1]].tolist())
