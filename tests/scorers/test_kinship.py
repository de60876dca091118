from dataclasses import replace

import numpy as np
import pytest
from Bio.Align import substitution_matrices

import ccframe
from ccframe import Alignment, Alignments, MapSet, fitted
from ccframe.model.contents import LONG_RANGE
from ccframe.model.letters import blosum, codes_of
from ccframe.plugin import Batch, Templates
from ccframe.scorers.letters import Pairings
from ccframe.training.alterations import Altered, with_tails


def kinship(query, template):
    return ccframe.compare(query, template, stats="kinship")


def test_the_z_score_is_that_among_random_pairings(example_library):
    query, template = example_library["1a0jA"], example_library["1cghA"]
    alignment, matrix = kinship(query, template).alignment, substitution_matrices.load("BLOSUM62")
    scores = np.array(
        [[matrix[query.sequence[i]][template.sequence[k]] for _, k in alignment] for i, _ in alignment]
    )
    drawn = np.random.default_rng(0).choice(scores.ravel(), (10_000, len(scores))).sum(axis=1)
    expected = (scores.trace() - drawn.mean()) / drawn.std()
    templates, alignments = Templates(MapSet.of([template])), Alignments.of([Alignment([]), alignment])
    batch = Batch(query, query.to_dense(), templates, np.zeros(2, int), alignments)
    of_nothing, found = Pairings.of(codes_of(query), batch).z_scores(blosum())
    assert np.isnan(of_nothing) and expected > 10 and found == pytest.approx(expected, rel=0.03)


def test_the_fitted_matrix_is_symmetric_and_whole():
    matrix = fitted.weights("substitutions")["matrix"]
    assert matrix.dtype.kind == "i" and (matrix == matrix.T).all() and not matrix[0].any()


def test_letters_tell_a_relative_from_the_same_shape_with_others(example_library):
    query, template = example_library["1a0jA"], example_library["1cghA"]
    shuffled = "".join(np.random.default_rng(0).permutation(list(template.sequence)))
    assert kinship(query, template).sequence_z > 10
    assert abs(kinship(query, replace(template, sequence=shuffled)).sequence_z) < 3


@pytest.mark.parametrize("letter", [None, "G"])
def test_without_letters_on_either_side_there_is_no_z(example_library, letter):
    whole = example_library["1lfmA"]
    bare = replace(whole, sequence=letter and letter * len(whole))
    assert kinship(whole, bare).sequence_z is None and kinship(bare, whole).sequence_z is None


def test_cover_is_the_share_of_far_contacts_on_the_side_that_has_less(example_library):
    whole = example_library["1a0jA"]
    part = whole.take(np.arange(100, len(whole)))
    squares = np.triu(whole.to_dense(), LONG_RANGE) ** 2
    expected = squares[100:, 100:].sum() / squares.sum()
    for hit in kinship(whole, part), kinship(part, whole):
        assert expected < 0.6 and hit.contact_cover == pytest.approx(expected, abs=0.02)


def test_masked_tails_do_not_lower_the_cover(example_library):
    whole = example_library["1lfmA"]
    hit = kinship(whole, with_tails(Altered.whole(whole), np.random.default_rng(0)).map)
    assert hit.tcov < 0.7 and hit.contact_cover > 0.99
