import io

import gemmi
import numpy as np
import pytest
import scipy.sparse
from Bio.PDB import PDBParser
from numpy.testing import assert_allclose

import ccframe
from ccframe import InputError
from tests.loaders.protein import CA, LENGTH, PROBABILITIES, SEQUENCE, atom, read, read_all, trace

COMPLEX = trace("A") + "TER\n" + trace("B", first=101, shift=30) + "END\n"
PLDDT = np.where(np.arange(LENGTH) < 5, 69.9, 70.0)
ALPHAFOLD = "TITLE     ALPHAFOLD MONOMER V2.0 PREDICTION FOR SOMETHING\n"


def mmcif(pdb):
    structure = gemmi.read_pdb_string(pdb)
    structure.setup_entities()
    return structure.make_mmcif_document().as_string()


@pytest.mark.parametrize(
    "saved",
    [
        str,
        mmcif,
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: "\ufeff" + mmcif(text).replace("\n", "\r\n"),
        lambda text: "PFRMAT TS\nTARGET T1\nMODEL  1\nPARENT N/A\n" + text + "TER\nEND\n",
        lambda text: text.replace("\n", "      1GDR 109\n"),
    ],
)
def test_a_chain(saved):
    protein = read(saved(trace(first=-3)))
    assert (protein.id, protein.sequence, protein.notes) == ("x", SEQUENCE, ())
    assert_allclose(protein.ca, CA, atol=1e-3)
    assert protein.numbering.tolist() == [(b"A", number, b"") for number in range(-3, LENGTH - 3)]


def test_cb_is_measured_else_built_and_for_glycine_the_ca():
    # An ideal alanine.
    n, ca, c, cb = (-0.525, 1.363, 0), (0, 0, 0), (1.526, 0, 0), (-0.529, -0.774, -1.205)
    text = "".join(
        atom(number, np.add(xyz, 20 * number), name, residue)
        for number, residue, atoms in [
            (0, "ALA", {"N": n, "CA": ca, "C": c, "CB": (1, 1, 1)}),
            (1, "ALA", {"N": n, "CA": ca, "C": c}),
            (2, "GLY", {"N": n, "CA": ca, "C": c}),
        ]
        for name, xyz in atoms.items()
    )
    protein = read(text)
    assert_allclose(protein.cb - protein.ca, [(1, 1, 1), cb, ca], atol=0.05)


def test_no_cb_is_built_across_a_break():
    lines = trace().splitlines(keepends=True)
    protein = read("".join(lines[:8] + lines[12:18]))
    assert protein.numbering["number"].tolist() == [*range(1, 9), *range(13, 19)]
    bonds = np.linalg.norm(protein.cb - protein.ca, axis=1)
    assert_allclose(bonds, [0, *[1.53] * 6, 0, 0, *[1.53] * 4, 0], atol=1e-4)
    assert_allclose(protein.cb[:8], read("".join(lines[:8])).cb)
    # In a right-handed helix, side chains point away from the axis and back toward the N terminus.
    assert (np.hypot(*protein.cb[1:7, :2].T) > 3).all()
    assert (protein.cb[1:7, 2] < protein.ca[1:7, 2]).all()


@pytest.mark.parametrize("saved", [str, mmcif])
def test_awkward_residues(saved):
    text = (
        "MODRES 1ABC ZZZ A    4  SER  MODIFIED SERINE\n"
        + atom(1, CA[0], residue="MSE", record="HETATM")
        + atom(2, CA[1], residue="LYS", altloc="A")
        + atom(2, CA[1] + 0.5, residue="GLU", altloc="B")
        + atom(2, CA[2], residue="HSD", code="A")
        + atom(4, CA[3], residue="ZZZ", record="HETATM")
        + atom(5, CA[4], residue="QQQ", record="HETATM")
        + atom(6, CA[5], residue="TRP")
        + atom(7, CA[5] + 2, residue="CA", record="HETATM")
        + atom(8, CA[30], residue="GLU", record="HETATM")
        + atom(9, CA[35], name="O", residue="HOH", record="HETATM")
        + atom(1, CA[38], name="P", residue="DA", chain="D")
    )
    protein = read(saved(text))
    assert (protein.id, protein.sequence) == ("x", "MKHSXW")
    assert_allclose(protein.ca, CA[:6], atol=1e-3)
    assert protein.numbering[2].tolist() == (b"A", 2, b"A")


def test_each_chain_is_an_entry():
    assert [protein.id for protein in read_all(COMPLEX)] == ["x_A", "x_B"]
    assert_allclose(read(COMPLEX, chain="B").ca, CA + 30, atol=1e-3)
    unnamed = trace(" ") + "TER\n" + trace(" ", shift=30)
    assert [(protein.id, len(protein)) for protein in read_all(unnamed)] == [("x_1", LENGTH), ("x_2", LENGTH)]


def test_a_domain_file_that_spans_chains_stays_one():
    astral = "REMARK  99 ASTRAL SCOPe-sccs: f.4.2.1\n" + COMPLEX
    for protein in (
        read(astral),
        read(COMPLEX, "pdb/d1qd6.1.ent"),
        read(COMPLEX, "000123456.pdbnum.pdb"),
        read(COMPLEX, join_chains=True),
    ):
        assert protein.numbering["chain"].tolist() == [b"A"] * LENGTH + [b"B"] * LENGTH
    assert read(astral).label == read(astral.replace("SCOPe", "SCOP")).label == "f.4.2.1"
    assert len(read_all(astral, join_chains=False)) == 2


def test_residues_stay_in_the_order_of_the_file():
    lines = trace().splitlines(keepends=True)
    assert read("".join(lines[20:] + lines[:20])).sequence == SEQUENCE[20:] + SEQUENCE[:20]


def test_models():
    text = "".join(f"MODEL        {n}\n{trace(shift=n)}ENDMDL\n" for n in (1, 2))
    assert_allclose(read(text).ca, CA + 1, atol=1e-3)
    assert_allclose(read(text, model=2).ca, CA + 2, atol=1e-3)
    assert "model 1 of 2" in read(text).notes[0]


@pytest.mark.parametrize(
    ("text", "name", "options", "masked"),
    [
        (ALPHAFOLD + trace(b=PLDDT), "x", {}, 5),
        (ALPHAFOLD + trace(b=PLDDT), "x", {"min_plddt": 0}, 0),
        (ALPHAFOLD + trace(b=PLDDT), "x", {"predicted": False}, 0),
        ("TITLE     ESMFOLD V1 PREDICTION FOR INPUT\n" + trace(b=PLDDT.astype(int) / 100), "x", {}, 5),
        ("MODEL     1\n" + trace(b=PLDDT), "x", {}, 5),
        (trace(b=PLDDT), "a_relaxed_rank_001.pdb", {}, 5),
        (mmcif(trace(b=PLDDT)) + "_ma_qa_metric.type pLDDT\n", "x", {}, 5),
        (trace(b=PLDDT), "x", {"predicted": True}, 5),
        (trace(b=PLDDT), "x", {}, 0),
        (mmcif(trace(b=PLDDT)), "x", {}, 0),
        (ALPHAFOLD + "EXPDTA    X-RAY DIFFRACTION\n" + trace(b=PLDDT), "x", {}, 0),
        ("PFRMAT TS\nMODEL     1\n" + trace(b=PLDDT), "x", {}, 0),
    ],
    ids=range(12),
)
def test_only_predictions_are_masked_and_keep_their_positions(text, name, options, masked):
    protein = read(text, name, **options)
    assert np.isnan(protein.cb[:, 0]).tolist() == [True] * masked + [False] * (LENGTH - masked)
    assert not protein.to_dense()[:masked].any()
    assert protein.sequence == SEQUENCE


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("HEADER    A DOMAIN\nEND\n", {}, "header without atoms"),
        (atom(1, CA[0], name="P", residue="DA"), {}, "no protein"),
        (trace()[:-10], {}, "line 40: the file is truncated"),
        (trace()[:-30], {}, "line 40: .*the atom record is cut short"),
        (trace().replace(" 1.500", "1.5x00"), {}, "line 2: the atom record has"),
        (mmcif(trace())[:-20], {}, r"line \d+: damaged or truncated mmCIF"),
        (mmcif(trace()).replace(" 28.5 ", " ? "), {}, "residue 20 are not numbers"),
        (trace().replace("ATOM", "\0" * 4, 1), {}, "line 1: the file is damaged"),
        (trace().replace("ATOM", "\x1b[01;31mATOM\x1b[m", 1), {}, "line 1: .* colour codes"),
        (mmcif(trace() + trace("B", shift=30)).replace(" B 1\n", " A 1\n"), {}, "two residues of one chain"),
        (COMPLEX, {"chain": "C"}, "no protein chain 'C'; it has A, B"),
        (trace(), {"chain": "C"}, "no protein chain 'C'; it has A"),
        (trace(), {"model": 2}, "no model 2"),
        ("".join(atom(number, CA[0]) for number in range(5001)), {}, "past the limit"),
    ],
    ids=range(14),
)
def test_refusals(text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_objects_in_memory():
    expected = read(COMPLEX, chain="B")
    ours, theirs = (
        gemmi.read_pdb_string(COMPLEX),
        PDBParser(QUIET=True).get_structure("s", io.StringIO(COMPLEX)),
    )
    for structure in (ours, theirs):
        for protein in (
            ccframe.load(structure[0]["B"]),
            ccframe.load(structure[0], chain="B"),
            ccframe.load_all(structure)[1],
        ):
            assert_allclose(protein.cb, expected.cb, atol=1e-4)
            assert protein.numbering.tolist() == expected.numbering.tolist()
    ours.setup_entities()
    assert ccframe.load(ours[0]["B"].get_polymer()).sequence == SEQUENCE

    sparse = scipy.sparse.csr_array(np.triu(PROBABILITIES))
    protein = ccframe.load(sparse, id="esm", sequence=SEQUENCE)
    assert (protein.id, protein.sequence) == ("esm", SEQUENCE)
    assert_allclose(protein.scores, PROBABILITIES, atol=1e-6)
    assert ccframe.load(protein) is protein
    for wrong in (scipy.sparse.coo_array((10**6, 10**6)), None, [[1, 2], [3]], theirs[0]["A"][1]):
        with pytest.raises(InputError):
            ccframe.load(wrong)
