"""With a scorer whose every score is given, so that the order can be worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

import ccframe
from ccframe import MapSet
from ccframe.plugin import Prefilter, Scorer, Statistics
from tests.search import toys


class Given(Scorer):
    name = "given"
    transitive = True

    def __init__(self, scores):
        self.scores = scores

    def score(self, batch, settings):
        return [self.scores[batch.query.id][batch.templates.maps.ids[index]] for index in batch.indices]


class Decades(Statistics):
    name = "decades"
    columns = ("evalue",)

    def per_pair(self, batch, scores, settings):
        return {"evalue": 10 ** -scores["given"]}


class Placed(Prefilter):
    """Templates whose names start alike have the same vector."""

    name = "placed"

    def stages(self, library_size, settings):
        return [library_size]

    def screen(self, query, templates, indices, stage, settings):
        return np.zeros(len(indices))

    def vectors(self, templates, indices, settings):
        return np.array(
            [[templates.maps.ids[index][0] == letter for letter in "ab"] for index in indices], float
        )


@pytest.fixture
def search(example_library):
    def run(scores, mode="sensitive", **choices):
        protein, other = example_library["1znf"], example_library["5znf"]
        library = MapSet.of(replace(protein if "copy" in id else other, id=id) for id in scores["query"])
        plugins = {"scorers": [Given(scores)], "statistics": [Decades()], "prefilters": [Placed()]}
        registry = toys.registry(toys.Diagonal(), **plugins)
        choices |= {"aligner": "diagonal", "options": {"skip": 0}}
        keywords = {"scorer": "given", "stats": "decades", "split": False, "circular": False, "mode": mode}
        hits = ccframe.search(replace(protein, id="query"), library, registry=registry, **keywords, **choices)
        np.testing.assert_allclose(hits.columns["evalue"], 10 ** -hits.columns["given"])
        return list(zip(hits.values("template"), hits.values("given"), strict=True))

    return run


def test_a_relative_of_a_good_hit_passes_a_stranger(search):
    scores = {
        "query": {"good": 6, "stranger": -1, "relative": -2},
        "good": {"good": 20, "stranger": -5, "relative": 4},
    }
    for untraded in (search(scores, mode="fast"), search(scores, exhaustive=True)):
        assert untraded == [("good", 6), ("stranger", -1), ("relative", -2)]
    assert search(scores) == [("good", 6), ("relative", -1), ("stranger", -2)]


def test_an_unconvincing_hit_makes_no_other_convincing(search):
    scores = {"query": {"doubtful": 1.5, "twin": -0.5}, "doubtful": {"doubtful": 20, "twin": 20}}
    assert search(scores) == [("doubtful", 1.5), ("twin", -0.5)]


def test_the_witness_is_of_the_most_good_hits_that_are_unlike_a_copy_of_the_query(search):
    scores = {
        "query": {"a-copy": 9, "a1": 8, "a2": 7, "b1": 6, "b2": 5, "stranger": -1, "relative": -2},
        "b1": {"stranger": -5, "relative": 4},  # and none is needed of any other
    }
    assert search(scores, prefilter="placed")[-2:] == [("relative", -1), ("stranger", -2)]


def test_a_convincing_hit_is_not_lowered_for_being_unlike_the_others(search):
    scores = {"query": {"a": 9, "b": 3}, "a": {"a": 20, "b": -20}, "b": {"a": -20, "b": 20}}
    assert search(scores) == [("a", 9), ("b", 3)]


def test_doubtful_hits_trade_scores_by_the_prefilters_vectors(search):
    scores = {"query": {"a1": 6, "a2": 5, "b1": 3, "b2": 0, "a3": -1, "a4": -9}}
    expected = [("a1", 6), ("a2", 5), ("b1", 3), ("a3", 0), ("b2", -1), ("a4", -9)]
    assert search(scores, mode="fast", prefilter="placed") == expected
