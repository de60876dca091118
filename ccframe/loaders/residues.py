"""From the atoms of one model to a table of its amino acids, each with the name of its chain."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ccframe.loaders.periodic import made_whole
from ccframe.loaders.residue_names import NOT_RESIDUES, letter_of
from ccframe.model.beta_carbons import LONGEST_STEP
from ccframe.plugin import Source

if TYPE_CHECKING:
    import gemmi

_ATOMS = ("N", "CA", "C", "CB")
_LAST_OXYGENS = (b"OXT", b"OT2", b"OC2")  # in the wwPDB, CHARMM and GROMACS
_RESIDUE = np.dtype(
    [
        ("chain", "S12"),
        ("number", "i4"),
        ("insertion", "S1"),
        ("letter", "S1"),
        ("part", "i4"),  # gemmi's chain, which ends at a TER record or where the id changes
        ("index", "i4"),  # among all the model's residues
        ("is_last", "?"),  # it has the second oxygen that ends a chain
        ("b_factor", "f4"),  # of its CA
        ("mean_b_factor", "f4"),
        *((atom, "f4", 3) for atom in _ATOMS),
    ]
)


@dataclass(frozen=True)
class Residues:
    table: np.ndarray  # the amino acids in the file's order
    structure: gemmi.Structure
    positions: np.ndarray  # of the structure's atoms, with each chain in one piece
    notes: tuple[str, ...]
    chain_notes: tuple[str, ...]  # on where chains end, which does not matter if they are joined


def residues_of(structure: gemmi.Structure, source: Source) -> Residues:
    """Those of a structure that has one model."""
    import gemmi

    try:
        atoms: Any = gemmi.FlatStructure(structure)
    except RuntimeError as error:
        raise source.error(f"a name in it has more than 7 characters ({error})") from error
    atom_names, chains, names = map(_strings, (atoms.atom_names, atoms.chain_ids, atoms.residue_names))
    numbers, codes = atoms.resnums, atoms.icodes
    parts = np.repeat(np.arange(len(structure[0])), [chain.count_atom_sites() for chain in structure[0]])
    # Alternative residues at one place share its number, and so count as one.
    starts = np.ones(len(numbers), bool)
    starts[1:] = (numbers[1:] != numbers[:-1]) | (codes[1:] != codes[:-1]) | (parts[1:] != parts[:-1])
    owners = np.cumsum(starts) - 1

    def first_of_each(atom_name: str) -> np.ndarray:
        found = np.flatnonzero(atom_names == atom_name.encode())[::-1]
        first = np.full(owners[-1] + 1, -1)
        first[owners[found]] = found
        return first

    every_alpha = first_of_each("CA")
    types, type_of = np.unique(names[every_alpha], return_inverse=True)
    kept = (every_alpha >= 0) & np.array([name not in NOT_RESIDUES for name in types.tolist()])[type_of]
    alphas = every_alpha[kept]
    if not len(alphas):
        raise source.error("there is no protein in it: no amino acid has a CA atom")
    if not (sound := (np.abs(atoms.pos[alphas]) < 1e6).all(axis=1)).all():
        raise source.error(f"the coordinates of residue {numbers[alphas][sound.argmin()]} are not numbers")

    table = np.zeros(len(alphas), _RESIDUE)
    table["chain"], table["number"], table["part"] = chains[alphas], numbers[alphas], parts[alphas]
    table["insertion"] = np.where(codes[alphas] > 32, codes[alphas], 0).view("S1")
    table["letter"] = _letters(types, structure)[type_of[kept]]
    table["index"], table["b_factor"] = owners[alphas], atoms.b_iso[alphas]
    table["is_last"] = np.bincount(owners, np.isin(atom_names, _LAST_OXYGENS))[kept] > 0
    # Atoms that a program has added, hydrogens above all, have a B-factor of 0.
    counts = np.maximum(np.bincount(owners, atoms.b_iso > 0), 1)
    table["mean_b_factor"] = (np.bincount(owners, atoms.b_iso) / counts)[kept]

    notes: tuple[str, ...] = ()
    if (
        structure.cell.is_crystal()
        and structure.cell.volume > 1
        and _unwrap(atoms, owners, alphas, table, structure.cell)
    ):
        notes = ("it was wrapped across its periodic box, and has been made whole",)
    _refuse_merged(atoms, np.flatnonzero((atom_names == b"CA") & kept[owners]), every_alpha[owners], source)
    positions = np.append(atoms.pos, [[np.nan] * 3], axis=0)  # so that an atom at -1 is nowhere
    for atom_name in _ATOMS:
        table[atom_name] = positions[alphas if atom_name == "CA" else first_of_each(atom_name)[kept]]

    ordinary = (atoms.het_flags[alphas] != ord("H")) & (table["letter"] != b"")
    table["letter"][table["letter"] == b""] = b"X"
    if not ordinary.all():
        table = table[_in_polymer(table, ordinary)]
    if not len(table):
        raise source.error("there is no protein in it: no amino acid has a CA atom")
    return Residues(table, structure, positions[:-1], notes, _name_chains(table, structure[0]))


def _strings(characters: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(characters).view("S8")[:, 0]


def _letters(types: np.ndarray, structure: gemmi.Structure) -> np.ndarray:
    parents = {entry.res_id.name: entry.parent_comp_id for entry in structure.mod_residues}
    names = (name.decode(errors="replace") for name in types.tolist())
    return np.array([letter_of(name) or letter_of(parents.get(name, "")) for name in names])


def _unwrap(
    atoms: Any, owners: np.ndarray, alphas: np.ndarray, table: np.ndarray, cell: gemmi.UnitCell
) -> bool:
    """Moves the atoms, and says whether it had to."""
    box, moved = np.array(cell.orth.mat.tolist()).T, False
    for rows in np.split(np.arange(len(table)), np.flatnonzero(np.diff(table["part"])) + 1):
        indices = table["index"][rows]
        span = np.arange(*np.searchsorted(owners, (indices[0], indices[-1] + 1)))
        own = span[np.isin(owners[span], indices)]
        whole = made_whole(
            atoms.pos[own],
            np.searchsorted(own, alphas[rows]),
            np.searchsorted(indices, owners[own]),
            np.isin(np.diff(table["number"][rows]), (0, 1)),
            box,
        )
        if whole is not None:
            atoms.pos[own], moved = whole, True
    return moved


def _refuse_merged(atoms: Any, alphas: np.ndarray, first_alphas: np.ndarray, source: Source) -> None:
    """gemmi merges residues that agree in chain, number and type, however far apart they lie."""
    again = alphas[(alphas != first_alphas[alphas]) & (atoms.altlocs[alphas] == 0)]
    if (
        len(again)
        and (apart := np.linalg.norm(atoms.pos[again] - atoms.pos[first_alphas[again]], axis=1) > 2).any()
    ):
        number = atoms.resnums[again[apart.argmax()]]
        raise source.error(f"two residues of one chain are numbered {number}; chains need ids of their own")


def _step_lengths(residues: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.diff(residues["CA"], axis=0), axis=1)


def _bonded(residues: np.ndarray) -> np.ndarray:
    return _step_lengths(residues) < LONGEST_STEP


def _in_polymer(residues: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """Tells modified residues from ligands with a CA, free amino acids among them, by their neighbours."""
    same_chain = residues["chain"][1:] == residues["chain"][:-1]
    bonded = same_chain & _bonded(residues)
    # A lone residue between two breaks.
    enclosed = np.r_[False, same_chain & ordinary[:-1]] & np.r_[same_chain & ordinary[1:], False]
    return ordinary | np.r_[False, bonded] | np.r_[bonded, False] | (enclosed & (residues["letter"] != b"X"))


def _name_chains(table: np.ndarray, model: gemmi.Model) -> tuple[str, ...]:
    """Renames chains that share an id or have none: by their segment ids, or else A.1, A.2 or 1, 2."""
    is_one_part = table["part"][0] == table["part"][-1] and not table["is_last"][:-1].any()
    if is_one_part and (np.diff(table["number"]) >= 0).all():
        return ()
    ids = table["chain"].copy()
    distinct = dict.fromkeys(ids.tolist())
    renamed: list[str] = []
    for chain_id in distinct:
        rows = np.flatnonzero(ids == chain_id)
        chain = table[rows]
        segments = {part: model[part][0].segment for part in set(chain["part"].tolist())}
        starts = _chain_starts(chain, segments)
        if len(starts) == 1 and (chain_id or len(distinct) == 1):
            continue
        names = [segments[part] for part in chain["part"][starts].tolist()]
        if len(set(names) - {"", *renamed, *(id.decode() for id in distinct)}) < len(names):
            names = [f"{chain_id.decode()}.{count + 1}".lstrip(".") for count in range(len(starts))]
        for name, own in zip(names, np.split(rows, starts[1:]), strict=True):
            table["chain"][own] = name.encode()
        renamed += names if len(names) > 1 else ()
    notes = ["chains without ids of their own were told apart; --join-chains reads them as one"] * bool(
        renamed
    )
    gaps = (table["chain"][1:] == table["chain"][:-1]) & (np.diff(table["part"]) != 0) & ~_bonded(table)
    if gaps.any():
        number = table["number"][gaps.argmax()]
        notes.append(
            f"the TER after residue {number} is taken for a gap in its chain; --range chooses a part"
        )
    return tuple(notes)


def _chain_starts(residues: np.ndarray, segments: dict[int, str]) -> list[int]:
    """Where a new chain begins, among residues of one chain id."""
    steps, after_ter = np.diff(residues["number"]), np.diff(residues["part"]) != 0
    after_last, lengths = residues["is_last"][:-1], _step_lengths(residues)
    candidates = np.flatnonzero(after_ter | after_last | (steps < 0)) + 1
    starts = [0]
    if not len(candidates):
        return starts
    parted = lengths >= LONGEST_STEP
    if residues["chain"][0]:
        # Within a chain that has an id, some programs write TER wherever residues are missing.
        segment = np.array([segments[part] for part in residues["part"].tolist()])
        too_far_for_a_gap = (steps > 0) & (lengths >= LONGEST_STEP * steps)
        parted &= after_ter & (after_last | too_far_for_a_gap | (segment[1:] != segment[:-1]))
    names = residues[["number", "insertion"]].tolist()
    for start, end in pairwise([*candidates.tolist(), len(residues)]):
        comes_again = not set(names[starts[-1] : start]).isdisjoint(names[start:end])
        if comes_again or parted[start - 1]:
            starts.append(start)
    return starts
