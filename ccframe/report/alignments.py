"""A query and its templates as one alignment: FASTA, A3M, or PIR for MODELLER."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from ccframe.model import Hit, Hits, InputError, Map
from ccframe.model.pairwise import GAP, author_residue, letters, rolled, spell, unrolled
from ccframe.report.models import residues_from_files, unpacked_name
from ccframe.report.text import printable, unique, word

Aligned = tuple[Map, np.ndarray]
"""A template, and its pairs with the query."""

_PIR_WIDTH = 75

_log = logging.getLogger("ccframe")


def fasta(hits: Hits) -> Iterator[str]:
    """Whole sequences, so that counting letters gives positions."""
    aligned = _aligned(hits)
    proteins = [hits.query, *(hit.template_map for hit in aligned)]
    rows = _stack(hits.query, [(hit.template_map, hit.alignment.pairs) for hit in aligned], whole=True)
    for header, protein, row in zip(_headers(hits.query, aligned), proteins, rows, strict=True):
        yield from (header, spell(protein, row))


def a3m(hits: Hits) -> Iterator[str]:
    """A column for each residue of the query, with the templates' insertions in lower case."""
    aligned = _aligned(hits)
    query_row, *rows = _stack(hits.query, [(hit.template_map, hit.alignment.pairs) for hit in aligned])
    first, *headers = _headers(hits.query, aligned)
    yield from (first, letters(hits.query))
    for header, hit, row in zip(headers, aligned, rows, strict=True):
        columns = zip(spell(hit.template_map, row), query_row == GAP, strict=True)
        yield header
        yield "".join(letter.strip("-").lower() if inserted else letter for letter, inserted in columns)


def pir(hits: Hits) -> Iterator[str]:
    """Each template from its first aligned residue to its last, then the query.

    MODELLER reads a template in its file's order, so each side of a circular cut is an entry of its own.
    """
    query = hits.query
    if query.sequence is None:
        raise InputError(f"MODELLER needs the sequence of {query.id}; search again with --sequence FASTA")
    aligned = _aligned(hits)
    ignored = _ignored_by_modeller([hit.template_map for hit in aligned])
    sides = [(hit.template_map, side.pairs) for hit in aligned for side in hit.alignment.segments()]
    sides = [(template, pairs[~np.isin(pairs[:, 1], ignored[template])]) for template, pairs in sides]
    sides = [(template, pairs) for template, pairs in sides if len(pairs)]
    templates = [template for template, _ in sides]
    stack = _stack(query, sides)
    for template, row in zip(templates, stack[1:], strict=True):
        row[np.isin(row, ignored[template])] = GAP
    query_row, *rows = stack[:, (stack != GAP).any(axis=0)]
    query_code, *codes = _codes([query, *templates])
    breaks = list(map(_chain_starts, templates, rows))
    every_break = sorted(set().union(*breaks))

    def entry(code: str, fields: list[str], sequence: str, own_breaks: set[int]) -> Iterator[str]:
        marks = ["/" if column in own_breaks else "-" for column in every_break]
        text = "".join(np.insert(list(sequence), np.array(every_break, int), marks)) + "*"
        yield from (f">P1;{code}", ":".join(printable(field).replace(":", "_") for field in fields))
        yield from (text[start : start + _PIR_WIDTH] for start in range(0, len(text), _PIR_WIDTH))
        yield ""

    for code, (template, pairs), row, own_breaks in zip(codes, sides, rows, breaks, strict=True):
        (chain, start), (last_chain, end) = (author_residue(template, k) for k in pairs[[0, -1], 1])
        file = unpacked_name(template) or code
        fields = ["structureX", file, start, chain, end, last_chain, template.id, "", "", ""]
        yield from entry(code, fields, spell(template, row), own_breaks)
    yield from entry(query_code, ["sequence", query_code, *[""] * 8], spell(query, query_row), set())


def _ignored_by_modeller(templates: Sequence[Map]) -> dict[Map, list[int]]:
    """The positions of HETATM residues other than MSE. Only the files can tell: a map holds their parents."""
    ignored: dict[Map, list[int]] = {}
    absent = []
    for template, residues in zip(templates, residues_from_files(templates), strict=True):
        if template.ca is None:
            raise InputError(
                f"MODELLER needs coordinates, but the template {template.id} holds {template.kind}"
            )
        ignored[template] = [k for k, one in enumerate(residues) if one.het_flag == "H" and one.name != "MSE"]
        if not residues:
            absent.append(unpacked_name(template) or template.id)
    if absent:
        _log.warning(
            "%d of the templates' files are not at hand, such as %s, so their HETATM residues are spelt out, "
            "which MODELLER refuses; write the alignment where the files are",
            *(len(absent), printable(absent[0])),
        )
    return ignored


def _aligned(hits: Hits) -> list[Hit]:
    return [hit for hit in hits if len(hit.alignment)]


def _codes(proteins: Sequence[Map]) -> list[str]:
    """Names that differ, though a template may be the query itself or match several domains."""
    taken: set[str] = set()
    return [unique(word(protein.id), taken) for protein in proteins]


def _headers(query: Map, aligned: list[Hit]) -> list[str]:
    query_code, *codes = _codes([query, *(hit.template_map for hit in aligned)])
    headers = [f">{query_code}"]
    for code, hit in zip(codes, aligned, strict=True):
        i, k = hit.alignment.pairs.T + 1
        circular = f" qcut={i[cut]} tfirst={k[0]}" if (cut := hit.alignment.cut) else ""
        where = f"tstart={k.min()} tend={k.max()} tauthor={hit.tauthor}"
        headers.append(printable(f">{code} {where} rc={hit.rc:.4f}{circular}"))
    return headers


def _stack(query: Map, aligned: Sequence[Aligned], whole: bool = False) -> np.ndarray:
    """Rows of positions or GAP, the query's first. Templates meet only through the query's residues.

    A circularly permuted template starts at its first aligned residue, and goes on from its end to its start.
    """
    length = len(query)
    room = np.zeros(length + 1, int)  # for insertions before each residue of the query, and after the last
    placed = []
    for template, pairs in aligned:
        i, k = unrolled(pairs, len(template)).T
        origin = k[0] if k[-1] >= len(template) else 0
        positions = origin + np.arange(len(template)) if whole else np.arange(k[0], k[-1] + 1)
        # An inserted residue stands just before the next aligned one.
        following = np.searchsorted(k, positions)
        slots = np.append(i, length)[following]
        ahead = np.append(k, positions[-1] + 1)[following] - positions
        np.maximum.at(room, slots, ahead)
        placed.append((rolled(positions, len(template)), slots, ahead))
    columns = np.arange(length + 1) + room.cumsum()
    rows = np.full((len(aligned) + 1, columns[-1]), GAP)
    rows[0, columns[:-1]] = np.arange(length)
    for row, (positions, slots, ahead) in zip(rows[1:], placed, strict=True):
        row[columns[slots] - ahead] = positions
    return rows


def _chain_starts(template: Map, row: np.ndarray) -> set[int]:
    """The columns at which the template enters another chain."""
    columns = np.flatnonzero(row != GAP)
    chains = template.own_numbering()["chain"][row[columns]]
    return set(columns[1:][chains[1:] != chains[:-1]].tolist())
