from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ccframe
from ccframe import Map, examples
from ccframe.domains import split
from ccframe.domains.affinity import CERTAIN, Affinity, Claim
from ccframe.domains.network import BLOCK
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
    assert np.isin(chain.owners[np.concatenate(found)], [0, 2, 4]).sum() <= 12


def test_disorder_is_no_domain_but_a_lone_helix_is():
    assert split(coil(80, np.zeros(3))) == []
    turns = np.radians(100) * np.arange(40)
    ca, cb = (np.c_[r * np.cos(turns), r * np.sin(turns), 1.5 * np.arange(40)] for r in (2.3, 3.3))
    assert list(map(len, split(Map("helix", "coordinates", ca, cb)))) == [40]


def test_a_boundary_lies_at_a_break_in_the_chain():
    first, second = example("1emdA1"), example("1lfmA")
    for start in range(BLOCK):
        chain = assemble(
            [first.take(np.arange(start, 145)), replace(second, ca=second.ca + 99, cb=second.cb + 99)]
        )
        assert as_lists(split(chain.map)) == as_lists(pieces_of(chain, 0, 1))


def test_a_map_is_cut_like_its_structure():
    protein = in_a_row(example("1emdA1"), example("1lfmA"), example("1a7gE")).map
    expected, distances = split(protein), protein.distance_matrix()
    assert len(expected) == 3
    for other in (
        Map("d", "distances", distances=distances),
        Map("p", "probabilities", scores=0.9 / (1 + np.exp(distances.clip(max=30) - 8))),
        Map("w", "weights", scores=protein.to_dense() * 40),
    ):
        assert iou(expected, split(other)) > 0.95


def test_a_faint_map_is_not_cut_where_it_merely_sees_little():
    weights = example("7cfnB").to_dense()
    i, j = np.indices(weights.shape)
    faint = Map("faint", "probabilities", scores=0.3 * weights * (abs(i - j) < 40) * (np.minimum(i, j) > 50))
    assert len(split(faint)) == 1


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


def believing(owners, odds):
    """The affinity of a splitter that gives these domains such odds."""
    shares = (owners.reshape(-1, BLOCK, 1) == np.unique(owners)).mean(axis=1)
    same = (shares @ shares.T).clip(1 / (1 + odds), odds / (1 + odds))
    return Affinity(len(owners), np.arange(len(owners)), np.ones(len(owners)), np.log(same / (1 - same)))


def as_lists(domains):
    return [each.tolist() for each in domains]


@pytest.mark.parametrize("seed", range(5))
def test_boundaries_are_placed_within_blocks(seed):
    sizes = np.random.default_rng(seed).integers(30, 90, 3)
    owners = np.repeat([0, 1, 0, 2], [*sizes, 40 * BLOCK - sizes.sum()])
    found = believing(owners, 100).domains()
    assert len(found) == 3
    assert all(len(np.setxor1d(each, np.flatnonzero(owners == k))) <= 3 for k, each in enumerate(found))


@pytest.mark.parametrize(("odds", "outvoted"), [(5, True), (500, False)])
def test_a_claim_outvotes_only_a_splitter_that_is_less_sure(odds, outvoted):
    everything = np.arange(20 * BLOCK)
    halves = everything // (10 * BLOCK)
    assert len(believing(halves, odds).domains([Claim(everything, 3, 0)])) == (1 if outvoted else 2)
    claims = [Claim(np.flatnonzero(halves == half), 3, 1.5) for half in (0, 1)]
    assert len(believing(0 * halves, odds).domains(claims)) == (2 if outvoted else 1)


def test_a_certain_claim_is_a_domain_to_the_residue():
    blank = believing(np.zeros(30 * BLOCK, int), 500)._replace(inside=np.zeros(30 * BLOCK))
    spans = [np.arange(27, 101), np.arange(101, 170)]
    assert blank.domains() == []
    assert as_lists(blank.domains([Claim(each, CERTAIN, 0) for each in spans])) == as_lists(spans)


def test_a_long_chain_is_cut_like_a_short_one():
    chain = in_a_row(*[example("1emdA1"), example("1lfmA"), 40, example("4cupA")] * 6)
    found = split(chain.map)
    assert len(found) == 18 and iou(pieces_of(chain, *(k for k in range(24) if k % 4 != 2)), found) > 0.93


@pytest.mark.parametrize(
    ("file", "middles"),
    [
        ("alphafold/AF-A7KAX9-F1-model_v4.pdb.gz", [185, 290, 470]),  # PX, SH3, RhoGAP
        ("alphafold/Q7Z6M3.cif.gz", [75, 170, 240]),  # two Ig domains, and the helix in the membrane
        ("alphafold/AF-P36508-F1-model_v6.pdb.gz", range(177, 360, 30)),  # seven zinc fingers
        ("entries/1igy.cif.gz", [55, 165, 275, 380]),  # a heavy chain
    ],
)
def test_real_chains(shared_data, file, middles):
    found = split(max(ccframe.load_all(shared_data / file), key=len))
    assert [middle in each for middle, each in zip(middles, found, strict=True)] == [True] * len(middles)
    assert sum(map(len, found)) < 700


@pytest.mark.parametrize(("name", "first", "last"), [("armadillo", 150, 650), ("nlr", 520, 800)])
def test_a_solenoid_is_one_domain(shared_data, name, first, last):
    found = split(ccframe.load(shared_data / "cases" / f"{name}.pdb.gz"))
    assert any(first in each and last in each for each in found)
