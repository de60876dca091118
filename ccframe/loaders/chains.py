"""From a structure's atoms to a map for each of its protein chains."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ccframe.loaders.masking import masked
from ccframe.model import Map
from ccframe.model.beta_carbons import LONGEST_STEP, from_backbone, from_trace
from ccframe.model.map import NUMBERING, check_length
from ccframe.plugin import LoadOptions, Source

if TYPE_CHECKING:
    import gemmi

_ATOMS = ("N", "CA", "C", "CB")
_RESIDUE = np.dtype(
    [
        ("numbering", NUMBERING),
        ("chain", "S8"),
        ("letter", "S1"),
        ("confidence", "f4"),
        *((atom, "f4", 3) for atom in _ATOMS),
    ]
)
# Force fields name residues by their protonation.
_PROTONATION_STATES = {
    **dict.fromkeys(("HSD", "HSE", "HSP", "HID", "HIE", "HIP"), "HIS"),
    **{"CYX": "CYS", "CYM": "CYS", "ASH": "ASP", "GLH": "GLU", "LYN": "LYS"},
}


def protein_chains(structure: gemmi.Structure, source: Source, options: LoadOptions) -> list[Map]:
    """The maps have the observed residues in the file's order. Their `format` is a suffix for the file's."""
    models = len(structure)
    if not models or not structure[0].count_atom_sites():
        raise source.error("a header without atoms")
    if options.model > models:
        raise source.error(f"there is no model {options.model}; it has {models}")
    del structure[options.model :]
    del structure[: options.model - 1]
    notes = (f"model {options.model} of {models} was read; --model chooses",) if models > 1 else ()

    residues = _amino_acids(structure, source)
    if not len(residues):
        raise source.error("there is no protein in it: no amino acid has a CA atom")
    chains = {"": residues} if options.join_chains else _split(residues)
    maps = []
    for name, chain in chains.items():
        id = f"{source.id}_{name}" if len(chains) > 1 else source.id
        if options.chain is None or len(chains) == 1 or _is_chosen(chain, options.chain):
            check_length(len(chain), source.name)
            maps.append(_map_of(chain, id, notes, options))
    if not maps:
        raise source.error(f"there is no protein chain {options.chain!r}; it has {', '.join(chains)}")
    return maps


def _is_chosen(chain: np.ndarray, wanted: str) -> bool:
    """So that a chain past the length limit does not stand in the way of the one asked for."""
    return chain["chain"][0].decode(errors="replace") in wanted.replace(" ", "").split(",")


def _amino_acids(structure: gemmi.Structure, source: Source) -> np.ndarray:
    import gemmi

    try:
        atoms: Any = gemmi.FlatStructure(structure)
    except RuntimeError as error:
        raise source.error(f"a name in it has more than 7 characters ({error})") from error
    atom_names, chains, names = (
        np.ascontiguousarray(field).view("S8")[:, 0]
        for field in (atoms.atom_names, atoms.chain_ids, atoms.residue_names)
    )
    numbers, codes, positions = atoms.resnums, atoms.icodes, atoms.pos
    # Alternative residues at one place share its number, and so count as one.
    starts = np.ones(len(numbers), bool)
    starts[1:] = (numbers[1:] != numbers[:-1]) | (codes[1:] != codes[:-1]) | (chains[1:] != chains[:-1])
    owners = np.cumsum(starts) - 1

    def first_of_each(atom_name: str) -> np.ndarray:
        found = np.flatnonzero(atom_names == atom_name.encode())[::-1]
        first = np.full(owners[-1] + 1, -1)
        first[owners[found]] = found
        return first

    alphas = first_of_each("CA")
    kept = (alphas >= 0) & (names[alphas] != b"CA")  # which is calcium
    alphas = alphas[kept]
    residues = np.zeros(len(alphas), _RESIDUE)
    if not len(alphas):
        return residues
    for atom_name in _ATOMS:
        found = alphas if atom_name == "CA" else first_of_each(atom_name)[kept]
        residues[atom_name] = np.where(found[:, None] >= 0, positions[found], np.nan)
    residues["chain"] = residues["numbering"]["chain"] = chains[alphas]
    residues["numbering"]["number"] = numbers[alphas]
    residues["numbering"]["insertion"] = np.where(codes[alphas] > 32, codes[alphas], 0).view("S1")
    residues["confidence"] = atoms.b_iso[alphas]

    if not (sound := (np.abs(residues["CA"]) < 1e6).all(axis=1)).all():
        raise source.error(f"the coordinates of residue {numbers[alphas][sound.argmin()]} are not numbers")
    # gemmi merges residues that agree in chain, number and type, however far apart they lie.
    again = np.flatnonzero((atom_names == b"CA") & (atoms.altlocs == 0) & kept[owners])
    if len(again := again[again != alphas[np.cumsum(kept)[owners[again]] - 1]]):
        firsts = residues["CA"][np.cumsum(kept)[owners[again]] - 1]
        if (apart := np.linalg.norm(positions[again] - firsts, axis=1) > 2).any():
            raise source.error(
                f"two residues of one chain are numbered {numbers[again[apart.argmax()]]}; "
                "chains need ids of their own, or TER records between them"
            )

    parents = {entry.res_id.name: entry.parent_comp_id for entry in structure.mod_residues}
    distinct, which = np.unique(names[alphas], return_inverse=True)
    types = [name.decode(errors="replace") for name in distinct.tolist()]
    residues["letter"] = np.array([_letter(name) or _letter(parents.get(name, "")) for name in types])[which]
    ordinary = (atoms.het_flags[alphas] != ord("H")) & (residues["letter"] != b"")
    residues["letter"][residues["letter"] == b""] = b"X"
    return residues if ordinary.all() else residues[_in_polymer(residues, ordinary)]


@cache
def _letter(residue_name: str) -> bytes:
    """Empty for what is not a known amino acid."""
    import gemmi

    known = gemmi.find_tabulated_residue(_PROTONATION_STATES.get(residue_name, residue_name))
    return (known.one_letter_code.strip().upper() or "X").encode() if known and known.is_amino_acid() else b""


def _in_polymer(residues: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """Tells modified residues from ligands with a CA, free amino acids among them, by their neighbours."""
    same_chain = residues["chain"][1:] == residues["chain"][:-1]
    bonded = same_chain & (np.linalg.norm(np.diff(residues["CA"], axis=0), axis=1) < LONGEST_STEP)
    # A lone residue between two breaks.
    enclosed = np.r_[False, same_chain & ordinary[:-1]] & np.r_[same_chain & ordinary[1:], False]
    return ordinary | np.r_[False, bonded] | np.r_[bonded, False] | (enclosed & (residues["letter"] != b"X"))


def _split(residues: np.ndarray) -> dict[str, np.ndarray]:
    """By chain. Where a chain's numbers come round again, it is several that share an id."""
    chains = {}
    chain_ids = dict.fromkeys(residues["chain"].tolist())
    for chain_id in chain_ids:
        chain = residues if len(chain_ids) == 1 else residues[residues["chain"] == chain_id]
        starts = [0]
        seen: set[tuple[bytes, int, bytes]] = set()
        if (np.diff(chain["numbering"]["number"]) <= 0).any():
            for position, residue in enumerate(chain["numbering"].tolist()):
                if residue in seen:
                    starts.append(position)
                    seen.clear()
                seen.add(residue)
        name = chain_id.decode(errors="replace")
        for count, part in enumerate(np.split(chain, starts[1:]), 1):
            chains[name if name and len(starts) == 1 else f"{name}.{count}".lstrip(".")] = part
    return chains


def _map_of(residues: np.ndarray, id: str, notes: tuple[str, ...], options: LoadOptions) -> Map:
    ca, cb = residues["CA"].copy(), residues["CB"].copy()
    is_trace = np.isnan(cb).all() and np.isnan(residues["N"]).all()
    glycine = residues["letter"] == b"G"
    cb[glycine] = ca[glycine]
    if not is_trace and (lacking := np.isnan(cb[:, 0])).any():
        cb[lacking] = from_backbone(residues["N"][lacking], ca[lacking], residues["C"][lacking])
    if (lacking := np.isnan(cb[:, 0])).any():
        cb[lacking] = from_trace(ca)[lacking]
    protein = Map(
        id,
        "coordinates",
        ca=ca,
        cb=cb,
        sequence=residues["letter"].tobytes().decode(),
        numbering=residues["numbering"].copy(),
        format=", CA only" if is_trace else "",
        notes=notes,
    )
    plddt = residues["confidence"]
    if not options.predicted or not plddt.any():  # relaxation can wipe the column
        return protein
    # ESMFold gives fractions.
    plddt = np.round(plddt * (100 if plddt.max() <= 1 else 1), 3)
    return masked(
        replace(protein, plddt=plddt, format=f"{protein.format}, predicted model"), options.min_plddt
    )
