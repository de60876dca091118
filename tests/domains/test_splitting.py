from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ccframe
from ccframe import Map, examples
from ccframe.domains import cuts, split
from ccframe.domains.graph import Graph
from ccframe.loaders.masking import masked
from tests.benchmarks.chains import assemble, iou, join


def example(name):
    return ccframe.load(examples.STRUCTURES / f"{name}.pdb.gz")


def coil(length, start):
    """A stretched chain that leads away from a point."""
    steps = np.arange(1, length + 1)[:, None]
    ca = start + steps * [3.3, 0, 0] + steps % 2 * [0, 1.8, 0]
    return Map("coil", "coordinates", ca, ca + np.array([0, 0, 1.5]))


def in_a_row(*pieces):
    """Each lies beyond the last along x. A number stands for a coil of that length."""
    placed, edge = [], np.zeros(3)
    for piece in pieces:
        piece = coil(piece, edge) if isinstance(piece, int) else piece
        shift = edge + np.array([6, 0, 0]) - piece.ca[piece.ca[:, 0].argmin()]
        placed.append(Map(piece.id, "coordinates", piece.ca + shift, piece.cb + shift))
        edge = placed[-1].ca[placed[-1].ca[:, 0].argmax()]
    return assemble(placed)


def pieces_of(chain, *numbers):
    return [np.flatnonzero(chain.owners == number) for number in numbers]


@pytest.mark.parametrize("name", ["1lfmA", "1a7gE", "1emdA1", "1ni7A", "4cupA", "7cfnN", "5znf", "2sdfA"])
def test_a_single_domain_comes_back_as_it_is(name):
    protein = example(name)
    assert [each.tolist() for each in split(protein)] == [list(range(len(protein)))]


@pytest.mark.parametrize("inserted", [False, True])
def test_two_domains_that_touch(inserted):
    chain = join(example("1emdA1"), example("1lfmA"), np.random.default_rng(0), inserted)
    assert iou(pieces_of(chain, 0, 1), split(chain.map)) > 0.93


def test_repeats_are_separate_domains():
    chain = in_a_row(*[example("5znf")] * 4)
    found = split(chain.map)
    assert len(found) == 4 and iou(pieces_of(chain, 0, 1, 2, 3), found) > 0.85


def test_linkers_and_tails_belong_to_no_domain():
    chain = in_a_row(60, example("1lfmA"), 45, example("1a7gE"), 200)
    found = split(chain.map)
    assert len(found) == 2 and iou(pieces_of(chain, 1, 3), found) > 0.95
    assert np.isin(chain.owners[np.concatenate(found)], [0, 2, 4]).sum() <= 10


def test_disorder_is_no_domain_but_a_lone_helix_is():
    assert split(coil(80, np.zeros(3))) == []
    turns = np.radians(100) * np.arange(40)
    ca, cb = (np.c_[r * np.cos(turns), r * np.sin(turns), 1.5 * np.arange(40)] for r in (2.3, 3.3))
    assert list(map(len, split(Map("helix", "coordinates", ca, cb)))) == [40]


def test_a_map_is_cut_like_its_structure():
    protein = in_a_row(example("1emdA1"), example("1lfmA"), example("1a7gE")).map
    expected, distances = split(protein), protein.distance_matrix()
    assert len(expected) == 3
    for other in (
        Map("d", "distances", distances=distances),
        Map("p", "probabilities", scores=(distances < 8) * 0.9),
        Map("w", "weights", scores=protein.to_dense() * 40),
    ):
        assert iou(expected, split(other)) > 0.95


def test_a_faint_map_is_not_cut_where_it_merely_sees_nothing():
    weights = example("1a0jA").to_dense()
    i, j = np.indices(weights.shape)
    faint = Map("faint", "probabilities", scores=0.3 * weights * (abs(i - j) < 40) * (np.minimum(i, j) > 50))
    assert list(map(len, split(faint))) == [len(faint)]


def test_a_compact_domain_of_low_confidence_is_found_and_a_loose_end_is_masked():
    chain = in_a_row(example("1emdA1"), 20, example("1lfmA"), 20, 60)
    model = replace(chain.map, plddt=np.array([92.0, 35, 64, 35, 64])[chain.owners])
    usual = masked(model, 70)
    assert np.array_equal(np.isfinite(usual.ca[:, 0]), np.isin(chain.owners, [0, 2]))
    assert iou(pieces_of(chain, 0, 2), split(usual)) > 0.95
    assert np.array_equal(np.isfinite(masked(model, 80).ca[:, 0]), chain.owners == 0)


@given(st.integers(0, 10**6), st.integers(1, 160), st.sampled_from([0, 0.005, 0.05, 1]))
def test_the_domains_of_any_map_are_sorted_and_share_no_residue(seed, length, share):
    random = np.random.default_rng(seed)
    blocks = np.sort(random.integers(4, size=length))
    upper = np.triu(random.random((length, length)) * (random.random((length, length)) < share), 1)
    found = split(Map("any", "probabilities", scores=(upper + upper.T) * (blocks == blocks[:, None])))
    together = np.concatenate([np.empty(0, int), *found])
    assert len(set(together)) == len(together) and set(together) <= set(range(length))
    assert all((np.diff(each) > 0).all() for each in found)
    assert [each[0] for each in found] == sorted(each[0] for each in found)


def test_the_kernel_finds_the_move_that_trying_each_one_finds():
    graph = Graph.of(example("1a8oA"))
    length, strengths = len(graph.positions), np.ascontiguousarray(graph.contacts["strength"])
    volumes, prices, side = graph.volumes() + 1, cuts._prices(length), np.arange(length) // 12 == 2

    def cost(start, stop):
        moved = side ^ ((graph.positions >= start) & (graph.positions < stop))
        if np.isinf(prices[moved.sum()]):
            return np.inf
        broken = strengths[moved[graph.first] != moved[graph.second]].sum()
        return broken * prices[moved.sum()] / volumes[moved].mean() / volumes[~moved].mean()

    ends = [0, *range(10, length - 9), length]
    best = min(cost(start, stop) for start in ends for stop in ends if stop - start >= 10)
    rows = np.searchsorted(graph.first, np.arange(length + 1))
    start, stop, least = cuts._best_move(rows, graph.second.copy(), strengths, volumes, prices, side)
    assert [least, cost(start, stop)] == pytest.approx([best, best])


@pytest.mark.parametrize(
    ("file", "middles"),
    [
        ("alphafold/AF-A7KAX9-F1-model_v4.pdb.gz", [185, 290, 470]),  # PX, SH3, RhoGAP
        ("alphafold/Q7Z6M3.cif.gz", [75, 170]),  # two Ig domains
        ("alphafold/AF-A0A1X0B8H0-F1-model_v4.pdb.gz", [25, 80, 135, 185, 400]),  # four LysM, and the rest
        ("entries/1igy.cif.gz", [55, 165, 275, 380]),  # a heavy chain
    ],
)
def test_real_chains(shared_data, file, middles):
    found = split(max(ccframe.load_all(shared_data / file), key=len))
    assert [middle in each for middle, each in zip(middles, found, strict=True)] == [True] * len(middles)
    assert sum(map(len, found)) < 700
