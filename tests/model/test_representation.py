import math

import numpy as np
import pytest

from ccframe import InputError, Map, OptionError
from ccframe.model import Contacts

SEPARATION_WEIGHT = {0: 0, 1: 0, 2: 0, 3: 0.5, 4: 0.5, 5: 0.75}


@pytest.fixture
def chain():
    points = np.random.default_rng(0).normal(0, 2, (40, 3)).cumsum(axis=0)
    points[17] = np.nan
    return Map("chain", "coordinates", ca=points, cb=points)


def symmetric(upper):
    return np.triu(upper, 1) + np.triu(upper, 1).T


@pytest.mark.parametrize(
    ("name", "weight"),
    [
        (None, lambda d, s: (d < 10.5) * SEPARATION_WEIGHT.get(s, 1) / (1 + math.exp(d - 8))),
        ("binary", lambda d, s: d < 8 and s >= 6),
        ("distance", lambda d, s: 1 / d if s >= 6 else 0),
    ],
)
def test_a_structures_weights_follow_the_formula(chain, name, weight):
    expected = np.zeros((40, 40))
    for i, j in np.ndindex(40, 40):
        if 17 not in (i, j):
            expected[i, j] = weight(math.dist(chain.cb[i], chain.cb[j]), abs(i - j))
    assert expected.any()
    np.testing.assert_allclose(chain.to_dense(name), expected, atol=1e-5)
    matrix = Map("matrix", "distances", distances=chain.distance_matrix())
    np.testing.assert_array_equal(matrix.to_dense(name), chain.to_dense(name))


def test_probabilities_are_cut_only_by_the_smooth_representation():
    scores = np.zeros((10, 10))
    scores[0, [2, 3, 7, 8]] = 0.9, 0.8, 0.04, 0.6
    predicted = Map("p", "probabilities", scores=symmetric(scores))
    np.testing.assert_allclose(predicted.to_dense()[0, [2, 3, 7, 8]], [0, 0.4, 0, 0.6])
    np.testing.assert_allclose(predicted.to_dense("binary")[0, [2, 3, 7, 8]], [0, 0, 0.04, 0.6])
    np.testing.assert_array_equal(predicted.to_dense("as-is"), predicted.scores)


def test_couplings_have_no_scale():
    scores = symmetric(np.random.default_rng(1).normal(size=(60, 60)))
    weights = Map("c", "couplings", scores=scores).to_dense()
    assert np.count_nonzero(np.triu(weights)) == 90
    np.testing.assert_allclose(Map("c", "couplings", scores=50 * scores).to_dense(), weights, atol=1e-6)


def test_combinations_that_make_no_sense(chain):
    with pytest.raises(InputError, match="not weights as they are"):
        chain.to_dense("as-is")
    with pytest.raises(InputError, match="needs distances"):
        Map("p", "probabilities", scores=np.zeros((5, 5))).to_dense("distance")
    with pytest.raises(OptionError, match="unknown representation"):
        chain.to_dense("fuzzy")


def test_contacts_hold_the_upper_triangles(chain):
    matrices = [chain.to_dense(), np.zeros((3, 3)), chain.to_dense("binary") - np.eye(40)]
    contacts = Contacts.of(matrices).take(np.array([2, 1, 0]))
    for t, matrix in enumerate(reversed(matrices)):
        upper = np.zeros_like(matrix)
        for k in range(contacts.lengths[t]):
            entries = slice(*contacts.row_offsets[contacts.first_rows[t] + k :][:2])
            upper[k, contacts.partners[entries]] = contacts.weights[entries]
        np.testing.assert_array_equal(upper, np.triu(matrix))
        assert contacts.norms[t] == pytest.approx(np.linalg.norm(matrix))
        assert contacts.counts[t] == np.count_nonzero(np.triu(matrix, 1))
