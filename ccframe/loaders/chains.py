"""From one model of a structure to a map for each of its protein chains."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from ccframe.loaders.confidence import Origin, as_plddt, holds_plddt
from ccframe.loaders.masking import masked
from ccframe.loaders.molecules import Molecule, Molecules
from ccframe.loaders.periodic import looks_wrapped
from ccframe.loaders.residues import residues_of
from ccframe.model import Map
from ccframe.model.beta_carbons import from_backbone, from_trace
from ccframe.model.map import check_length
from ccframe.model.numbering import numbering_of
from ccframe.plugin import LoadOptions, Source

if TYPE_CHECKING:
    import gemmi

_UNDESIGNED = 12  # glycines in a row


@dataclass(frozen=True)
class Model:
    """One model of a structure, and what its file says about it."""

    structure: gemmi.Structure
    format: str
    count: int  # of the models in the file
    origin: Origin | None = None
    label: str | None = None
    notes: tuple[str, ...] = ()
    molecules: Molecules = field(default_factory=dict)
    listed_plddt: Callable[[np.ndarray], np.ndarray | None] | None = None  # of residues, apart from B-factors

    def molecule(self, residues: np.ndarray) -> Molecule:
        """The one that these residues belong to, or else the entry as a whole."""
        entry = self.molecules.get(None, Molecule())
        chains = (self.structure[0][part].name for part in np.unique(residues["part"]).tolist())
        first, *others = {self.molecules.get(chain, entry) for chain in chains}
        return entry if others else first


def check_model(number: int, count: int, source: Source) -> None:
    if not count:
        raise source.error("a header without atoms")
    if number > count:
        raise source.error(f"there is no model {number}; it has {count}")


def one_model(
    structure: gemmi.Structure, number: int, source: Source, format: str, origin: Origin | None
) -> Model:
    """Deletes the structure's other models."""
    count = len(structure)
    check_model(number, count if count and structure[0].count_atom_sites() else 0, source)
    del structure[number:]
    del structure[: number - 1]
    return Model(structure, format, count, origin)


def protein_chains(model: Model, source: Source, options: LoadOptions) -> list[Map]:
    """The maps have the observed residues in the file's order."""
    residues = residues_of(model.structure, source)
    table, notes = residues.table, model.notes + residues.notes
    if not options.join_chains:
        notes += residues.chain_notes
    if model.count > 1:
        notes = (f"model {options.model} of {model.count} was read; --model chooses", *notes)
    # Simulations have a box too, but no symmetry.
    has_symmetry = model.structure.spacegroup_hm.replace(" ", "") not in ("", "P1")
    is_crystal = has_symmetry and model.structure.cell.is_crystal()
    origin = "experiment" if is_crystal and model.origin != "prediction" else model.origin
    predicted = holds_plddt(table, origin)
    if not predicted and model.listed_plddt and (listed := model.listed_plddt(table)) is not None:
        table["b_factor"], predicted = listed, True
    if options.predicted is not None:
        predicted = options.predicted
    if predicted is None and as_plddt(table["b_factor"]).min() < options.min_plddt:
        notes += ("its B-factors may be pLDDT, but nothing is masked; say --predicted or --experimental",)
    if predicted := bool(predicted and table["b_factor"].any()):  # relaxation can wipe the column
        table["b_factor"] = as_plddt(table["b_factor"])

    names = [b""] if options.join_chains else list(dict.fromkeys(table["chain"].tolist()))
    texts = [name.decode(errors="replace") for name in names]
    # Chosen here already, so that a chain past the length limit does not stand in the way of another.
    wanted = texts if options.chain is None or len(names) == 1 else options.chain.replace(" ", "").split(",")
    if missing := [text for text in wanted if text not in texts]:
        raise source.error(f"there is no protein chain {missing[0]!r}; it has {', '.join(texts)}")
    maps = []
    for name, text in zip(names, texts, strict=True):
        if text in wanted:
            id, chain = (
                (source.id, table)
                if len(names) == 1 and (options.join_chains or not source.chain_ids)
                else (f"{source.id}_{text}", table[table["chain"] == name])
            )
            check_length(len(chain), source.name)
            protein = _map_of(chain, id, model, notes)
            if predicted:
                protein = replace(
                    protein, plddt=chain["b_factor"], format=f"{protein.format}, predicted model"
                )
                protein = masked(protein, options.min_plddt)
            maps.append(protein)
    return maps


def beta_carbons(
    sequence: str, ca: np.ndarray, measured: np.ndarray | None = None
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Those that the table of residues has, or its backbone gives, or else the CA trace; and any notes."""
    cb = np.full(ca.shape, np.nan, np.float32) if measured is None else measured["CB"].copy()
    glycine, notes = np.frombuffer(sequence.encode(), "S1") == b"G", []
    if (undesigned := _undesigned(sequence, glycine)).any():
        notes.append(
            f"{undesigned.sum()} glycines are taken for a backbone without a sequence, and get CB atoms"
        )
    glycine &= ~undesigned
    cb[glycine] = ca[glycine]
    if measured is not None and (lacking := np.isnan(cb[:, 0])).any():
        cb[lacking] = from_backbone(measured["N"][lacking], ca[lacking], measured["C"][lacking])
    if (lacking := np.isnan(cb[:, 0])).any():
        cb[lacking] = from_trace(ca)[lacking]
    return cb, tuple(notes)


def _map_of(residues: np.ndarray, id: str, model: Model, notes: tuple[str, ...]) -> Map:
    ca, sequence = residues["CA"].copy(), residues["letter"].tobytes().decode()
    is_trace = np.isnan(residues["CB"]).all() and np.isnan(residues["N"]).all()
    cb, placing = beta_carbons(sequence, ca, None if is_trace else residues)
    notes += placing
    if looks_wrapped(ca):
        notes += ("it seems wrapped across a periodic box that the file does not state; make it whole first",)
    return Map(
        id,
        "coordinates",
        ca=ca,
        cb=cb,
        sequence=sequence,
        numbering=numbering_of(residues["number"], residues["chain"], residues["insertion"]),
        format=model.format + ", CA only" * bool(is_trace),
        label=model.label,
        notes=notes,
        **model.molecule(residues)._asdict(),
    )


def _undesigned(sequence: str, glycine: np.ndarray) -> np.ndarray:
    """Design programs call a residue GLY until it has a type. A motif among them keeps its own."""
    if len(sequence) >= _UNDESIGNED and np.count_nonzero(glycine) > 0.6 * len(sequence):
        return glycine.copy()
    undesigned = np.zeros(len(sequence), bool)
    for run in re.finditer(f"G{{{_UNDESIGNED},}}", sequence):
        undesigned[run.start() : run.end()] = True
    return undesigned
