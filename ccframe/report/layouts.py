"""Chains and their domains as a table, GFF3, a PyMOL script, or a structure file for each domain."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from ccframe.analysis.annotation import Annotation, Layout, ProteinAnnotation
from ccframe.inputs import atoms_of, find_again
from ccframe.inputs.atoms import unnamed_chains
from ccframe.inputs.notes import Notes
from ccframe.model import Map
from ccframe.outputs import save
from ccframe.report.models import as_mmcif, as_pdb
from ccframe.report.records import format_records
from ccframe.report.tables import finite
from ccframe.report.text import lines_of, printable, unique, word

Row = Annotation | ProteinAnnotation

ENDINGS = {
    "table": (".table.txt",),
    "tsv": (".tsv",),
    "json": (".json",),
    "gff3": (".gff3", ".gff"),
    "pymol": (".pml",),
}

_IN_A_TERMINAL = (
    *("query", "domain", "domain_range", "length", "plddt", "verdict", "domains", "coverage"),
    *("fold", "folds", "template", "evalue", "qtmscore", "closest_qtmscore", "copies", "reason"),
    *("fold_name", "fold_names", "description", "template_description"),
)
_IN_GFF_FIELDS = ("query", "position_range", "length", "evalue")
_COLOURS = ("marine", "orange", "forest", "hotpink", "yellow", "cyan", "firebrick", "purple", "wheat", "lime")
_PYMOL_FORMATS = {"mmCIF": "cif", "BinaryCIF": "bcif", "PQR": "pqr"}
_NO_OTHERS = "not (polymer.nucleic or solvent)"  # which may share the protein's chain and numbers
_FILES_AT_ONCE = 200  # are found again together, since that takes a pass through their archive

_log = logging.getLogger("ccframe")


def formatted(layouts: Iterable[Layout], format: str, columns: Sequence[str]) -> Iterator[str]:
    """In one of the formats of ENDINGS, chain by chain where it allows. Tables have these `columns`.

    If they are those of a ProteinAnnotation, each chain has one row.
    """

    def rows_of(layout: Layout) -> Sequence[Row]:
        return [layout.summary()] if columns == ProteinAnnotation._fields else layout.rows

    if format == "gff3":
        yield "##gff-version 3\n"
        taken: set[str] = set()
        yield from (lines_of(_gff3(layout, unique(layout.chain.id, taken))) for layout in layouts)
    elif format == "pymol":
        yield from _pymol(layouts)
    elif format == "tsv":
        yield format_records(columns, [], format)
        yield from (_table(rows_of(layout), columns, format).partition("\n")[2] for layout in layouts)
    else:
        rows = [row for layout in layouts for row in rows_of(layout)]
        if format == "table":
            columns = [
                name for name in _IN_A_TERMINAL if any(getattr(row, name, None) is not None for row in rows)
            ]
        yield _table(rows, columns, format)


def _table(rows: Sequence[Row], columns: Sequence[str], format: str) -> str:
    return format_records(columns, [[finite(getattr(row, name)) for name in columns] for row in rows], format)


def _gff3(layout: Layout, name: str) -> Iterator[str]:
    """A line for each segment, by position in the chain. Those of one domain share its ID."""
    sequence = quote(name, safe=":^*$@!+?|").replace("~", "%7E")
    yield f"##sequence-region {sequence} 1 {len(layout.chain)}"
    for row in layout.rows:
        values: dict[str, Any] = {
            "ID": f"{name}_domain{row.domain}",
            "Name": row.fold_name or row.fold or row.reason,
        }
        values |= {key: value for key, value in row._asdict().items() if key not in _IN_GFF_FIELDS}
        texts = {key: f"{value:.4g}" if isinstance(value, float) else value for key, value in values.items()}
        attributes = ";".join(
            f"{key}={quote(str(text), safe=' :/()+')}" for key, text in texts.items() if text is not None
        )
        score = "." if row.evalue is None else f"{row.evalue:.3g}"
        kind = "polypeptide_domain" if row.is_domain else "polypeptide_region"
        for segment in row.position_range.split(","):
            yield "\t".join([sequence, "ccframe", kind, *segment.split("-"), score, ".", ".", attributes])


def _pymol(layouts: Iterable[Layout]) -> Iterator[str]:
    """An object for each file, and a coloured selection for each domain. What is in none stays grey."""
    objects: dict[str, str] = {}
    notes = Notes(logging.WARNING)
    taken: set[str] = set()
    for layout in layouts:
        chain, lines = layout.chain, []
        if not Path(chain.source).is_file() or (unnamed := unnamed_chains(chain)) is None:
            notes.add(printable(chain.id), "not in the script, as it has no structure file of its own")
            continue
        if chain.source not in objects:
            name = objects[chain.source] = _pymol_name(Path(chain.source).name.partition(".")[0], taken)
            lines += [_pymol_load(chain, name), f"color gray70, {name}"]
        for row, positions in zip(layout.rows, layout.positions, strict=True):
            name = _pymol_name(f"{row.query}_domain{row.domain}", taken)
            residues = " or ".join(_pymol_residues(chain, positions, layout.copies, unnamed))
            lines += [f"select {name}, {objects[chain.source]} and ({residues}) and {_NO_OTHERS}"]
            lines += [f"color {_COLOURS[(row.domain - 1) % len(_COLOURS)]}, {name}"]
        yield lines_of(lines)
    notes.tell_the_rest()
    yield "deselect\n"


def _pymol_load(protein: Map, name: str) -> str:
    """As Python, since PyMOL cuts commands at commas and semicolons, and runs a file that ends in .py."""
    path = re.sub(
        r"[^A-Za-z0-9_/. +-]", lambda odd: f"\\U{ord(odd[0]):08x}", str(Path(protein.source).resolve())
    )
    format = _PYMOL_FORMATS.get(protein.format.partition(",")[0], "pdb")
    return f"/cmd.load('{path}', '{name}', format='{format}')"


def _pymol_name(text: str, taken: set[str]) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
    return unique(
        name if re.search(r"[\d_]", name) else f"{name}_1".lstrip("_"), taken
    )  # or it may be a keyword


def _pymol_residues(
    protein: Map, positions: np.ndarray, copies: Sequence[str], unnamed: Mapping[str, tuple[int, int]]
) -> Iterator[str]:
    """A selection for each chain that they lie in, which takes in its copies.

    PyMOL knows a chain without an id only by its atoms' `rank`, their order in the file.
    """
    numbering, inside = protein.own_numbering(), np.isin(np.arange(len(protein)), positions)
    for chain in dict.fromkeys(numbering["chain"][positions].tolist()):
        in_chain, name = numbering["chain"] == chain, chain.decode(errors="replace")
        is_inserted = np.strings.isalpha(numbering["insertion"])
        numbers = np.unique(numbering["number"][in_chain & inside & ~is_inserted])
        runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1) if len(numbers) else []
        # A range takes in every insertion code, so those of other domains are taken out again.
        own, foreign = (
            [
                f"{number}{code.decode()}"
                for _, number, code in numbering[in_chain & is_inserted & where].tolist()
            ]
            for where in (inside, ~inside)
        )
        residues = "resi " + "+".join([*(f"{run[0]}:{run[-1]}" for run in runs), *own])
        residues = (residues + f" and not resi {'+'.join(foreign)}" * bool(foreign)).replace("-", "\\-")
        names = [name, *(copy.removeprefix(protein.id.removesuffix(name)) for copy in copies)]
        chains = (
            "rank {}-{}".format(*unnamed[each]) if each in unnamed else f"chain {word(each)}"
            for each in names
        )
        yield f"({' or '.join(chains)}) and {residues}"


def saving_domains(layouts: Iterable[Layout], folder: Path) -> Iterator[Layout]:
    """Passes them on, and writes each domain with all its atoms: as PDB if its file is, else as mmCIF."""
    folder.mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    remaining, notes = iter(layouts), Notes(logging.WARNING)
    # A predicted map is large, and has nothing to wait for.
    for first in remaining:
        batch = [first, *islice(remaining, _FILES_AT_ONCE - 1 if first.chain.ca is not None else 0)]
        files = find_again(layout.chain.source for layout in batch if layout.chain.ca is not None)
        for layout in batch:
            chain, file = layout.chain, files.get(layout.chain.source)
            ending, render = (".pdb", as_pdb) if chain.format.startswith("PDB") else (".cif", as_mmcif)
            for row, positions in zip(layout.rows, layout.positions, strict=True):
                if file is None or (structure := atoms_of(chain, positions, file)) is None:
                    notes.add(printable(chain.id), "there is no structure file to cut its domains from")
                    break
                save(
                    [render(structure)],
                    folder / (unique(word(f"{row.query}_domain{row.domain}"), taken) + ending),
                )
            yield layout
    notes.tell_the_rest()
    _log.info("wrote %d files in %s", len(taken), folder)
