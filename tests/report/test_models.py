from dataclasses import replace

import gemmi
import numpy as np
import pytest
import tmtools
from Bio.PDB import MMCIFParser, PDBParser
from Bio.SeqUtils import seq1
from Bio.SVDSuperimposer import SVDSuperimposer
from scipy.spatial.transform import Rotation

import ccframe
from ccframe import InputError
from ccframe.model.map import NUMBERING
from ccframe.report import superpose, threaded_model, tm_score, write
from tests.report.made import made_hits, protein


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
def test_the_superposed_file_has_the_rmsd_that_it_states(structure_hits, tmp_path, name):
    hit = structure_hits[1]
    write(hit, tmp_path / name)
    query, template = (
        np.array([residue["CA"][0].pos.tolist() for residue in model[0]])
        for model in gemmi.read_structure(str(tmp_path / name))
    )
    i, k = hit.alignment.pairs.T
    rmsd = np.sqrt(((query[i] - template[k]) ** 2).sum(axis=1).mean())
    reference = SVDSuperimposer()
    reference.set(hit.query_map.ca[i].astype(float), hit.template_map.ca[k].astype(float))
    reference.run()
    assert rmsd == pytest.approx(reference.get_rms(), abs=1e-3)
    assert f"{rmsd:.2f} A;" in (tmp_path / name).read_text()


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
    assert fit.apply(moved)[10:] == pytest.approx(ca[10:])
    assert (fit.qtmscore, fit.ttmscore) == pytest.approx((1 - 10 / len(ca), 1))
    assert tm_score(ca, -ca, same) < 0.5
    assert tm_score(ca, ca, []) == 0


def test_maps_without_coordinates_are_refused_by_name(predicted_hits, library):
    hit = predicted_hits[0]
    with pytest.raises(InputError, match="simulated_protease holds probabilities"):
        superpose(hit.query_map, hit.template_map, hit.alignment)
    with pytest.raises(InputError, match="simulated_protease holds probabilities"):
        threaded_model(ccframe.compare(library["1a0jA"], hit.query_map, stats=()))
