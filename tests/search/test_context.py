"""A row's numbers are its pair's own. The query's other hits may only change its rank."""

from dataclasses import replace

import numpy as np
import pytest

import ccframe
from ccframe import MapSet, examples
from ccframe.plugin import Prefilter, Scorer, Statistics
from tests.search import toys


class Given(Scorer):
    name = "given"
    transitive = True

    def __init__(self, by_id):
        self.by_id = by_id

    def score(self, batch, settings):
        return [self.by_id[batch.templates.maps.ids[index]] for index in batch.indices]


class Odds(Statistics):
    name = "odds"
    columns = ("evalue",)

    def per_pair(self, batch, scores, settings):
        return {"evalue": np.exp(-scores["given"])}


class Placed(Prefilter):
    """Templates whose names start alike have near vectors."""

    name = "placed"

    def stages(self, library_size, settings):
        return [library_size]

    def screen(self, query, templates, indices, stage, settings):
        return np.zeros(len(indices))

    def vectors(self, templates, indices, settings):
        alike = [[templates.maps.ids[index][0] == letter for letter in "abc"] for index in indices]
        return np.hstack([np.sqrt(0.7) * np.array(alike), np.sqrt(0.3) * np.eye(len(templates))[indices]])


@pytest.fixture
def search(example_library):
    def run(scores):
        library = MapSet.of(replace(example_library["5znf"], id=id) for id in scores)
        plugins = {"scorers": [Given(scores)], "statistics": [Odds()], "prefilters": [Placed()]}
        chosen = {"aligner": "diagonal", "options": {"skip": 0}, "scorer": "given", "prefilter": "placed"}
        registry, query = toys.registry(toys.Diagonal(), **plugins), example_library["1znf"]
        hits = ccframe.search(query, library, registry=registry, stats="odds", split=False, **chosen)
        assert {hit.template: hit.given for hit in hits} == scores
        np.testing.assert_allclose(hits.columns["evalue"], np.exp(-hits.columns["given"]))
        assert hits.values("context_score") == sorted(hits.values("context_score"), reverse=True)
        return hits.values("template")

    return run


def test_a_doubtful_hit_that_resembles_the_sure_ones_passes_a_stranger(search):
    assert search({"a1": 15, "a2": 12, "b1": -1.5, "a3": -2}) == ["a1", "a2", "a3", "b1"]


def test_a_convincing_hit_and_the_best_one_keep_their_places(search):
    assert search({"a1": 15, "a2": 12, "b1": 5, "a3": 4}) == ["a1", "a2", "b1", "a3"]
    assert search({"b1": 3.1, "a1": 3, "a2": 3, "a3": 3})[0] == "b1"


@pytest.mark.parametrize("query", [examples.QUERY, examples.STRUCTURES / "1ldmA1.pdb.gz"])
def test_a_row_is_the_same_under_any_top_and_in_a_comparison(example_library, query):
    def own(hit):
        return hit.fold_score, hit.prob, hit.evalue, hit.rc, hit.alignment

    everything = {
        hit.template: own(hit) for hit in ccframe.search(query, example_library, top=None, split=False)
    }
    for keywords in ({"top": 3}, {"top": None, "exhaustive": True}):
        for hit in ccframe.search(query, example_library, split=False, **keywords):
            assert own(hit) == everything[hit.template]
    for template in list(everything)[::4]:
        assert (
            own(ccframe.compare(query, template, library=example_library, stats=())) == everything[template]
        )
