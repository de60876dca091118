"""A map keeps two atoms of a residue. This gets all of them back from its file."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from ccframe.inputs.files import InputFile, find_again
from ccframe.loaders.residues import Residues, residues_of
from ccframe.loaders.structures import STRUCTURE_LOADERS, StructureLoader
from ccframe.model import InputError, Map
from ccframe.model.alignment import offsets_of
from ccframe.plugin import Source

if TYPE_CHECKING:
    import gemmi

_SAME_PLACE = 0.1  # Å: a library rounds its coordinates


def atoms_of(
    protein: Map, positions: np.ndarray | None = None, file: InputFile | None = None
) -> gemmi.Structure | None:
    """The residues at these increasing positions, by default all, under the file's own chain ids and numbers.

    None if the map is no structure, or its file is gone or has changed. Masked residues are included.
    Pass the `file` if it is at hand, since finding a member of an archive again takes a pass through that.
    """
    if not (found := _find(protein, file)):
        return None
    residues, rows, _ = found
    return _structure(residues, rows if positions is None else rows[positions], protein.id)


def unnamed_chains(protein: Map) -> dict[str, tuple[int, int]] | None:
    """The chains of its file that have no id of their own there, by the names that they were given.

    Each has the places of its first and last atoms in the model, counting from 0.
    None if the file is gone, has changed, or holds several entries.
    """
    if not (found := _find(protein, None)) or not found[2]:
        return None
    table, model = found[0].table, found[0].structure[0]
    starts = offsets_of([len(residue) for chain in model for residue in chain]).tolist()
    chains = {
        name.decode(errors="replace"): table[table["chain"] == name] for name in set(table["chain"].tolist())
    }
    return {
        name: (starts[rows["index"][0]], starts[rows["index"][-1] + 1] - 1)
        for name, rows in chains.items()
        if not name or name != model[rows["part"][0]].name
    }


def _find(protein: Map, file: InputFile | None) -> tuple[Residues, np.ndarray, bool] | None:
    """The model that a map came from, its residues' rows there, and whether that is the file's one entry."""
    if protein.ca is None or protein.numbering is None:
        return None
    if not (file := file or find_again([protein.source]).get(protein.source)):
        return None
    with suppress(InputError):
        whole = file.read()
        loader = max(STRUCTURE_LOADERS, key=lambda each: each.recognise(whole))
        for entry in sorted(loader.entries(whole), key=lambda entry: not protein.id.startswith(entry.id)):
            number, count = 0, 1
            while (number := number + 1) <= count:
                residues, count = _model(loader, entry, number)
                if residues and (rows := _rows(protein, residues.table)) is not None:
                    return residues, rows, entry is whole
    return None


@lru_cache(maxsize=2)
def _model(loader: StructureLoader, source: Source, number: int) -> tuple[Residues | None, int]:
    """Its residues, and how many models there are."""
    try:
        model = loader.read(source, number)
        return residues_of(model.structure, source), model.count
    except InputError:
        return None, 0


def _rows(protein: Map, table: np.ndarray) -> np.ndarray | None:
    """The row of each of the map's residues, if all are there and in their places."""
    assert protein.ca is not None and protein.numbering is not None
    row_of = {name: row for row, name in enumerate(table[["chain", "number", "insertion"]].tolist())}
    rows = np.array([row_of.get(name, -1) for name in protein.numbering.tolist()])
    return None if (rows < 0).any() or (np.abs(table["CA"][rows] - protein.ca) > _SAME_PLACE).any() else rows


def _structure(residues: Residues, rows: np.ndarray, name: str) -> gemmi.Structure:
    """With what mmCIF needs besides the atoms: entities, and label_seq_id."""
    import gemmi

    table = residues.table[rows]
    chain_of = dict(
        zip(table[["part", "number", "insertion"]].tolist(), table["chain"].tolist(), strict=True)
    )
    chains: dict[bytes, gemmi.Chain] = {}
    counts: Counter[bytes] = Counter()
    end = 0
    for part, chain in enumerate(residues.structure[0]):
        for residue in chain:
            start, end = end, end + len(residue)
            own = chain_of.get((part, residue.seqid.num, residue.seqid.icode.strip().encode()))
            if own is None:
                continue
            copy = chains.setdefault(own, gemmi.Chain(chain.name or own.decode()[:2] or "A"))
            counts[own] += not len(copy) or copy[-1].seqid != residue.seqid  # not for an alternative residue
            added = copy.add_residue(residue)
            added.label_seq, added.subchain = counts[own], chr(ord("A") + list(chains).index(own) % 26)
            added.entity_type, added.entity_id = gemmi.EntityType.Polymer, ""
            for atom, position in zip(added, residues.positions[start:end].tolist(), strict=True):
                atom.pos = gemmi.Position(*position)
                if atom.element.atomic_number in (0, 20):  # a guess from a name that is out of its column
                    atom.element = gemmi.Element(atom.name.lstrip("0123456789")[:1])
    model, structure = gemmi.Model(1), gemmi.Structure()
    for own in dict.fromkeys(table["chain"].tolist()):  # in the map's order
        model.add_chain(chains[own])
    structure.name = name
    structure.add_model(model)
    structure.ensure_entities()
    for number, (entity, chain) in enumerate(zip(structure.entities, structure[0], strict=False), 1):
        entity.name, entity.full_sequence = str(number), chain.get_polymer().extract_sequence()
    return structure
