"""With a library whose templates are as promising as their place, and as good as the test says."""

from dataclasses import replace

import numpy as np
import pytest

import ccframe
from ccframe import MapSet
from ccframe.plugin import Prefilter, Statistics
from ccframe.search.waves import WAVES
from tests.search import toys

SIZE, SHORTLIST = 400, 100


class InOrder(Prefilter):
    name = "in_order"

    def stages(self, library_size, settings):
        return [SHORTLIST]

    def screen(self, query, templates, indices, stage, settings):
        return -indices


class Told(Statistics):
    name = "told"
    columns = ("evalue",)

    def __init__(self, good):
        self.good = good

    def objection(self, query, templates, settings):
        return settings.representation

    def per_pair(self, batch, scores, settings):
        return {"evalue": np.where(np.isin(batch.indices, self.good), 0.5, 50.0)}


@pytest.fixture
def search(example_library, monkeypatch):
    monkeypatch.setitem(WAVES, "default", (15, 10))
    query = example_library["1znf"]
    library = MapSet.of(replace(query, id=f"t{place:03}") for place in range(SIZE))

    def run(good, **keywords):
        registry = toys.registry(statistics=[Told(list(good))], prefilters=[InOrder()])
        chosen = {"prefilter": "in_order", "stats": "told", "circular": False, "split": False, "threads": 1}
        return ccframe.search(query, library, registry=registry, letters=False, **chosen | keywords)

    return run


@pytest.mark.parametrize(
    ("good", "aligned"), [((), 30), ((5, 25), 30), ((24, 25), 45), (range(55), 80), (range(SIZE), SHORTLIST)]
)
def test_aligning_stops_when_the_shortlist_has_gone_dry(search, good, aligned):
    for threads in (1, 3):
        hits = search(good, top="all", threads=threads)
        assert hits.values("template") == [f"t{place:03}" for place in range(aligned)]


def test_top_and_exhaustive_are_met_however_dry_it_is(search):
    assert [len(search((), top=150)), len(search((), top=None, exhaustive=True))] == [150, SIZE]


def test_without_evalues_the_whole_shortlist_is_aligned(search):
    assert len(search((), top=None, representation="binary")) == SHORTLIST


@pytest.mark.parametrize("passing", [3, 25, 170, SIZE])
def test_an_evalue_cut_reports_all_that_pass_even_past_the_shortlist(search, passing):
    hits = search(range(passing), evalue=1)
    assert (len(hits), hits.info.notes) == (passing, ())
    assert hits.info.aligned <= max(30, 3 * passing)


def test_top_with_a_cut_says_what_it_left_out(search):
    hits = search(range(170), evalue=1, top=40)
    assert (len(hits), hits.info.aligned, hits.info.cut_short) == (40, SHORTLIST, True)
    assert "--top reports only 40" in hits.info.notes[0]
