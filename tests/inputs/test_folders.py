import shutil
import zipfile

import gemmi
import numpy as np
import pytest
from Bio.PDB import MMCIFParser
from numpy.testing import assert_allclose

import ccframe
from ccframe.inputs import atoms_of, iter_sources
from tests.loaders.protein import CA, SEQUENCE, trace
from tests.loaders.test_simulations import backbone


def folder_of(path, names):
    for name in names.split():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(trace())
    return path


def ids(paths, **options):
    return [file.id for file in iter_sources(paths, **options)]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a/m.pdb b/m.pdb b/n.pdb", "a_m b_m n"),
        ("a/out/m.pdb b/out/m.cif", "a_m b_m"),
        ("a/s0/m.pdb a/s1/m.pdb b/s0/m.pdb", "a_s0_m a_s1_m b_s0_m"),
        ("a/m.pdb a_m.pdb b/m.pdb", "a_m_2 a_m b_m"),
        ("m.cif m.pdb", "m.cif m.pdb"),
        ("m.dssp m.pdb m.rr", "m.dssp m m.rr"),
        ("a/m.cif a/m.pdb b/m.pdb", "a_m.cif a_m.pdb b_m"),
    ],
)
def test_equal_names_in_different_folders(tmp_path, names, expected):
    folder = folder_of(tmp_path / "set", names)
    assert ids(folder) == expected.split()
    assert ids([folder / name for name in reversed(names.split())]) == expected.split()[::-1]
    for format in ("zip", "gztar"):
        assert sorted(ids(shutil.make_archive(tmp_path / "all", format, folder))) == sorted(expected.split())


def test_only_included_files_count(tmp_path):
    assert ids(folder_of(tmp_path, "a/m.pdb b/m.rr"), include="*.pdb") == ["m"]


@pytest.mark.parametrize(
    ("models", "others"),
    [
        ("ranked_0.cif", "ranked_0.pdb features.pkl result_model_1_pred_0.pkl timings.json msas/A/hits.sto"),
        (
            "x_unrelaxed_rank_001_model_3.pdb",
            "x.a3m x.csv x.done.txt x_pae.png log.txt x.bibtex x_env/uniref.a3m x_env/templates_101/1abc.cif",
        ),
        (
            "seed-1_sample-0/model.cif x_model.cif.zst",
            "x_data.json x_confidences.json ranking_scores.csv TERMS.md seed-1_distogram/distogram.npz "
            "seed-1_sample-0/confidences.json",
        ),
        ("x_model.cif", "x_data.json TERMS_OF_USE.md"),
        ("fold_x_model_0.cif", "fold_x_full_data_0.json templates/fold_x_template_hit_0_chains_a.cif"),
        (
            "predictions/x/x_model_0.cif",
            "predictions/x/plddt_x_model_0.npz processed/structures/x.npz msa/x_0.csv lightning_logs/h.yaml",
        ),
        ("pred.model_idx_0.cif", "scores.model_idx_0.npz msa_depth.pdf"),
        ("contacts.npy msa/mine.pdb ranked_0.pdb templates/1abc.pdb", ""),
        ("a.json a.png b.pdb", "b.fasta"),
        ("a.fasta b.fasta", ""),
        ("AF-P1-F1-model_v4.pdb a.fasta b.fasta t1.psicov.rr", "t1.fasta"),
        ("pred.rank_0.cif", "pae.rank_0.npy scores.rank_0.json"),
        ("job.pdb", "job.pae.txt"),
    ],
    ids=[
        "alphafold 2",
        "colabfold",
        "alphafold 3",
        "alphafold 3, tidied",
        "server",
        "boltz",
        "chai",
        "own files",
        "plain",
        "sequences",
        "stray structure",
        "chai server",
        "esmfold",
    ],
)
def test_a_predictors_folder_gives_its_models(tmp_path, models, others):
    folder_of(tmp_path, f"{models} {others}")
    assert [file.name for file in iter_sources(tmp_path)] == [str(tmp_path / name) for name in models.split()]
    named = [tmp_path / name for name in f"{models} {others}".split()]
    assert len(ids(named)) == len(named)


def test_sequences_beside_templates_are_counted_and_not_predicted(tmp_path, caplog):
    folder = folder_of(tmp_path / "set", "a.pdb")
    (folder / "all.fasta").write_text(f">a\n{SEQUENCE}\n")
    assert list(ccframe.build_library(folder, tmp_path / "x.h5", threads=1).ids) == ["a"]
    assert "all.fasta: passed over" in caplog.text
    assert [each.id for each in ccframe.load_all(folder, sequence=folder / "all.fasta")] == ["a"]


def test_the_chains_of_a_pdb_bundle_get_their_own_ids_back(tmp_path):
    folder = folder_of(tmp_path / "set", "1abc-pdb-bundle1.pdb")
    (folder / "1abc-pdb-bundle2.pdb").write_text(backbone("A") + "TER\n" + backbone("B", shift=30))
    (folder / "1abc-chain-id-mapping.txt").write_text(
        "    New chain ID            Original chain ID\n\n"
        "1abc-pdb-bundle1.pdb:\n   A    L1\n\n1abc-pdb-bundle2.pdb:\n   A    B\n   B    S12\n"
    )
    for source in (folder, shutil.make_archive(tmp_path / "1abc", "gztar", folder)):
        chains = ccframe.load_all(source)
        assert [each.id[-7:] for each in chains] == ["dle1_L1", "ndle2_B", "le2_S12"]
        assert [atoms_of(each)[0][0].name for each in chains] == ["L1", "B", "S12"]


def test_all_atoms_come_back_from_an_archive(tmp_path):
    frames = (backbone("A") + backbone("B", 101, shift) + "END\n" for shift in (30, 40))
    with zipfile.ZipFile(path := tmp_path / "set.zip", "w") as archive:
        archive.writestr("in/x.pdb", "".join(frames))
    protein = ccframe.load(path, chain="B", model=2)
    structure = atoms_of(protein, np.array([2, 3, 9]))
    assert [(chain.name, residue.seqid.num, len(residue)) for chain in structure[0] for residue in chain] == [
        ("B", number, 3) for number in (103, 104, 110)
    ]
    structure.make_mmcif_document().write_file(str(tmp_path / "part.cif"))
    theirs = MMCIFParser(auth_residues=False, QUIET=True).get_structure("x", tmp_path / "part.cif")
    assert_allclose([residue["CA"].coord for residue in theirs.get_residues()], CA[[2, 3, 9]] + 40, atol=1e-3)
    assert ccframe.load(gemmi.read_pdb_string(atoms_of(protein).make_pdb_string())).sequence == SEQUENCE


def test_no_atoms_come_from_a_file_that_has_changed_or_gone(tmp_path):
    (path := tmp_path / "x.pdb").write_text(backbone())
    protein = ccframe.load(path)
    path.write_text(backbone(shift=1))
    assert atoms_of(protein) is None
    path.unlink()
    assert atoms_of(protein) is None
