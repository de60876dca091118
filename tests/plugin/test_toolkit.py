from dataclasses import replace

import numpy as np
import pytest

import ccframe
from ccframe import InputError, Map, examples
from ccframe.plugin import toolkit


@pytest.fixture(scope="module")
def protein():
    return ccframe.load(examples.STRUCTURES / "1lfmA.pdb.gz")


def test_contact_weights_are_the_binary_representation_at_the_papers_separation(protein):
    for kind in ("probabilities", "couplings"):
        predicted = Map("predicted", kind, scores=protein.to_dense())
        assert np.array_equal(toolkit.contact_weights(predicted, 6), predicted.to_dense("binary"))
    assert np.array_equal(toolkit.contact_weights(protein, 6), protein.to_dense("binary"))
    assert toolkit.contact_weights(protein, 3).diagonal(3).any()


def test_secondary_structure_of_ideal_shapes():
    steps = np.arange(8)
    helix = np.column_stack([2.3 * np.cos(steps * 1.745), 2.3 * np.sin(steps * 1.745), 1.5 * steps])
    strand = np.column_stack([3.3 * steps, 1.9 * (steps % 2), 0 * steps])
    assert [toolkit.secondary_structure(ca) for ca in (helix, strand, helix[:4])] == [
        "CCHHHHCC",
        "CCEEEECC",
        "CCCC",
    ]


def test_only_glycines_get_a_new_beta_carbon(protein):
    moved = np.linalg.norm(toolkit.with_glycine_beta_carbons(protein).cb - protein.cb, axis=1)[1:-1]
    glycine = np.array(list(protein.sequence[1:-1])) == "G"
    assert moved == pytest.approx(1.53 * glycine, abs=0.02)


def test_an_alignment_of_resolved_residues_returns_to_the_whole_map(protein):
    ca = protein.ca.copy()
    ca[[0, 2]] = np.nan
    positions, resolved = toolkit.resolved_residues(replace(protein, ca=ca))
    assert len(resolved) == len(protein) - 2
    alignment = ccframe.Alignment(toolkit.pairs_of_rows("AB-C", "A-BC"), score=4)
    whole = toolkit.in_whole_maps(alignment, positions, np.arange(3))
    assert (list(whole), whole.score) == ([(1, 0), (4, 2)], 4)


def test_rows_of_unequal_length_are_refused():
    with pytest.raises(InputError, match="2 and 3 columns"):
        toolkit.pairs_of_rows("AB", "ABC")
