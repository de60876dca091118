from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import ccframe
from ccframe import Map, examples
from ccframe.model.contents import Contents, handedness


def test_the_distance_matrix_of_a_structure_holds_that_structure(example_library):
    for structure in example_library:
        contents = Contents.of(Map("matrix", "distances", distances=structure.distance_matrix().round(2)))
        np.testing.assert_allclose(
            cdist(contents.points, contents.points), cdist(structure.cb, structure.cb), atol=0.1
        )
        assert handedness(contents.points) == pytest.approx(handedness(structure.cb), abs=0.1)


def test_distances_that_no_structure_has_fix_no_points(example_library):
    distances = example_library["1a0jA"].distance_matrix()
    noise = np.random.default_rng(0).normal(0, 1, distances.shape)
    for matrix in (distances.clip(max=20), abs(distances + noise + noise.T)):
        assert Contents.of(Map("matrix", "distances", distances=matrix)).points is None


def test_neither_the_kind_nor_the_unit_of_scores_matters():
    predicted = ccframe.load(examples.QUERY)
    for other in (replace(predicted, kind="couplings"), replace(predicted, scores=predicted.scores / 64)):
        np.testing.assert_array_equal(Contents.of(other).weights, Contents.of(predicted).weights)


def test_a_list_of_many_equal_scores_keeps_them_all(example_library):
    generous = Map("10 Å", "weights", scores=example_library["1a0jA"].distance_matrix() < 10)
    np.testing.assert_array_equal(Contents.of(generous).weights, generous.to_dense("smooth"))


def test_a_mirror_image_has_the_other_hand(example_library):
    for structure in example_library:
        assert handedness(structure.ca) == -handedness(-structure.ca) > 0


def test_residues_without_contacts_change_no_size(example_library):
    structure = example_library["1lfmA"]
    tailed = (np.pad(xyz, [(0, 200), (0, 0)], constant_values=np.nan) for xyz in (structure.ca, structure.cb))
    traits, expected = (
        Contents.of(Map("tailed", "coordinates", *tailed)).traits,
        Contents.of(structure).traits,
    )
    for name in ("length", "near_density", "far_density", "sharpness"):
        assert traits[name] == pytest.approx(expected[name])
