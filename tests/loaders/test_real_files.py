"""Other people's files, held to the native structures and to each other."""

import gzip
import re
import warnings

import numpy as np
import pytest
from Bio.PDB import MMCIFParser, PDBParser
from numpy.testing import assert_allclose

import ccframe
from tests.loaders.protein import read_all

REFUSED = {
    r"predicted_aligned_error|_scores_rank": "error estimates",
    r"d256ba_": "header without atoms",
    r"hhE40": "degenerate",
    r"2track_complex": "between two chains",
    r"classification/": "not a map or a structure|neither a square matrix",
}
KINDS = {
    r"\.(pdb|ent|cif)(\.gz)?$|casp_ts/|cath_dompdb/": "coordinates",
    r"\.(map|mapalign)$": "weights",
    r"distance\.rr|1smx|dist8|predicted\.npy|real_dist": "distances",
    r"/(ccmpred|evcouplings|freecontact|plmdca|psicov)/|\.gremlin$|\.apc$": "couplings",
    r"": "probabilities",
}
GUU = "trrosetta/1guuA.pdb"
# A map, its native structure or a homologue's, and how many residues later that one starts.
AGREEMENTS = [
    ("trrosetta/1guuA.npz", GUU, 0),
    ("casp_rr_loose/1guuA.contact.rr", GUU, 0),
    ("casp_rr_loose/1guuA.distance.rr", GUU, 0),
    ("dense_matrix/1guuA.predicted.npy", GUU, 0),
    ("metapsicov/1guuA.con", GUU, 0),
    ("metapsicov/1guuA.deepmetapsicov.con", GUU, 0),
    ("gremlin/1guu.gremlin", GUU, 0),
    ("metapsicov/5ptpA.metapsicov.stage2", "pdb_quirks/5ptp.pdb", 0),
    ("casp_rr2/T1046s1", "casp_rr2/T1046s1-D1.pdb", 0),
    ("psicov/toxd.psicov", "psicov/toxd.pdb", 1),
    ("ccmpred/toxd.mat", "psicov/toxd.pdb", 1),
    ("casp_rr_loose/1aapA", "psicov/toxd.pdb", -1),
    ("pconsc/BPT1_BOVIN.fa.pconsc.out", "psicov/toxd.pdb", -4),
    ("pconsc/BPT1_BOVIN.fa.pconsc2.out", "psicov/toxd.pdb", -4),
    ("plmdca/BPT1_BOVIN.fa.jhE40.plmdca", "psicov/toxd.pdb", -4),
    ("psicov/BPT1_BOVIN.fa.jhE40.psicov", "psicov/toxd.pdb", -4),
    ("dense_matrix/T1019s1.npy", "dense_matrix/T1019s1.real_dist.txt", 0),
]


def test_every_file_loads_as_its_kind_or_is_refused_with_the_cause(shared_data):
    every = (shared_data / "formats").glob("*/*")
    paths = sorted(
        path for path in every if path.suffix not in (".fa", ".fasta", ".cut")
    )  # those are predicted
    assert len(paths) > 80
    for path in paths:
        if cause := next((cause for name, cause in REFUSED.items() if re.search(name, str(path))), None):
            with pytest.raises(ccframe.InputError, match=cause):
                ccframe.load_all(path)
        else:
            kind = next(kind for name, kind in KINDS.items() if re.search(name, str(path)))
            assert {protein.kind for protein in ccframe.load_all(path)} == {kind}, path


@pytest.mark.parametrize(
    ("name", "options", "lengths", "clean"),
    [
        ("four_letter_names.pdb", {}, [85], "1ycrA"),
        ("ter_numbers_restart_lower.pdb", {}, [85, 13], "1ycrA"),
        ("ter_numbers_continue.pdb", {}, [99, 99], "1hvrA"),
        ("segid_heterodimer.pdb", {}, [85, 13], "1ycrA"),
        ("segid_homodimer.pdb", {}, [99, 99], "1hvrA"),
        ("frames_with_end.pdb", {}, [99], "1hvrA"),
        ("frames_with_end.pdb", {"model": 2}, [99], None),
        ("wrapped_in_box.pdb", {}, [85], "1ycrA"),
        ("spaced_columns.pqr", {}, [85], "1ycrA"),
        ("poly_gly.pdb", {}, [85], "poly_ala"),
        ("sifts_two_models.cif", {}, [99], "1hvrA"),
        ("no_alt_id_column.cif", {}, [85], "1ycrA"),
        ("range_insertion_codes.pdb", {"range": "A:7A-95A"}, [89], None),
        ("range_insertion_codes.pdb", {"range": "A:93A-307"}, [308], None),
        ("assembly_chain_range.cif", {"range": "A-2:1-50"}, [50], None),
    ],
)
def test_awkward_files(shared_data, name, options, lengths, clean):
    chains = ccframe.load_all(shared_data / "awkward" / name, **options)
    assert list(map(len, chains)) == lengths
    if clean:
        expected = ccframe.load(shared_data / "awkward" / "clean" / f"{clean}.pdb")
        assert_allclose(chains[0].distance_matrix(), expected.distance_matrix(), atol=0.01)


def test_only_models_are_masked_whatever_their_header_and_name(shared_data):
    for folder, is_predicted in (("alphafold", True), ("entries", False)):
        for path in (shared_data / folder).glob("*.pdb.gz"):
            atoms = re.findall(rb"(?m)^ATOM.*\n", gzip.decompress(path.read_bytes()))
            assert {each.plddt is not None for each in read_all(b"".join(atoms))} == {is_predicted}, path


def precision(protein, native, offset):
    closeness = protein.scores if protein.scores is not None else np.nan_to_num(1 / (protein.distances + 1))
    i, j = np.triu_indices(len(protein), 6)
    inside = (i >= offset) & (j - offset < len(native)) & (closeness[i, j] > 0)
    best = np.argsort(-closeness[i, j][inside])[: len(protein) // 2]
    return np.mean(native.distance_matrix()[i[inside][best] - offset, j[inside][best] - offset] < 8)


@pytest.mark.parametrize(("name", "native", "offset"), AGREEMENTS)
def test_maps_agree_with_natives_and_better_than_if_shifted(shared_data, name, native, offset):
    protein, native = (ccframe.load(shared_data / "formats" / path) for path in (name, native))
    before, exact, after = (precision(protein, native, offset + shift) for shift in (-1, 0, 1))
    assert exact >= 0.4
    assert exact > 1.5 * max(before, after)


@pytest.mark.parametrize(
    "name",
    ["pdb_quirks/1A8O.pdb", "pdb_quirks/5ptp.pdb", "pdb_quirks/1orc.pdb", "mmcif/1GBT.cif", "nmr/2OFG.cif"],
)
def test_structures_agree_with_biopython(shared_data, name):
    path = shared_data / "formats" / name
    with warnings.catch_warnings(action="ignore"):
        model = (MMCIFParser if name.endswith("cif") else PDBParser)().get_structure("", path)[0]
    residues = [residue for residue in model.get_residues() if "CA" in residue and "N" in residue]
    protein = ccframe.load(path)
    assert protein.numbering["number"].tolist() == [residue.id[1] for residue in residues]
    atoms = [residue["CB" if "CB" in residue else "CA"] for residue in residues]
    firsts = [atom.disordered_get_list()[0] if atom.is_disordered() else atom for atom in atoms]
    measured = [
        atom.id == "CB" or letter == "G" for atom, letter in zip(atoms, protein.sequence, strict=True)
    ]
    assert_allclose(protein.cb[measured], np.array([atom.coord for atom in firsts])[measured], atol=1e-3)


@pytest.mark.parametrize(
    ("folder", "count", "kind"), [("gremlin", 147, "couplings"), ("rbo", 143, "probabilities")]
)
def test_the_benchmark_maps_as_they_are_and_saved_densely(shared_data, folder, count, kind):
    maps = ccframe.load_all(shared_data / "predicted" / folder)
    assert [protein.kind for protein in maps] == [kind] * count
    assert [ccframe.load(protein.scores).kind for protein in maps] == [kind] * count
