from itertools import combinations, product

import numpy as np
import pytest

from ccframe.model.verdict import Membership


def membership(superfamilies, probs, spans=None):
    spans = np.array(spans or [(0, 99)] * len(probs)).reshape(-1, 2)
    return Membership.of(np.array(superfamilies, object), np.array(probs, float), spans)


@pytest.mark.parametrize("seed", range(5))
def test_membership_is_the_probability_given_that_at_most_one_superfamily_is_right(seed):
    probs = np.random.default_rng(seed).random(4)
    outcomes = [rights for rights in product((False, True), repeat=4) if sum(rights) <= 1]
    chances = np.where(outcomes, probs, 1 - probs).prod(axis=1)
    expected = chances[np.array(outcomes)[:, 0]].sum() / chances.sum()
    assert membership(list("abcd"), probs) == ("a", pytest.approx(expected))


def test_only_the_best_hit_of_each_other_superfamily_competes():
    crowded = membership(["a", "b", "a", None, "b", "b", "c"], [0.95, 0.2, 0.9, 0.9, 0.6, 0.5, np.nan])
    assert crowded == membership(["a", "b"], [0.95, 0.6])


def test_a_hit_competes_if_it_shares_half_of_the_shorter_span():
    for best, other in product(combinations(range(8), 2), repeat=2):
        shared = min(best[1], other[1]) - max(best[0], other[0])
        competes = 2 * shared >= min(best[1] - best[0], other[1] - other[0])
        assert membership(["a", "b"], [0.5, 0.5], [best, other]).prob == pytest.approx(1 / (2 + competes))


def test_a_certain_hit_stays_certain():
    assert membership(["a", "b"], [1, 1]) == ("a", 1)


def test_there_is_no_membership_without_a_label_and_a_probability():
    assert membership([], []) is membership([None, "a"], [1, 1]) is membership(["a"], [np.nan]) is None
