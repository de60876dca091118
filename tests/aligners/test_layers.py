import numpy as np
import pytest

from ccframe import fitted
from ccframe.aligners.descriptors import network_input
from ccframe.fitted.layers import layer
from ccframe.model import Map


@pytest.mark.parametrize("part", ["first", "mixing.0", "liking"])
@pytest.mark.parametrize("count", [1, 6, 17])
def test_a_layer_is_a_product_whose_rows_do_not_depend_on_each_other(part, count):
    weight, bias = (fitted.weights("descriptors")[f"{part}.{name}"] for name in ("weight", "bias"))
    rows = np.random.default_rng(0).normal(size=(count, weight.shape[1]))
    found = layer("descriptors", part, rows)
    np.testing.assert_allclose(found, rows @ weight.T + bias, atol=1e-4)
    np.testing.assert_array_equal(layer("descriptors", part, rows[-1:], True), found[-1:].clip(min=0))


def test_a_structure_and_its_distances_have_the_same_features(example_library):
    structure = example_library["1lfmA"]
    distances = Map("matrix", "distances", distances=structure.distance_matrix())
    for found, expected in zip(network_input(structure), network_input(distances), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)
