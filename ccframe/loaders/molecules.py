"""What a structure's header calls each chain, and the organism that it comes from."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import gemmi


class Molecule(NamedTuple):
    description: str = ""
    taxid: int | None = None
    taxname: str = ""


Molecules = dict[str | None, Molecule]
"""By chain id. None stands for the entry as a whole."""

# Each table's columns for the entity, its taxid and its organism. The last is that of predicted models.
_ORGANISMS = {
    "_entity_src_gen.": ["entity_id", "?pdbx_gene_src_ncbi_taxonomy_id", "?pdbx_gene_src_scientific_name"],
    "_entity_src_nat.": ["entity_id", "?pdbx_ncbi_taxonomy_id", "?pdbx_organism_scientific"],
    "_pdbx_entity_src_syn.": ["entity_id", "?ncbi_taxonomy_id", "?organism_scientific"],
    "_ma_target_ref_db_details.": ["target_entity_id", "?ncbi_taxonomy_id", "?organism_scientific"],
}
CIF_TABLES = ("_struct.", "_entity.", *_ORGANISMS)

# Old files end each line with the entry's id and the line's number.
_RECORD = re.compile(r"\n(TITLE |COMPND|SOURCE).{4}(.{62}(?=\d\w{3}[ \d]{3}\d)|.*)")
_MODEL_TITLE = re.compile(r"^ALPHAFOLD MONOMER \S+ PREDICTION FOR ")  # AlphaFold DB's, before the name
_FIELD = re.compile(r"(?:^|; *)([A-Z_]+): *")


def pdb_molecules(header: str) -> Molecules:
    texts = dict.fromkeys(("TITLE ", "COMPND", "SOURCE"), "")
    for record, line in _RECORD.findall(header):
        # A line may be broken after a hyphen, within a word.
        texts[record] += line.strip() + " " * (not line.rstrip().endswith("-"))
    compounds, sources = _by_molecule(texts["COMPND"]), _by_molecule(texts["SOURCE"])
    title = texts["TITLE "] or ("" if compounds else texts["COMPND"])
    molecules: Molecules = {None: _molecule(title)}
    for id, compound in compounds.items():
        source = sources.get(id, {})
        organism = source.get("ORGANISM_TAXID", ""), source.get("ORGANISM_SCIENTIFIC", "")
        for chain in compound.get("CHAIN", "").replace("NULL", "").split(","):
            molecules[chain.strip()] = _molecule(compound.get("MOLECULE") or title, *organism)
    return molecules


def _by_molecule(text: str) -> dict[str, dict[str, str]]:
    """The fields of `MOL_ID: 1; MOLECULE: LYSOZYME; CHAIN: A, B; MOL_ID: 2; ...`."""
    _, *pieces = _FIELD.split(text)
    molecules: dict[str, dict[str, str]] = {}
    id = "1"
    for name, value in zip(pieces[::2], (piece.strip("; ") for piece in pieces[1::2]), strict=True):
        id = value if name == "MOL_ID" else id
        molecules.setdefault(id, {}).setdefault(name, value)
    return molecules


def cif_molecules(block: gemmi.cif.Block, model: gemmi.Model) -> Molecules:
    def rows(table: str, columns: list[str]) -> list[list[str]]:
        found = block.find(table, columns)
        return [[row.str(at) if row.has(at) else "" for at in range(len(columns))] for row in found]

    [title], *_ = rows("_struct.", ["title"]) or [[""]]
    names = {row[0]: row[1] for row in rows("_entity.", ["id", "pdbx_description"])}
    organisms: dict[str, list[str]] = {}
    for table, columns in _ORGANISMS.items():
        for entity, *organism in rows(table, columns):
            if any(organism):
                organisms.setdefault(entity, organism)
    molecules: Molecules = {None: _molecule(title)}
    for chain in model:
        entity = (chain.get_polymer() or chain)[0].entity_id
        molecules.setdefault(chain.name, _molecule(names.get(entity) or title, *organisms.get(entity, ())))
    return molecules


def _molecule(description: str, taxid: str = "", taxname: str = "") -> Molecule:
    """A chimera lists several organisms, and has the first one's taxid."""
    description = _MODEL_TITLE.sub("", " ".join(description.split()))
    number = re.match(r"[0-9]{1,9}\b", taxid)
    return Molecule(description, int(number[0]) if number else None, " ".join(taxname.split()))
