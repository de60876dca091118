"""Coordinates from a hit: the query threaded on the template, or the two superposed."""

from __future__ import annotations

import textwrap
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ccframe.model import Hit, InputError, Map
from ccframe.model.pairwise import letters
from ccframe.model.superposition import superpose
from ccframe.report.text import word

if TYPE_CHECKING:
    import gemmi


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
        [replace(query, ca=ca, cb=cb)],
        f"Threaded model of {word(query.id)}, made by ccframe: the CA and CB atoms of the template "
        f"{word(template.id)} under the residues of the query. It is not refined, and unaligned residues "
        "are left out.",
    )


def superposed_model(hit: Hit) -> gemmi.Structure:
    """The query's CA and CB atoms as model 1, and the template's, fitted on them, as model 2."""
    query, template = hit.query_map, hit.template_map
    fit = superpose(query, template, hit.alignment)
    return _structure(
        [query, replace(template, ca=fit.apply(template.ca), cb=fit.apply(template.cb))],
        f"Model 1 is {word(query.id)} and model 2 is {word(template.id)}, superposed by ccframe. "
        f"RMSD {fit.rmsd:.2f} A; TM-score {fit.qtmscore:.4f} by the length of the first "
        f"and {fit.ttmscore:.4f} by that of the second.",
    )


def as_pdb(structure: gemmi.Structure) -> str:
    import gemmi

    if any(len(chain.name) > 1 for model in structure for chain in model):
        structure = structure.clone()
        structure.shorten_chain_names()
    return structure.make_pdb_string(gemmi.PdbWriteOptions(cryst1_record=False))


def as_mmcif(structure: gemmi.Structure) -> str:
    import gemmi

    return structure.make_mmcif_document(
        gemmi.MmcifOutputGroups(True, cell=False, symmetry=False)
    ).as_string()


def _structure(proteins: list[Map], title: str) -> gemmi.Structure:
    import gemmi

    structure = gemmi.Structure()
    structure.name = word(proteins[0].id).encode("ascii", "replace").decode()
    structure.info["_struct.title"] = title
    structure.raw_remarks = [f"REMARK  99 {line}" for line in textwrap.wrap(title, 68)]
    for number, protein in enumerate(proteins, start=1):
        structure.add_model(_model(protein, number))
    structure.setup_entities()
    return structure


def _model(protein: Map, number: int) -> gemmi.Model:
    import gemmi

    assert protein.ca is not None and protein.cb is not None
    model, sequence = gemmi.Model(number), letters(protein)
    for position in np.flatnonzero(np.isfinite(protein.ca).all(axis=1)).tolist():
        plain = (b"", position + 1, b"")
        chain, author, insertion = plain if protein.numbering is None else protein.numbering[position].item()
        residue = gemmi.Residue()
        residue.name = gemmi.expand_one_letter(sequence[position], gemmi.ResidueKind.AA) or "UNK"
        residue.seqid = gemmi.SeqId(author, insertion.decode() or " ")
        residue.het_flag = "A"
        ca, cb = protein.ca[position], protein.cb[position]
        # A map's CB of glycine is its CA.
        has_cb = residue.name != "GLY" and np.linalg.norm(cb - ca) > 0.1
        for name, point in [("CA", ca), ("CB", cb)][: 1 + int(has_cb)]:
            atom = gemmi.Atom()
            atom.name, atom.element = name, gemmi.Element("C")
            atom.pos, atom.b_iso = gemmi.Position(*point), 0
            residue.add_atom(atom)
        name = chain.decode().strip() or "A"
        if not len(model) or model[-1].name != name:
            model.add_chain(gemmi.Chain(name))
        model[-1].add_residue(residue)
    return model
