"""Writes a multiple alignment: as rows of letters, a tree, a table of columns, or superposed structures."""

from __future__ import annotations

import io
import logging
import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ccframe.model import InputError, OptionError
from ccframe.model.family import Family
from ccframe.model.pairwise import GAP
from ccframe.outputs import Destination, protecting, save
from ccframe.report import models
from ccframe.report.page.family import family_page
from ccframe.report.records import format_records, residue_numbers, rounded
from ccframe.report.text import cell, printable

if TYPE_CHECKING:
    import gemmi


def write_family(family: Family, file: Destination = None, format: str | None = None) -> None:
    """Write to a path, a stream or stdout.

    `format` is one of FAMILY_FORMATS, by default that of the path's ending, or else aligned FASTA.
    """
    format = format or format_of(os.fspath(file) if isinstance(file, str | os.PathLike) else "") or "fasta"
    if format not in FAMILY_FORMATS:
        raise OptionError(f"unknown format {format!r}; choose from {', '.join(FAMILY_FORMATS)}")
    with protecting(member.source for member in family.members):
        save([FAMILY_FORMATS[format][0](family)], file)


def format_of(path: str) -> str | None:
    return next(
        (name for name, (_, *ends) in FAMILY_FORMATS.items() if path.lower().endswith(tuple(ends))), None
    )


def _letters(rows: dict[str, str], format: str) -> str:
    from Bio import SeqIO
    from Bio.Seq import Seq
    from Bio.SeqRecord import SeqRecord

    SeqIO.write([SeqRecord(Seq(row), id, "", "") for id, row in rows.items()], text := io.StringIO(), format)
    return text.getvalue()


def _a3m(family: Family) -> str:
    """A column for each residue of the first member, with the others' insertions in lower case."""
    inserted = (family.rows[0] == GAP).tolist()
    rows = {
        id: "".join(
            letter.strip("-").lower() if extra else letter
            for letter, extra in zip(row, inserted, strict=True)
        )
        for id, row in family.sequences.items()
    }
    return _letters(rows, "fasta-2line")


def _newick(family: Family) -> str:
    """Biopython's writer recurses, which a deep tree would not survive."""
    names = (
        id if re.fullmatch(r"[\w.|+-]+", id) else "'{}'".format(id.replace("'", "''")) for id in family.ids
    )
    clades = {number: (name, 0.0) for number, name in enumerate(names)}
    for number, (a, b, distance, _) in enumerate(family.tree.tolist(), len(clades)):
        branches = (f"{text}:{distance / 2 - height:z.5f}" for text, height in (clades.pop(a), clades.pop(b)))
        clades[number] = f"({','.join(branches)})", distance / 2
    return f"{clades.popitem()[1][0]};\n"


def _table(family: Family) -> str:
    measures = {"occupancy": family.occupancy, "agreement": family.agreement, "deviation": family.deviation}
    columns = [range(1, family.rows.shape[1] + 1), *map(rounded, measures.values())]
    for member, row in zip(family.members, family.rows, strict=True):
        columns.append(np.array([*residue_numbers(member), None], object)[row].tolist())
    return format_records(
        ["column", *measures, *map(cell, family.ids)], list(zip(*columns, strict=True)), "tsv"
    )


def _superposed(family: Family) -> gemmi.Structure:
    if not (fits := family.superpositions):
        raise InputError("a superposition needs coordinates, but no member has any")
    if left := len(family.members) - len(fits):
        logging.getLogger("ccframe").info("left out of the superposition, for want of coordinates: %d", left)
    proteins = [family.members[number] for number in fits]
    names = ", ".join(f"{place} is {printable(protein.id)}" for place, protein in enumerate(proteins, 1))
    residues = list(zip(proteins, models.atoms_or_carbons(proteins), strict=True))
    structure = models.structure_of("family", residues, f"Superposed by ccframe. Model {names}.")
    for model, fit in zip(structure, fits.values(), strict=True):
        models.move(model, fit)
    return structure


FAMILY_FORMATS: dict[str, tuple[Callable[[Family], str], *tuple[str, ...]]] = {
    "fasta": (lambda family: _letters(family.sequences, "fasta"), ".afa", ".fasta", ".fa", ".faa", ".fas"),
    "a3m": (_a3m, ".a3m"),
    "stockholm": (lambda family: _letters(family.sequences, "stockholm"), ".sto", ".stk", ".stockholm"),
    "newick": (_newick, ".nwk", ".newick", ".tree"),
    "tsv": (_table, ".tsv"),
    "pdb": (lambda family: models.as_pdb(_superposed(family)), ".pdb"),
    "mmcif": (lambda family: models.as_mmcif(_superposed(family)), ".cif", ".mmcif"),
    "html": (family_page, ".html", ".htm"),
}
"""By name: what makes the text, and the endings of its files."""
