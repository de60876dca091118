"""Structures as simulations, design programs and predictors write them."""

import gemmi
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ccframe
from ccframe import InputError
from ccframe.examples import FOLDER
from ccframe.inputs import atoms_of
from tests.loaders.protein import CA, LENGTH, NAMES, SEQUENCE, atom, read, read_all, trace

REAL = gemmi.read_structure(str(FOLDER / "structures" / "5eepA.pdb.gz"))


def backbone(chain="A", first=1, shift=0.0, names=None):
    return "".join(
        atom(first + at, CA[at] + shift + offset, name, (names or {}).get(at, NAMES[letter]), chain)
        for at, letter in enumerate(SEQUENCE)
        for name, offset in (("N", (-1.2, 0.5, -0.6)), ("CA", 0), ("C", (1.2, 0.5, 0.6)))
    )


def with_segment(text, segment):
    return "".join(f"{line:<72}{segment}\n" for line in text.splitlines())


def mmcif(pdb):
    structure = gemmi.read_pdb_string(pdb)
    structure.setup_entities()
    structure.assign_label_seq_id(force=True)
    return structure.make_mmcif_document()


@pytest.mark.parametrize("chain", ["A", " "])
def test_force_fields_residue_names(chain):
    text = atom(0, CA[0] - (0, 0, 3.8), residue="ACE", chain=chain) + backbone(chain)
    for plain, own in {
        "MET ": "NMET",
        "LYS ": "LYSH",
        "HIS ": "HISE",
        "GLU ": "GLUP",
        "VAL ": "CVAL",
    }.items():
        text = text.replace(plain, own)
    text += atom(41, CA[0] + 9, "OH2", "TIP", "W").replace("TIP ", "TIP3")
    protein = read(text)
    assert protein.sequence == SEQUENCE
    assert_allclose(protein.cb, read(backbone()).cb)


def test_a_chain_id_of_two_letters_is_no_fourth_letter():
    text = backbone("A").replace(" A ", "HA ") + backbone("B", shift=30).replace(" B ", "HB ")
    assert [(each.id, each.sequence) for each in read_all(text)] == [("x_HA", SEQUENCE), ("x_HB", SEQUENCE)]


@pytest.mark.parametrize(
    ("chain", "first", "between", "names"),
    [
        (" ", 41, "TER\n", ["1", "2"]),
        (" ", 101, "TER\n", ["1", "2"]),
        (" ", -8, "TER\n", ["1", "2"]),
        (" ", -8, "", ["1", "2"]),
        (" ", 1, "", ["1", "2"]),
        (" ", -50, "", ["1", "2"]),
        (" ", 41, atom(40, CA[-1] + 1, "OC2", "VAL", " "), ["1", "2"]),
        ("X", 43, "TER\n", ["X.1", "X.2"]),  # two missing residues could not span that far
        ("X", 101, atom(40, CA[-1] + 1, "OXT", "VAL", "X") + "TER\n", ["X.1", "X.2"]),
        ("X", 41, "TER\n", ["X.1", "X.2"]),
        ("X", -8, "TER\n", ["X.1", "X.2"]),
        ("P", 1, "segments", ["PROA", "PROB"]),
        ("P", 101, "segments", ["PROA", "PROB"]),
        (" ", -8, "segments", ["PROA", "PROB"]),
    ],
)
def test_chains_without_ids_of_their_own(chain, first, between, names):
    one, two = backbone(chain), backbone(chain, first, shift=30)
    text = (
        with_segment(one, "PROA") + with_segment(two, "PROB")
        if between == "segments"
        else one + between + two
    )
    chains = read_all(text)
    assert [(each.id, each.sequence) for each in chains] == [(f"x_{name}", SEQUENCE) for name in names]
    assert_allclose(read(text, range=chains[1].range_text()).ca, CA + 30, atol=1e-3)
    assert_allclose(read(text, chain=names[1]).ca, CA + 30, atol=1e-3)
    joined = read(text, join_chains=True)
    assert (len(joined), joined.notes) == (2 * LENGTH, ())


def test_a_ter_within_a_chain_does_not_split_it():
    lines = trace().splitlines(keepends=True)
    gapped = read("".join([*lines[:10], "TER\n", *lines[15:]]))
    assert len(gapped) == LENGTH - 5
    assert "TER after residue 10 is taken for a gap" in gapped.notes[0]
    numbered = [with_segment(line, f"{at:04}") for at, line in enumerate(lines)]
    assert len(read("".join(numbered[:10] + numbered[15:]))) == LENGTH - 5
    assert len(read("".join([*lines[:10], "TER\n", *lines[10:]]).replace(" A ", "   "))) == LENGTH


@pytest.mark.parametrize(
    "frame", ["{}END\n", "{}TER\nENDMDL\n", "MODEL 1\n{}", "TITLE t\nMODEL 0\n{}ENDMDL\nEND\n"]
)
def test_frames(frame):
    text = "".join(frame.format(trace(shift=shift)) for shift in range(3))
    assert "model 1 of 3" in read(text).notes[0]
    assert_allclose(read(text).ca, CA, atol=1e-3)
    assert_allclose(read(text, model=3).ca, CA + 2, atol=1e-3)


@pytest.mark.parametrize("by_residue", [False, True])
@pytest.mark.parametrize("angles", [(90, 90, 90), (60, 60, 90), (109.47, 109.47, 109.47)])
def test_a_wrapped_chain_is_made_whole(tmp_path, angles, by_residue):
    wrapped = REAL.clone()
    wrapped.cell, wrapped.spacegroup_hm = gemmi.UnitCell(70, 70, 70, *angles), "P 1"
    centre = wrapped[0].calculate_center_of_mass()
    for residue in wrapped[0][0]:
        leading = residue[0].pos - centre
        for each in residue:
            fractions = wrapped.cell.fractionalize(
                gemmi.Position(leading if by_residue else each.pos - centre)
            )
            each.pos -= wrapped.cell.orthogonalize(gemmi.Fractional(*np.floor(fractions.tolist())))
    (path := tmp_path / "frame.pdb").write_text(wrapped.make_pdb_string())
    protein, whole = ccframe.load(path), ccframe.load(REAL)
    assert_allclose(protein.distance_matrix(), whole.distance_matrix(), atol=0.01)
    assert_allclose(ccframe.load(atoms_of(protein)).cb, protein.cb, atol=1e-3)
    assert "made whole" in protein.notes[0]
    if angles[0] == 90:
        assert "seems wrapped" in read(path.read_text().replace("CRYST1", "REMARK")).notes[0]


@pytest.mark.parametrize(
    "template",
    [
        "ATOM {0} CA {1} {0} {2:.3f} {3:.3f} {4:.3f} -0.0252 1.9080",
        "ATOM  {0:5}  CA  {1} A{0:4}    {2:8.3f}{3:8.3f}{4:8.3f}  0.8800 1.9080",
        "ATOM\t{0}\tCA\t{1}\tA\t{0}\t{2:.5f}\t{3:.5f}\t{4:.5f}\t0.070\t2.00\tC",
        "ATOM {0} CA {1} {0} {2:.2f} {3:.2f} {4:.2f} 0.07 2.00",
    ],
)
def test_pqr(template):
    lines = [
        template.format(at + 1, NAMES[letter], *CA[at] - 120) + "\n" for at, letter in enumerate(SEQUENCE)
    ]
    name = "x.pqr" if " 0.07 " in template else "x"  # a charge of two decimals looks like an occupancy
    protein = read("REMARK   1 PQR file\n" + "".join(lines), name)
    assert (protein.sequence, protein.range_text(), protein.notes) == (SEQUENCE, "1-40", ())
    assert_allclose(protein.ca, CA - 120, atol=0.006)
    with pytest.raises(InputError, match=r"line 40: .*cut short"):
        read("".join(lines)[:-20], name)


@pytest.mark.parametrize("undesigned", [range(LENGTH), range(14)])
def test_a_backbone_without_a_sequence_gets_its_cb_atoms(undesigned):
    glycines, alanines = (read(backbone(names=dict.fromkeys(undesigned, name))) for name in ("GLY", "ALA"))
    assert_allclose(glycines.cb, alanines.cb)
    assert (np.linalg.norm(glycines.cb - glycines.ca, axis=1)[undesigned] > 0.9).all()


def scored(low, high, in_core, outward=0.0):
    """A real fold whose B column runs between two values with burial, plus `outward` beyond the CA."""
    structure, ca = REAL.clone(), ccframe.load(REAL).ca
    exposure = np.linalg.norm(ca - ca.mean(axis=0), axis=1)
    exposure = (exposure / exposure.max()) ** 3
    for residue, share in zip(structure[0][0], 1 - exposure if in_core else exposure, strict=True):
        for each in residue:
            each.b_iso = low + (high - low) * share + outward * (each.name != "CA")
    text = structure.make_pdb_string(gemmi.PdbWriteOptions(minimal=True, cryst1_record=False))
    return text, np.array([residue.get_ca().b_iso for residue in structure[0][0]])


@pytest.mark.parametrize("header", ["", "PARENT 1abc_A\nMODEL     1\n", "REMARK by a script\n", "mmCIF"])
@pytest.mark.parametrize(("scale", "outward"), [(1, 0), (1, -4), (0.01, 0)])
def test_a_prediction_is_known_by_its_data(header, scale, outward):
    text, values = scored(30 * scale, 97 * scale, in_core=True, outward=outward)
    protein = read(mmcif(text).as_string() if header == "mmCIF" else header + text)
    assert_allclose(protein.plddt, values / scale, atol=0.51)
    assert np.isnan(protein.cb[:, 0]).any()
    assert_allclose(protein.take(np.arange(5)).plddt, protein.plddt[:5])


@pytest.mark.parametrize("header", ["", "MODEL     1\n", "TITLE     ALPHAFOLD PREDICTION, AS B-FACTORS\n"])
@pytest.mark.parametrize(("low", "high", "outward"), [(10, 60, 3), (65, 98, 0), (0.2, 0.9, 0), (20, 20, 0)])
def test_b_factors_are_never_masked(header, low, high, outward):
    protein = read(header + scored(low, high, in_core=False, outward=outward)[0])
    assert protein.plddt is None
    assert ["--predicted" in note for note in protein.notes] == [True] * (header != "" and low != high)


def test_b_factors_that_were_capped_at_100_are_not_masked():
    structure = gemmi.read_pdb_string(scored(20, 115, in_core=True)[0])
    for each in structure[0].all():
        each.atom.b_iso = min(each.atom.b_iso, 100)
    assert ccframe.load(structure).plddt is None


def test_a_crystal_is_no_prediction_and_a_doubt_is_said():
    cell = "CRYST1   60.000   60.000   60.000  90.00  90.00  90.00 P 21 21 21\n"
    assert read(cell + scored(30, 97, in_core=True)[0]).plddt is None
    unclear = read(trace(b=75 + 15 * np.sin(np.arange(LENGTH) * 2.5)))
    assert unclear.plddt is None
    assert "--predicted" in unclear.notes[0]


@pytest.mark.parametrize(
    "column",
    ["id", "group_PDB", "type_symbol", "label_alt_id", "label_asym_id", "label_seq_id", "auth_seq_id",
     "auth_asym_id", "occupancy", "B_iso_or_equiv", "pdbx_PDB_model_num", "label_entity_id"],
)  # fmt: skip
def test_mmcif_without_a_column(column):
    document = mmcif(trace())
    document[0].find_mmcif_category("_atom_site.").loop.remove_column(f"_atom_site.{column}")
    protein = read(document.as_string())
    assert (protein.sequence, protein.range_text()) == (SEQUENCE, "1-40")
    assert_allclose(protein.ca, CA, atol=1e-3)


@pytest.mark.parametrize(
    "fault",
    ["loop_\n_a.b\n_a.c\n1 2 3\n", "_struct.title it's not quoted\n", "_cell.volume 1\n_cell.volume 2\n"],
)
def test_mmcif_with_a_faulty_table_that_is_not_needed(fault):
    text = mmcif(trace()).as_string()
    for faulty in (text + fault, text.replace("\n", "\n" + fault, 1)):
        assert read(faulty).sequence == SEQUENCE
    with pytest.raises(InputError, match=r"lack the column _atom_site\.Cartn_y"):
        read(text.replace("Cartn_y", "other"))


def test_mmcif_that_is_only_its_table_of_atoms():
    text = mmcif(trace()).as_string()
    assert read(text[text.index("loop_\n_atom_site.") :]).sequence == SEQUENCE


def test_long_chain_names():
    structure = gemmi.read_pdb_string(trace("A") + trace("B", shift=30))
    structure[0][0].name, structure[0][1].name = "AB-1", "AB-10"
    text = structure.make_mmcif_document().as_string()
    assert read_all(text)[1].range_text() == "AB-10:1-40"
    assert_allclose(read(text, range="AB-10:1-5").ca, CA[:5] + 30, atol=1e-3)


@pytest.mark.parametrize("in_core", [True, False])
def test_a_relaxed_model_is_known_by_its_layout_however_unsure_it_is(in_core):
    first, *others = scored(25, 45, in_core)[0].splitlines(keepends=True)
    text = "".join([first, first.replace(" N  ", " H  ").replace("  N", "  H"), *others])
    assert (read(text).plddt is not None) == in_core
