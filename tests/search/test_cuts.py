from itertools import combinations

import numpy as np
import pytest
from scipy.linalg import block_diag

from ccframe.search import cuts
from ccframe.search.cuts import SHORTEST_SIDE, cheapest_cut


def bodies(example_library, *ids):
    maps = [example_library[id].to_dense() for id in ids]
    return block_diag(*maps), np.repeat(np.arange(len(ids)), list(map(len, maps)))


def misplaced(side, owners):
    return min(np.sum(side != (owners == 0)), np.sum(side == (owners == 0)))


@pytest.mark.parametrize("seed", range(3))
def test_no_segment_is_cheaper_to_cut_out(seed, monkeypatch):
    monkeypatch.setattr(cuts, "_SCRAP", 1)
    n, rng = 2 * SHORTEST_SIDE + 12, np.random.default_rng(seed)
    upper = np.triu(rng.random((n, n)) * (rng.random((n, n)) < 0.1), 3)
    weights = upper + upper.T
    graph = weights**2 * n / (weights**2).sum()

    def cost(side):
        broken = graph[side][:, ~side].sum() + cuts._BOND * np.count_nonzero(np.diff(side))
        return broken / graph[side].sum() + broken / graph[~side].sum()

    segments = [np.isin(np.arange(n), range(a, b)) for a, b in combinations(range(n + 1), 2)]
    cheapest = min(cost(side) for side in segments if SHORTEST_SIDE <= side.sum() <= n - SHORTEST_SIDE)
    cut = cheapest_cut(7 * weights)
    assert cut.cost == pytest.approx(cheapest) == cost(cut.side)


@pytest.mark.parametrize(
    "order",
    [np.r_[:103, 103:207], np.r_[:50, 103:207, 50:103], np.r_[:50, 103:160, 50:103, 160:207]],
    ids=["in tandem", "inserted", "interleaved"],
)
def test_two_bodies_come_apart(example_library, order):
    weights, owners = bodies(example_library, "1lfmA", "1m60A")
    assert len(owners) == 207
    cut = cheapest_cut(weights[np.ix_(order, order)])
    assert misplaced(cut.side, owners[order]) <= 3
    assert cut.cost < 0.05 < 0.2 < cheapest_cut(example_library["1lfmA"].to_dense()).cost


def test_a_long_chain_is_cut_exactly(example_library):
    weights, owners = bodies(example_library, "1a0jA", "7cfnB", "1hylA", "1lfmA")
    cut = cheapest_cut(weights)
    assert set(np.flatnonzero(np.diff(cut.side))) < set(np.flatnonzero(np.diff(owners)))


def test_an_anchor_is_not_parted(example_library):
    weights, owners = bodies(example_library, "1lfmA", "1m60A", "1lfmA")
    assert misplaced(cheapest_cut(weights, 1.0 * (owners > 0)).side, owners) <= 3
    assert misplaced(cheapest_cut(weights, 1.0 * (owners < 2)).side, 2 - owners) <= 3
    assert cheapest_cut(weights, np.ones(len(owners))) is None


def test_scraps_at_the_ends_are_no_side():
    ends = np.isin(np.arange(100), np.r_[:13, 87:100])
    assert cheapest_cut(1.0 * (ends == ends[:, None])) is None
    wrapped = np.isin(np.arange(100), np.r_[:50, 90:100])
    assert np.flatnonzero(np.diff(cheapest_cut(1.0 * (wrapped == wrapped[:, None])).side)).tolist() == [49]


@pytest.mark.parametrize("weights", [np.ones((49, 49)), np.eye(80), -np.ones((80, 80))])
def test_maps_that_cannot_be_cut(weights):
    assert cheapest_cut(weights) is None
