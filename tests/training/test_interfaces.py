from dataclasses import replace

import numpy as np

from ccframe.search.complexes.interfaces import Interfaces
from ccframe.training import interfaces
from tests.search.assemblies import dimer


def test_only_domains_that_touch_in_one_structure_are_dimers(example_library):
    dimers = interfaces.dimers_of(list(example_library), np.random.default_rng(0))
    assert {each.assembly.id for each in dimers} == {
        f"{entry}A1+{entry}A2" for entry in ("1a5z", "1emd", "1guz", "1ldm", "1mld")
    }
    apart = [replace(each, cb=each.cb + 99 * each.id.endswith("2")) for each in example_library]
    assert interfaces.dimers_of(apart, np.random.default_rng(0)) == []


def test_a_decoy_has_the_same_chains_and_an_interface_of_its_own():
    decoy = interfaces.redocked(own := dimer("1a5z"), np.random.default_rng(0))
    for a, b in zip(own.chains(), decoy.chains(), strict=True):
        assert np.allclose(a.distance_matrix(), b.distance_matrix(), atol=1e-3)
    ours, theirs = (set(Interfaces(each).between[0][1].sides[1].tolist()) for each in (own, decoy))
    assert len(ours & theirs) < len(ours) / 2


def test_the_score_is_scaled_to_the_chance_of_unrelated_pairs():
    random, count = np.random.default_rng(0), 100_000
    truth = np.arange(2 * count) % 100 == 0
    inputs = random.normal(0, 0.1, (2 * count, len(interfaces.INPUTS)))
    inputs[:, 0] = random.exponential(0.05, 2 * count) + 0.3 * truth
    # Only half of the unrelated pairs were aligned at all.
    weights = interfaces._weights(np.arange(count)[:, None], inputs[:count], truth[:count] * 1, 2 * count)
    scores = inputs[count:][~truth[count:]] @ weights[:-1] + weights[-1]
    assert 0.7e-3 < np.sum(scores >= 3) / (2 * count) < 1.4e-3
