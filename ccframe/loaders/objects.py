"""What Python users hold in memory: arrays, sparse matrices, and Biopython's and gemmi's structures."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ccframe.loaders.bundles import as_array
from ccframe.loaders.chains import one_model, protein_chains
from ccframe.loaders.matrices import from_array
from ccframe.model import Map
from ccframe.model.map import check_length
from ccframe.plugin import LoadOptions, Source

if TYPE_CHECKING:
    import gemmi


def from_object(what: Any, source: Source, options: LoadOptions) -> list[Map]:
    # By package name, so that none has to be imported to find out that it is not the one.
    packages = {cls.__module__.partition(".")[0] for cls in type(what).__mro__}
    if packages & {"gemmi", "Bio"}:
        structure = _from_gemmi(what, source) if "gemmi" in packages else _from_biopython(what, source)
        return protein_chains(one_model(structure, options.model, source, "structure", None), source, options)
    if hasattr(what, "toarray"):
        check_length(max(what.shape), source.name)
        what = what.toarray()
    elif "torch" in packages:
        what = what.detach().cpu().float()
    array = as_array(what, source)
    if not array.ndim:
        raise source.error("not a path, an array, a sparse matrix, or a Biopython or gemmi structure")
    protein = from_array(array, source, options)
    return [replace(protein, format=protein.format or "array")]


def _from_gemmi(what: Any, source: Source) -> gemmi.Structure:
    """A copy, which may be changed."""
    import gemmi

    if isinstance(what, gemmi.Structure):
        return what.clone()
    if isinstance(what, gemmi.ResidueSpan):
        chain = gemmi.Chain("")
        chain.append_residues(list(what))
        what = chain
    if isinstance(what, gemmi.Chain):
        model = gemmi.Model(1)
        model.add_chain(what)
        what = model
    if not isinstance(what, gemmi.Model):
        raise source.error("not a structure, a model or a chain")
    structure = gemmi.Structure()
    structure.add_model(what)
    return structure


def _from_biopython(what: Any, source: Source) -> gemmi.Structure:
    import gemmi

    level = getattr(what, "level", None)
    if level not in ("S", "M", "C"):
        raise source.error("not a structure, a model or a chain")
    structure = gemmi.Structure()
    for number, chains in enumerate({"S": what, "M": [what], "C": [[what]]}[level], 1):
        model = gemmi.Model(number)
        for chain in chains:
            copy = gemmi.Chain(chain.id.strip())
            copy.append_residues([_residue(residue) for residue in chain])
            model.add_chain(copy)
        structure.add_model(model)
    return structure


def _residue(original: Any) -> gemmi.Residue:
    import gemmi

    hetero, number, insertion = original.id
    residue = gemmi.Residue()
    residue.name, residue.seqid = original.get_resname().strip(), gemmi.SeqId(number, insertion)
    residue.het_flag = "H" if hetero.strip() else "A"
    for atom in original:
        copy = gemmi.Atom()
        copy.name, copy.pos, copy.b_iso = atom.id, gemmi.Position(*atom.coord.tolist()), atom.bfactor or 0
        residue.add_atom(copy)
    return residue
