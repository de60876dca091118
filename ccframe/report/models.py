"""Coordinates from a hit: the query threaded on the template, or the two superposed."""

from __future__ import annotations

import logging
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from ccframe.inputs import atoms_of, find_again
from ccframe.model import Hit, InputError, Map
from ccframe.model.pairwise import Pairwise, author_residue, letters
from ccframe.model.superposition import Superposition, trace
from ccframe.report.text import printable, word

if TYPE_CHECKING:
    import gemmi

# An archive's member is named as it would be once unpacked. MODELLER takes a drive's colon for a field's end.
_ARCHIVE_OR_DRIVE = re.compile(r".*\.(zip|tgz|tar(\.\w+)?)/|^\w:")

_log = logging.getLogger("ccframe")


def threaded_model(hit: Hit) -> gemmi.Structure:
    """The template's CA and CB atoms under the query's residue names and numbers."""
    query, template = hit.query_map, hit.template_map
    if template.ca is None or template.cb is None:
        raise InputError(f"a model needs coordinates, but the template {template.id} holds {template.kind}")
    i, k = hit.alignment.pairs.T
    ca, cb = np.full((2, len(query), 3), np.nan)
    ca[i], cb[i] = template.ca[k], template.cb[k]
    if np.isnan(ca).all():
        raise InputError(f"no residue of {query.id} is aligned to coordinates in {template.id}")
    return _structure(
        hit,
        [(query, _carbons(replace(query, ca=ca, cb=cb)))],
        f"Threaded model of {word(query.id)}, made by ccframe: the CA and CB atoms of the template "
        f"{word(template.id)} under the residues of the query. It is not refined, and unaligned residues "
        "are left out.",
    )


def superposed_model(hit: Hit) -> gemmi.Structure:
    """The query as model 1, and the template as model 2, in the fit that gives `hit.qtmscore`.

    Each has all its atoms if its file is at hand, and else its CA and CB atoms.
    """
    return next(superposed_models([hit]))


def threaded_models(hits: Sequence[Hit]) -> Iterator[gemmi.Structure]:
    return map(threaded_model, hits)


def superposed_models(hits: Sequence[Hit]) -> Iterator[gemmi.Structure]:
    """Of one query's hits."""
    residues = atoms_or_carbons([hits[0].query_map, *(hit.template_map for hit in hits)])
    of_query = next(residues)
    return (_superposed(hit, of_query, of_template) for hit, of_template in zip(hits, residues, strict=True))


def _superposed(hit: Hit, of_query: list[gemmi.Residue], of_template: list[gemmi.Residue]) -> gemmi.Structure:
    query, template = hit.query_map, hit.template_map
    fit = Pairwise(hit).superpose()
    assert query.ca is not None
    length = np.isfinite(query.ca[hit.positions, 0]).sum()
    structure = _structure(
        hit,
        [(query, of_query), (template, of_template)],
        f"Model 1 is {word(query.id)} and model 2 is {word(template.id)}, superposed by ccframe. "
        f"TM-score {fit.qtmscore:.4f} as they lie here, by the {length} residues of the first that were "
        f"searched ({printable(query.range_text(hit.positions))}). Other fits give an RMSD of "
        f"{fit.rmsd:.2f} A, and a TM-score of {fit.ttmscore:.4f} by the length of the second.",
    )
    move(structure[1], fit)
    return structure


def move(model: gemmi.Model, fit: Superposition) -> None:
    import gemmi

    model.transform_pos_and_adp(
        gemmi.Transform(gemmi.Mat33(fit.rotation.tolist()), gemmi.Vec3(*fit.translation))
    )


def set_b_factors(structure: gemmi.Structure, model: gemmi.Model, values: np.ndarray) -> None:
    """From a value for each position, in a model that `structure_of` made."""
    import gemmi

    first = 0
    for chain in model:
        for residue in chain:
            for atom in residue:
                atom.b_iso = values[first + (residue.label_seq or 0) - 1]
                atom.aniso = gemmi.SMat33f(0, 0, 0, 0, 0, 0)
        first += len(structure.get_entity(chain[0].entity_id).full_sequence)


def bare_structure(protein: Map) -> gemmi.Structure:
    """The CA and CB atoms that a map holds."""
    return structure_of(protein.id, [(protein, _carbons(protein))], printable(protein.id))


def as_pdb(structure: gemmi.Structure) -> str:
    import gemmi

    if any(len(chain.name) > 1 for model in structure for chain in model):
        structure = structure.clone()
        structure.shorten_chain_names()
    # SEQRES would speak for every model.
    options = gemmi.PdbWriteOptions(cryst1_record=False, seqres_records=len(structure) == 1)
    return structure.make_pdb_string(options)


def as_mmcif(structure: gemmi.Structure) -> str:
    import gemmi

    return structure.make_mmcif_document(
        gemmi.MmcifOutputGroups(True, cell=False, symmetry=False)
    ).as_string()


def unpacked_name(protein: Map) -> str:
    return _ARCHIVE_OR_DRIVE.sub("", protein.source)


def residues_from_files(proteins: Sequence[Map]) -> Iterator[list[gemmi.Residue]]:
    """For each protein, a residue with all its atoms for each position; or none if its file is not at hand.

    A file may be where it was, or have been unpacked from its archive into the working folder.
    """
    files = find_again(name for protein in proteins for name in (protein.source, unpacked_name(protein)))
    for protein in proteins:
        found = (files[name] for name in (protein.source, unpacked_name(protein)) if name in files)
        structure = next(filter(None, (atoms_of(protein, file=file) for file in found)), None)
        yield [residue for chain in structure[0] for residue in chain.first_conformer()] if structure else []


def _structure(hit: Hit, proteins: list[tuple[Map, list[gemmi.Residue]]], title: str) -> gemmi.Structure:
    if cut := hit.alignment.cut:
        i, k = hit.alignment.pairs[cut]
        title += (
            " The alignment is a circular permutation: the template starts over, with its residue "
            f"{author_residue(hit.template_map, k)[1]}, at residue {author_residue(hit.query_map, i)[1]} "
            "of the query."
        )
    return structure_of(hit.query_map.id, proteins, title)


def structure_of(id: str, proteins: Sequence[tuple[Map, list[gemmi.Residue]]], title: str) -> gemmi.Structure:
    """A model for each protein, given with a residue for each position."""
    import gemmi

    structure = gemmi.Structure()
    structure.name = word(id).encode("ascii", "replace").decode()
    structure.info["_struct.title"] = title
    structure.raw_remarks = [f"REMARK  99 {line}" for line in textwrap.wrap(title, 68)]
    for number, (protein, residues) in enumerate(proteins, start=1):
        model = gemmi.Model(number)
        chains = zip(protein.own_numbering()["chain"].tolist(), residues, strict=True)
        for name, members in groupby(chains, key=lambda member: member[0]):
            chain, entity = _chain(name.decode().strip() or "A", [each for _, each in members], structure)
            if len(chain):
                model.add_chain(chain)
                structure.entities.append(entity)
        structure.add_model(model)
    return structure


def _chain(
    name: str, residues: list[gemmi.Residue], structure: gemmi.Structure
) -> tuple[gemmi.Chain, gemmi.Entity]:
    """Residues without atoms stand in the sequence alone, which mmCIF's label_seq_id counts."""
    import gemmi

    number = len(structure.entities) + 1
    chain, entity = gemmi.Chain(name), gemmi.Entity(str(number))
    is_taken = any(name in other.subchains for other in structure.entities)
    entity.subchains = [f"{name}{number}" if is_taken else name]
    entity.entity_type, entity.polymer_type = gemmi.EntityType.Polymer, gemmi.PolymerType.PeptideL
    entity.full_sequence = [residue.name for residue in residues]
    for place, residue in enumerate(residues, start=1):
        residue.label_seq, residue.subchain, residue.entity_id = place, entity.subchains[0], entity.name
        residue.entity_type = gemmi.EntityType.Polymer
        if len(residue):
            chain.add_residue(residue)
    return chain, entity


def atoms_or_carbons(proteins: Sequence[Map]) -> Iterator[list[gemmi.Residue]]:
    """For each structure, a residue for each position."""
    told = False
    for protein, residues in zip(proteins, residues_from_files(proteins), strict=True):
        if not residues:
            trace(protein)  # refuses a map without coordinates
            if not told:
                _log.info(
                    "%s has only CA and CB atoms, like any whose file is not at hand", printable(protein.id)
                )
            told = True
        yield residues or _carbons(protein)


def _carbons(protein: Map) -> list[gemmi.Residue]:
    """With the CA and CB atoms that the map holds."""
    import gemmi

    assert protein.ca is not None and protein.cb is not None
    residues = []
    for letter, (_, number, insertion), ca, cb in zip(
        letters(protein), protein.own_numbering().tolist(), protein.ca, protein.cb, strict=True
    ):
        residue = gemmi.Residue()
        residue.name = gemmi.expand_one_letter(letter, gemmi.ResidueKind.AA) or "UNK"
        residue.seqid = gemmi.SeqId(number, insertion.decode() or " ")
        residue.het_flag = "A"
        # A map's CB of glycine is its CA.
        has_cb = residue.name != "GLY" and np.linalg.norm(cb - ca) > 0.1
        for name, point, is_there in [("CA", ca, np.isfinite(ca).all()), ("CB", cb, has_cb)]:
            if is_there:
                atom = gemmi.Atom()
                atom.name, atom.element = name, gemmi.Element("C")
                atom.pos, atom.b_iso = gemmi.Position(*point), 0
                residue.add_atom(atom)
        residues.append(residue)
    return residues
