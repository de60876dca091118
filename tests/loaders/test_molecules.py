import pytest

from tests.loaders.protein import read, read_all, trace
from tests.loaders.test_structures import mmcif

ATOMS = trace("A") + "TER\n" + trace("B", shift=30) + "TER\n" + trace("C", shift=60) + "END\n"
HEADER = """\
TITLE     AN ENZYME WITH
TITLE    2 ITS INHIBITOR
COMPND    MOL_ID: 1;
COMPND   2 MOLECULE: ALPHA-
COMPND   3 LYTIC PROTEASE;
COMPND   4 CHAIN: A, C;
COMPND   5 MOL_ID: 2;
COMPND   6 CHAIN: B
SOURCE    MOL_ID: 1;
SOURCE   2 ORGANISM_SCIENTIFIC: BOS
SOURCE   3 TAURUS;
SOURCE   4 ORGANISM_TAXID: 9913;
SOURCE   5 EXPRESSION_SYSTEM_TAXID: 562;
SOURCE   6 MOL_ID: 2;
SOURCE   7 SYNTHETIC: YES
"""
TABLES = """\
_struct.title
;AN ENZYME WITH
ITS INHIBITOR
;
loop_
_entity.id
_entity.pdbx_description
A 'ALPHA-LYTIC PROTEASE'
B ?
C 'ALPHA-LYTIC PROTEASE'
_entity_src_nat.entity_id A
_entity_src_nat.pdbx_organism_scientific 'BOS TAURUS'
_entity_src_nat.pdbx_ncbi_taxonomy_id 9913
_entity_src_gen.entity_id C
_entity_src_gen.pdbx_gene_src_scientific_name 'BOS TAURUS'
_entity_src_gen.pdbx_gene_src_ncbi_taxonomy_id '9913, 9606'
_entity_src_gen.pdbx_host_org_ncbi_taxonomy_id 562
"""
ENZYME, ENTRY = ("ALPHA-LYTIC PROTEASE", 9913, "BOS TAURUS"), ("AN ENZYME WITH ITS INHIBITOR", None, "")


def described(protein):
    return protein.description, protein.taxid, protein.taxname


@pytest.mark.parametrize(
    "text", [HEADER + ATOMS, mmcif(ATOMS).replace("\n", "\n" + TABLES, 1)], ids=["pdb", "mmcif"]
)
def test_each_chain_has_its_own_molecule(text):
    assert list(map(described, read_all(text))) == [ENZYME, ENTRY, ENZYME]
    assert described(read(text, join_chains=True)) == ENTRY
    assert read(text, chain="A").content_hash() == read(ATOMS, chain="A").content_hash()


def test_an_old_header_is_free_text():
    assert read(f"{'COMPND    LYSOZYME (E.C.3.2.1.17)':72}1LZH   4\n{trace()}").description == (
        "LYSOZYME (E.C.3.2.1.17)"
    )
