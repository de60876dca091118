import shutil
import tarfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import gemmi
import numpy as np
import pytest
import tmtools
from Bio.PDB import MMCIFParser, PDBParser
from Bio.SeqUtils import seq1
from Bio.SVDSuperimposer import SVDSuperimposer
from click.testing import CliRunner
from scipy.spatial.transform import Rotation

import ccframe
from ccframe import InputError, OptionError
from ccframe.cli import main
from ccframe.model.map import NUMBERING
from ccframe.report import superpose, superposed_model, threaded_model, tm_score, write
from tests.report.made import made_hits, permuted_hits, protein, rows_of, tm_score_in


@pytest.mark.parametrize(("name", "parser"), [("model.pdb", PDBParser), ("model.cif", MMCIFParser)])
def test_a_threaded_model_has_the_querys_residues_on_the_templates_atoms(
    predicted_hits, tmp_path, name, parser
):
    hit = predicted_hits[0]
    write(hit, tmp_path / name)
    assert "Threaded model of simulated_protease" in (tmp_path / name).read_text()
    residues = list(parser(QUIET=True).get_structure("model", tmp_path / name).get_residues())
    for residue, (i, k) in zip(residues, hit.alignment, strict=True):
        assert (residue.id[1], seq1(residue.resname)) == (i + 1, hit.query_map.sequence[i])
        assert residue["CA"].coord == pytest.approx(hit.template_map.ca[k], abs=1e-3)
        if "G" in (hit.query_map.sequence[i], hit.template_map.sequence[k]):
            assert "CB" not in residue
        else:
            assert residue["CB"].coord == pytest.approx(hit.template_map.cb[k], abs=1e-3)


def test_a_model_keeps_the_querys_own_numbering(structure_hits, tmp_path):
    write(structure_hits[0], tmp_path / "self.pdb")
    assert np.array_equal(ccframe.load(tmp_path / "self.pdb").numbering, structure_hits.query.numbering)


def test_long_chain_names_unknown_letters_and_masked_residues(tmp_path):
    query = replace(protein("q", "AXUE"), numbering=np.array([("ABC", n, "") for n in range(4)], NUMBERING))
    template = protein("t", "ACDE")
    template.ca[3] = template.cb[3] = np.nan
    write(made_hits(query, [template], [[(i, i) for i in range(4)]]), tmp_path / "model.pdb")
    (chain,) = gemmi.read_structure(str(tmp_path / "model.pdb"))[0]
    assert [residue.name for residue in chain] == ["ALA", "UNK", "SEC"]


@pytest.mark.parametrize("name", ["both.superposed.pdb", "both.superposed.cif"])
def test_the_superposed_file_has_the_tm_score_that_it_states(structure_hits, tmp_path, name):
    hit = structure_hits[-1]  # a poor match, whose least-squares fit is far from its best
    write(hit, tmp_path / name)
    both = gemmi.read_structure(str(tmp_path / name))
    assert tm_score_in(both, hit) == pytest.approx(hit.qtmscore, abs=1e-4)
    assert f"{hit.qtmscore:.4f}" in (tmp_path / name).read_text()
    for model, each in zip(both, (hit.query_map, hit.template_map), strict=True):
        assert model.count_atom_sites() == gemmi.read_structure(each.source)[0].count_atom_sites()

    u, t = (np.array(text.split(","), float) for text in (hit.u, hit.t))
    moved = np.array([residue["CA"][0].pos.tolist() for residue in both[1][0]])
    assert hit.template_map.ca @ u.reshape(3, 3).T + t == pytest.approx(moved, abs=2e-3)
    i, k = hit.alignment.pairs.T
    reference = SVDSuperimposer()
    reference.set(hit.query_map.ca[i].astype(float), hit.template_map.ca[k].astype(float))
    reference.run()
    assert hit.rmsd == pytest.approx(reference.get_rms(), abs=1e-3)


def test_an_archive_is_read_once_for_all_atoms_or_else_found_unpacked(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["1paa", "1ard", "5znf"]
    with tarfile.open("fingers.tgz", "w:gz") as archive:
        for name in names:
            archive.add(library[name].source, f"pdb/{name}.pdb.gz")
    templates = [replace(library[name], source=f"fingers.tgz/pdb/{name}.pdb.gz") for name in names]
    hits = made_hits(library["1znf"], templates, [[(i, i) for i in range(20)]] * 3)

    def atom_counts():
        write(hits, "models/", "superposed-pdb")
        paths = sorted(Path("models").iterdir())
        return np.array([gemmi.read_structure(str(path))[1].count_atom_sites() for path in paths])

    whole = [gemmi.read_structure(library[name].source)[0].count_atom_sites() for name in names]
    with mock.patch("tarfile.open", wraps=tarfile.open) as opened:
        assert atom_counts().tolist() == whole and opened.call_count == 1
    Path("fingers.tgz").rename("moved.tgz")
    assert (atom_counts() <= [2 * len(template) for template in templates]).all()
    shutil.unpack_archive("moved.tgz", filter="data")
    assert atom_counts().tolist() == whole


def test_a_domain_that_matches_perfectly_scores_1(library):
    template = library["1ni7A"]
    hit = ccframe.search(template, library, load_options=ccframe.LoadOptions(range="1-100"), split=False)[0]
    assert len(hit.positions) == 100 < len(hit.query_map) and hit.qtmscore == pytest.approx(1, abs=0.02)


def test_models_of_a_circular_permutation_say_where_the_cut_is(library):
    hit = permuted_hits(library["1ni7A"], 60)[0]
    assert tm_score_in(superposed_model(hit), hit) == pytest.approx(1)
    model = threaded_model(hit)
    assert [residue["CA"][0].pos.tolist() for residue in model[0][0]] == hit.query_map.ca.tolist()
    assert f"at residue {len(hit.query_map) - 59} of the query" in model.info["_struct.title"]


def test_mmcif_has_the_labels_that_count_the_sequence(predicted_hits, structure_hits, tmp_path):
    parser = MMCIFParser(auth_residues=False, auth_chains=False, QUIET=True)
    write(hit := predicted_hits[0], tmp_path / "model.cif")
    residues = parser.get_structure("model", tmp_path / "model.cif").get_residues()
    assert [residue.id[1] - 1 for residue in residues] == hit.alignment.pairs[:, 0].tolist()
    (entity,) = gemmi.read_structure(str(tmp_path / "model.cif")).entities
    assert gemmi.one_letter_code(entity.full_sequence) == hit.query_map.sequence

    write(hit := structure_hits[1], tmp_path / "both.superposed.cif")
    both = parser.get_structure("both", tmp_path / "both.superposed.cif")
    for model, each in zip(both, (hit.query_map, hit.template_map), strict=True):
        assert [residue.id[1] for residue in model.get_residues()] == list(range(1, len(each) + 1))


def test_compare_takes_a_template_of_a_library(library, structure_hits):
    hit = structure_hits[1]
    arguments = [hit.query_map.source, hit.template, "-l", str(library.path), "--format", "tsv"]
    (row,) = rows_of(CliRunner().invoke(main, ["compare", *arguments]).stdout)
    assert float(row["evalue"]) == pytest.approx(hit.evalue, rel=0.5) and row["fold"] == hit.fold


def test_no_model_is_written_over_its_templates_file(library, tmp_path):
    file = Path(shutil.copy(library["1paa"].source, tmp_path))
    before = file.read_bytes()
    with pytest.raises(OptionError, match="would overwrite"):
        write(ccframe.compare(library["1ard"], file, stats=()), file, "pdb")
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("a", "b"),
    [("1a0jA", "1hylA"), ("1ni7A", "5eepA"), ("1lfmA", "1emdA1"), ("1paa", "1ard"), ("1znf", "4cupA")],
)
def test_tm_scores_agree_with_tm_align(library, a, b):
    a, b = library[a], library[b]
    result = tmtools.tm_align(a.ca, b.ca, a.sequence, b.sequence)
    x, y = (np.array(list(row)) != "-" for row in (result.seqxA, result.seqyA))
    pairs = np.column_stack([x.cumsum() - 1, y.cumsum() - 1])[x & y]
    fit = superpose(a, b, pairs)
    assert fit.rmsd == pytest.approx(result.rmsd, abs=1e-4)
    # TM-align's search for the best superposition stops a little short, most of all for peptides.
    assert -1e-4 < fit.qtmscore - result.tm_norm_chain1 < (0.01 if len(a) > 40 else 0.03)
    assert -1e-4 < fit.ttmscore - result.tm_norm_chain2 < 0.01
    assert tm_score(a.ca, b.ca, pairs, length=len(b)) == fit.ttmscore


def test_a_moved_copy_fits_and_a_mirror_image_does_not(library):
    ca = library["1ni7A"].ca.astype(float)
    same = [(i, i) for i in range(len(ca))]
    moved = Rotation.from_rotvec([1, 2, 3]).apply(ca) + 500
    moved[:10] = np.nan
    fit = superpose(ca, moved, same)
    assert fit.apply(moved)[10:] == pytest.approx(ca[10:], abs=1e-3)
    assert (fit.qtmscore, fit.ttmscore) == pytest.approx((1 - 10 / len(ca), 1))
    assert tm_score(ca, -ca, same) < 0.5
    assert tm_score(ca, ca, []) == 0


def test_maps_without_coordinates_are_refused_by_name(predicted_hits, library):
    hit = predicted_hits[0]
    with pytest.raises(InputError, match="simulated_protease holds probabilities"):
        superpose(hit.query_map, hit.template_map, hit.alignment)
    with pytest.raises(InputError, match="simulated_protease holds probabilities"):
        threaded_model(ccframe.compare(library["1a0jA"], hit.query_map, stats=()))
