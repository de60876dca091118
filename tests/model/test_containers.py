from dataclasses import replace

import numpy as np
import pytest

from ccframe import Alignment, InputError, Map
from ccframe.model import Alignments, MapSet


def maps():
    random = np.random.default_rng(0)
    points, scores = random.normal(size=(7, 3)), random.random((5, 5)).round(1)
    distances = np.where(scores * scores.T > 0.3, np.nan, scores + scores.T)
    return [
        Map("structure", "coordinates", ca=points, cb=points + 1, sequence="ACDEFGH"),
        Map("predicted", "probabilities", scores=scores * scores.T),
        Map("distogram", "probabilities", scores=scores * scores.T, distances=distances),
        Map("matrix", "distances", distances=distances),
    ]


def test_a_map_set_gives_back_what_it_was_given():
    for given, kept in zip(maps(), MapSet.of(maps()), strict=True):
        assert (kept.id, kept.content_hash()) == (given.id, given.content_hash())


def test_the_content_hash_covers_the_content_and_not_the_name():
    first = maps()[0]
    assert len({item.content_hash() for item in [*maps(), replace(first, cb=first.ca)]}) == 5
    assert replace(first, id="other").content_hash() == first.content_hash()


def test_part_of_a_map():
    structure, positions = maps()[0], np.array([0, 2, 6])
    part = structure.take(positions)
    assert part.sequence == "ADH"
    whole = structure.distance_matrix()
    np.testing.assert_array_equal(part.distance_matrix(), whole[np.ix_(positions, positions)])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "needs scores"),
        ({"scores": np.zeros((3, 4))}, "has shape"),
        ({"scores": np.zeros((3, 3)), "sequence": "AC"}, "sequence has 2 residues"),
        ({"scores": np.broadcast_to(0.0, (5001, 5001))}, "past the limit"),
    ],
)
def test_a_map_that_cannot_be(fields, message):
    with pytest.raises(InputError, match=message):
        Map("bad", "weights", **fields)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([(0, 0), (1, 0)], "not increasing"),
        ([(0, 5)], "out of range"),
        ([(-1, 0)], "out of range"),
        ([(0.5, 1)], "whole numbers"),
        ([(0, 1), (2,)], "whole numbers"),
    ],
)
def test_an_alignment_that_cannot_be(pairs, message):
    with pytest.raises(InputError, match=message):
        Alignment(pairs).check(5, 5)


def test_batches_of_alignments_are_joined_and_reordered():
    items = [Alignment([(0, 1), (2, 2)], 3.0), Alignment([]), Alignment([(4, 0)], 1.0)]
    batch = Alignments.concatenate([Alignments.of(items[:1]), Alignments.of(items[1:])])
    taken = batch.take(np.array([2, 1, 0, 0]))
    assert list(taken) == [items[2], items[1], items[0], items[0]]
    assert taken.scores.tolist() == [1, 0, 3, 3]
