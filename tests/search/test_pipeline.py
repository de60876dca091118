import logging
import os
from dataclasses import replace

import numpy as np
import pytest

import ccframe
from ccframe import (
    Alignment,
    Alignments,
    InputError,
    LoadOptions,
    Map,
    MapSet,
    OptionError,
    PluginError,
    examples,
)
from ccframe.plugin import Option, Scorer, Statistics
from ccframe.scheduling import Workers
from ccframe.search import algorithm
from tests.search import toys
from tests.search.toys import assert_same, calls


@pytest.fixture
def query(example_library):
    return example_library["1lfmA"]


def plain_rc(x, y, pairs):
    i, k = np.asarray(pairs).T
    return (x[np.ix_(i, i)] * y[np.ix_(k, k)]).sum() / np.linalg.norm(x) / np.linalg.norm(y)


def test_an_exhaustive_search_is_every_pair_sorted(toy_search, example_library, query):
    hits = toy_search(query, exhaustive=True, top=None)
    expected = {
        each.id: plain_rc(query.to_dense(), each.to_dense(), toys.diagonal(len(query), len(each), 2))
        for each in example_library
    }
    assert hits.values("template") == sorted(expected, key=lambda id: -expected[id])
    assert hits.values("rank") == hits.values("domain_rank") == list(range(1, 36))
    for hit in hits:
        template = example_library[hit.template]
        assert hit.rc == pytest.approx(expected[hit.template], abs=1e-5)
        assert hit.evalue == pytest.approx(35 * np.exp(-10 * hit.rc))
        assert (hit.label, hit.fold) == (template.label, template.label.rsplit(".", 2)[0])
        assert hit.template_map.content_hash() == template.content_hash()
        (hit_qstart, hit_tstart), (qend, tend) = hit.alignment[[0, -1]]
        assert (hit.qstart, hit.tstart, hit.qend, hit.tend) == (hit_qstart, hit_tstart, qend, tend)
        assert (hit.alnlen, hit.qlen, hit.tlen) == (len(hit.alignment) + 2, len(query), len(template))
        assert (hit.qcov, hit.tcov) == ((qend + 1) / len(query), (tend + 1) / len(template))
    assert "chance" not in hits.columns
    assert calls["stage 0"] == 0


def test_ties_go_by_the_tie_break_and_then_by_id(toy_search, query):
    sizes = {"d": 50, "b": 52, "c": 52, "a": 50, "e": 51}
    maps = MapSet.of(replace(query.take(np.arange(size)), id=id) for id, size in sizes.items())

    class Flat(Scorer):
        name = "flat"

        def score(self, batch, settings):
            return np.zeros(len(batch))

    hits = toy_search(query, library=maps, scorer="flat", registry=toys.registry(scorers=[Flat()]))
    assert hits.values("template") == ["e", "a", "b", "c", "d"]


def test_a_scorer_for_which_lower_is_better(toy_search, example_library, query):
    hits = toy_search(query, scorer="shortness", exhaustive=True, top=3)
    assert hits.values("shortness") == sorted(example_library.maps.lengths)[:3]
    assert hits.info["higher_is_better"] is False


@pytest.mark.parametrize(
    ("keywords", "second", "aligned"),
    [({"top": 2}, 20, 8), ({"top": 2, "mode": "fast"}, 12, 4), ({"top": 10}, 20, 10), ({"top": 25}, 25, 25)],
)
def test_the_shortlist_has_stages_and_is_never_shorter_than_top(
    toy_search, example_library, query, caplog, keywords, second, aligned
):
    caplog.set_level(logging.INFO, "ccframe")
    hits = toy_search(query, scorer="aligner_score", **keywords)
    assert (calls["stage 0"], calls["stage 1"], calls["aligned"]) == (35, second, aligned)
    assert (
        hits.values("aligner_score")
        == sorted(-abs(example_library.maps.lengths - len(query)))[::-1][: len(hits)]
    )
    assert (len(hits), hits.info["aligned"], hits.info["shortlist"]) == (keywords["top"], aligned, "lengths")
    assert f"{aligned} of 35 templates aligned, shortlisted by lengths" in caplog.text


def test_the_shortlist_is_lent(toy_search, query):
    own, lent = (toy_search(query, aligner=name, top=None) for name in ("annealed", "rigid"))
    assert set(own.values("template")) == set(lent.values("template"))
    assert (len(lent), lent.info["aligner"], lent.info["shortlist"]) == (8, "rigid", "lengths")


def test_an_aligner_with_a_shortlist_of_its_own_uses_that(toy_search, query):
    hits = toy_search(query, aligner="diagonal", top=None, registry=toys.registry(toys.Diagonal()))
    assert (hits.info.shortlist, calls["stage 0"], len(hits)) == ("diagonal", 35, 8)


def test_an_index_stands_in_for_the_first_scan(toy_search, query):
    indexed = toy_search(query, prefilter="indexed", top=5, exclude=[query.id])
    assert (calls["stage 0"], calls["stage 1"]) == (0, 20)
    assert_same(indexed, toy_search(query, top=5, exclude=[query.id]))


def test_an_index_may_not_return_what_is_excluded(toy_search, query):
    class Careless(toys.Lengths):
        name = "careless"

        def candidates(self, query, templates, count, excluded, settings):
            return np.arange(len(templates)), np.zeros(len(templates))

    with pytest.raises(PluginError, match="prefilter careless failed: it returned an excluded template"):
        toy_search(
            query, prefilter="careless", exclude=[query.id], registry=toys.registry(prefilters=[Careless()])
        )


def test_evalues_come_from_the_first_backend_that_has_no_objection(toy_search, query):
    class Flat(Statistics):
        name = "flat"
        columns = ("evalue", "flatness")

        def per_query(self, scores, library_size, settings):
            return dict.fromkeys(self.columns, np.full(len(scores["rc"]), 0.5))

    keywords = {"registry": toys.registry(statistics=[Flat()]), "top": 3}
    assert_same(toy_search(query, **keywords), toy_search(query, top=3))
    hits = toy_search(query, representation="distance", evalue=1, **keywords)
    assert (hits.values("evalue"), hits.domains[0].verdict.status) == ([0.5] * 3, "plausible")
    assert toy_search(query, stats="flat", **keywords)[0].flatness == 0.5


def test_a_scorer_prepares_a_query_once(toy_search, query):
    class Prepared(Scorer):
        name = "prepared"

        def prepare_query(self, query, settings):
            calls["prepared"] += 1
            return len(query)

        def score(self, batch, settings):
            calls["batches"] += 1
            return np.full(len(batch), batch.prepared)

    hits = toy_search(query, scorer="prepared", threads=3, registry=toys.registry(scorers=[Prepared()]))
    assert (set(hits.values("prepared")), calls["prepared"]) == ({len(query)}, 1)
    assert calls["batches"] > 1


def test_the_papers_protocol(toy_search, query):
    hits = toy_search(query, protocol="paper", top=None, options={"skip": 0})
    everything = toy_search(
        query, representation="binary", exhaustive=True, stats="pvalue", top=None, options={"skip": 0}
    )
    worst = np.maximum(*(everything.columns[f"log10_pvalue_{side}"] for side in ("query", "template")))
    assert hits.values("template") == list(everything.columns["template"][worst < np.log10(0.05 / 35)])
    assert 0 < len(hits) < 35
    assert (hits.info["representation"], hits.info["aligned"]) == ("binary", 35)
    assert toy_search(query, protocol="paper", aligner="rigid").info["representation"] == "distance"
    assert "significant" not in toy_search(query).columns


def test_the_evalue_cut_and_the_library_size(toy_search, query):
    everything = toy_search(query, exhaustive=True, top=None)
    cut = everything[3].evalue
    assert (
        toy_search(query, exhaustive=True, evalue=cut).values("template") == everything.values("template")[:4]
    )
    larger = toy_search(query, exhaustive=True, top=None, library_size=3500)
    np.testing.assert_allclose(larger.columns["evalue"], 100 * everything.columns["evalue"])
    assert "4 hits pass the cut" in toy_search(query, exhaustive=True, evalue=cut, top=2).info["notes"][0]


def test_an_empty_result_is_explained_and_keeps_its_verdict(toy_search, query):
    hits, uncut = toy_search(query, evalue=0), toy_search(query, top=None, exhaustive=True)
    assert len(hits) == 0
    assert list(hits.columns) == list(uncut.columns)
    assert hits.info["notes"] == ["No hits: none of the 8 templates aligned has an E-value of 0 or less."]
    (domain,) = hits.domains
    assert (domain.best.template, domain.best.alignment) == (uncut[0].template, uncut[0].alignment)
    assert uncut.domains[0].runner_up.template == uncut.by_fold()[1].template


def test_objections(toy_search, toy_search_many, query):
    hits = toy_search(query, representation="distance")
    assert set(hits.values("evalue")) == {None}
    assert hits.info["notes"] == ["No evalue: it is not calibrated for distances."]
    with pytest.raises(OptionError, match="cannot be cut by E-value: it is not calibrated for distances"):
        toy_search_many([query, query], representation="distance", evalue=1)

    # An objection to one query only costs that query.
    errors, ready_made = [], Map("ready", "weights", scores=query.to_dense())
    assert len(toy_search_many([ready_made, query], evalue=1, on_error=errors.append)) == 1
    assert "ready: hits cannot be cut by E-value" in str(errors[0])


def test_a_default_scorer_that_objects_gives_way_to_rc(toy_search, query):
    picky = type("Picky", (toys.Diagonal,), {"default_scorer": "shortness"})()
    keywords = {"registry": toys.registry(picky), "aligner": "diagonal"}
    assert toy_search(query, **keywords).info["scorer"] == "shortness"
    assert toy_search(query, protocol="paper", **keywords).info["scorer"] == "rc"
    hits = toy_search(query, representation="binary", **keywords)
    assert hits.values("rc") == sorted(hits.values("rc"), reverse=True)
    assert hits.info["notes"] == ["Ranked by rc instead of shortness: it is not made for binary maps."]
    with pytest.raises(OptionError, match="shortness cannot be used: it is not made for binary"):
        toy_search(query, representation="binary", scorer="shortness", **keywords)


def test_costly_statistics_run_on_reported_hits_only(toy_search, query):
    hits = toy_search(query, top=3, stats=["costly"])
    assert hits.values("name_length") == [len(id) for id in hits.values("template")]
    assert calls["described"] == 3


def test_options_reach_the_plugin(toy_search, query):
    assert toy_search(query, options={"skip": "0"})[0].rc == pytest.approx(1)
    assert toy_search(query)[0].rc < 0.9


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"aligner": "nope"}, "unknown aligner 'nope'; choose from annealed, rigid"),
        ({"scorer": "nope"}, "unknown scorer"),
        ({"stats": ["nope"]}, "unknown statistics backend"),
        ({"mode": "nope"}, "unknown mode"),
        ({"protocol": "nope"}, "unknown protocol"),
        ({"representation": "nope"}, "unknown representation"),
        ({"representation": "as-is"}, "not weights as they are"),
        ({"protocol": "paper", "representation": "smooth"}, "uses the binary representation"),
        ({"top": 0}, "top must be"),
        ({"threads": 0}, "threads must be"),
        ({"evalue": float("nan")}, "E-value cut must be"),
        ({"shard": (3, 2)}, "no shard 3 of 2"),
        ({"shard": (0, 2)}, "1 or more"),
        ({"tpo": 3}, "unknown keyword 'tpo'"),
        ({"options": {"nope": 1}}, "unknown option 'nope'.* take skip"),
        ({"options": {"skip": "x"}}, "skip takes a value of type int"),
        ({"library": []}, "no templates"),
    ],
)
def test_bad_choices(toy_search, query, keywords, message):
    with pytest.raises(OptionError, match=message):
        toy_search(query, **keywords)


def test_two_plugins_cannot_fill_one_column(toy_search, query):
    rival = type("Rival", (Statistics,), {"name": "rival", "columns": ("EVALUE",)})()
    with pytest.raises(OptionError, match="rival and evalue would both fill"):
        toy_search(query, stats=["rival"], registry=toys.registry(statistics=[rival]))


def test_queries_that_cannot_be_searched(toy_search, query):
    with pytest.raises(InputError, match="bare has no contacts"):
        toy_search(toys.without_contacts())
    with pytest.raises(InputError, match="holds probabilities, but the aligner rigid needs coordinates"):
        toy_search(examples.QUERY, aligner="rigid")
    with pytest.raises(InputError, match="search_many"):
        toy_search([query, query])


def test_templates_without_coordinates_are_left_out_for_an_aligner_that_needs_them(toy_search, query, caplog):
    predicted = ccframe.load(examples.QUERY)
    hits = toy_search(query, library=MapSet.of([predicted, query]), aligner="rigid")
    assert hits.values("template") == [query.id]
    assert "1 templates are left out" in caplog.text
    with pytest.raises(OptionError, match="no template has any"):
        toy_search(query, library=MapSet.of([predicted]), aligner="rigid")


def test_a_bad_query_is_skipped_and_the_order_kept(toy_search_many, example_library, tmp_path):
    errors, good = [], list(example_library)[:9]
    queries = [*good[:2], tmp_path / "absent.rr", *good[2:5], toys.without_contacts(), *good[5:]]
    found = toy_search_many(queries, threads=3, on_error=errors.append)
    assert [hits.query.id for hits in found] == [each.id for each in good]
    assert ["absent.rr" in str(errors[0]), "no contacts" in str(errors[1]), len(errors)] == [True, True, 2]


def test_queries_are_read_only_as_they_are_needed(toy_search, query):
    taken = []

    def endless():
        while True:
            taken.append(1)
            yield query

    found = ccframe.search_many(endless(), **toy_search.keywords | {"threads": 2})
    for _ in range(10):
        next(found)
    found.close()
    assert len(taken) <= 14


def test_progress(toy_search_many, example_library):
    told = []
    toy_search_many(list(example_library)[:3], progress=lambda done, total: told.append((done, total)))
    assert told == sorted(told)
    assert told[-1] == (3, 3)


@pytest.mark.parametrize("keywords", [{"top": 5}, {"exhaustive": True, "top": None}])
def test_the_real_plugins_give_the_same_on_any_number_of_threads(example_library, keywords):
    queries = [examples.QUERY, examples.TWO_DOMAIN_QUERY, example_library["1znf"]]
    one, three = (list(ccframe.search_many(queries, example_library, threads=n, **keywords)) for n in (1, 3))
    for first, second in zip(one, three, strict=True):
        assert_same(first, second)
    assert_same(ccframe.search(examples.QUERY, example_library.path, threads=5, **keywords), one[0])
    assert one[0][0].fold == "b.47"
    for hit in one[0]:
        assert hit.rc == pytest.approx(
            ccframe.congruence(hit.query_map, hit.template_map, hit.alignment), abs=1e-5
        )


def test_an_aligner_that_holds_the_gil_runs_in_processes(toy_search, query):
    here, there = (
        toy_search(query, aligner="rigid", exhaustive=True, threads=n, options={"tell_pid": True})
        for n in (1, 2)
    )
    assert set(here.alignments.columns["pid"]) == {os.getpid()}
    assert os.getpid() not in there.alignments.columns["pid"]
    assert [here.values(name) for name in here.columns] == [there.values(name) for name in there.columns]


def test_a_process_that_crashes_costs_only_its_query(toy_search_many, example_library):
    errors, queries = [], [example_library[id] for id in ("1znf", "1paa", "5znf")]
    found = toy_search_many(
        queries,
        library=MapSet.of(queries[:1]),
        aligner="rigid",
        threads=2,
        options={"crash_on": "1paa"},
        on_error=errors.append,
    )
    assert [hits.query.id for hits in found] == ["1znf", "5znf"]
    assert [str(error) for error in errors] == ["1paa: rigid crashed its process on template 1znf"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda pairs: pairs[::-1], "not increasing"),
        (lambda pairs: np.vstack([pairs[:3], pairs[2:]]), "not increasing"),
        (lambda pairs: pairs - 1, "out of range"),
        (lambda pairs: pairs + np.array([0, 900]), "out of range"),
        (lambda pairs: pairs + np.array([900, 0]), "out of range"),
    ],
)
def test_a_bad_alignment_names_the_plugin_and_the_template(toy_search, query, spoil, message):
    class Spoiler(toys.Diagonal):
        batch_size = 64

        def align(self, query, templates, indices, settings):
            good = super().align(query, templates, indices, settings)
            ids = [templates.maps.ids[index] for index in indices]
            return Alignments.of(
                Alignment(spoil(each.pairs)) if id == "1m60A" else each
                for id, each in zip(ids, good, strict=True)
            )

    with pytest.raises(PluginError, match=f"aligner diagonal failed on template 1m60A: .*{message}"):
        toy_search(query, aligner="diagonal", exhaustive=True, registry=toys.registry(Spoiler()))


def test_other_failures_of_plugins_are_named(toy_search, query):
    class Short(Scorer):
        name = "short"

        def score(self, batch, settings):
            return np.zeros(len(batch) - 1)

    class Mute(Statistics):
        name = "mute"
        columns = ("promised",)

    registry = toys.registry(scorers=[Short()], statistics=[Mute()])
    with pytest.raises(
        PluginError,
        match=r"scorer short failed on the batch of templates .* and 12 more: it returned an array",
    ):
        toy_search(query, scorer="short", registry=registry)
    with pytest.raises(
        PluginError, match="1lfmA: statistics backend mute failed: it did not fill its column"
    ):
        toy_search(query, stats=["mute"], registry=registry)
    with pytest.raises(PluginError, match="aligner rigid failed on template 1m60A: no luck"):
        toy_search(query, aligner="rigid", options={"fail_on": "1m60A"})


def test_empty_alignments_are_allowed(toy_search, query, tmp_path):
    class Shy(toys.Diagonal):
        def align(self, query, templates, indices, settings):
            return Alignments.of(Alignment([(0, 0), (9, 9)] if index % 2 else []) for index in indices)

    keywords = {"aligner": "diagonal", "registry": toys.registry(Shy()), "db": tmp_path / "x.db"}
    hits = toy_search(query, **keywords)
    assert {(hit.qstart, hit.tend, hit.alnlen) for hit in hits} == {(-1, -1, 0), (0, 9, 18)}
    assert_same(toy_search(query, **keywords), hits)


def test_plugins_keep_their_own_defaults_for_an_option_that_they_share(toy_search, query):
    class Skipper(Scorer):
        name = "skipper"
        options = (Option("skip", 7),)

        def score(self, batch, settings):
            return np.full(len(batch), settings.options["skip"])

    hit = toy_search(query, scorer="skipper", registry=toys.registry(scorers=[Skipper()]))[0]
    assert (hit.skipper, hit.alnlen - len(hit.alignment)) == (7, 2)


@pytest.mark.parametrize(
    "keywords",
    [{"top": 5}, {"top": 5, "prefilter": "indexed"}, {"top": None, "exhaustive": True, "stats": ["costly"]}],
)
def test_several_libraries_give_what_one_of_all_their_templates_does(
    toy_search, example_library, query, tmp_path, keywords
):
    maps, labels = list(example_library), example_library.classification
    halves = [ccframe.build_library(maps[n::2], tmp_path / f"{n}.h5", labels, threads=1) for n in (0, 1)]
    hits = toy_search(query, library=[*halves, halves[0].path], threads=2, **keywords)
    for hit in hits:
        assert hit.library == f"{example_library.index(hit.template) % 2}.h5"
        assert len(hit.template_map) == hit.tlen
    del hits.columns["library"]
    assert_same(hits, toy_search(query, **keywords))


def test_excluded_templates_are_as_if_not_in_the_library(toy_search, example_library, query, caplog):
    left_out = ["1lfmA", "1m60A"]
    smaller = toy_search(query, library=MapSet.of(m for m in example_library if m.id not in left_out), top=5)
    for exclude in (left_out, {"1lfmA": left_out, "other": smaller.values("template")}):
        hits = toy_search(query, exclude=exclude, top=5)
        assert (hits.values("template"), hits.values("evalue")) == (
            smaller.values("template"),
            smaller.values("evalue"),
        )
    assert not caplog.text
    assert toy_search(query, exclude=example_library.ids).info["notes"] == [
        "No hits: every template is excluded."
    ]
    toy_search(query, exclude={"1LFMa": ["1M60a"]})
    assert "are in no library, such as 1M60a" in caplog.text
    assert "names none of the queries" in caplog.text


def test_a_range_is_reported_in_positions_of_the_whole_query(toy_search):
    whole, positions = ccframe.load(examples.QUERY), np.r_[20:80, 149:200]
    hits = toy_search(examples.QUERY, load_options=LoadOptions(range="21-80,150-200"))
    alone = toy_search(whole.take(positions))
    assert hits.values("rc") == alone.values("rc")
    assert {(hit.domain_range, hit.qstart, hit.qlen) for hit in hits} == {("21-80,150-200", 20, len(whole))}
    np.testing.assert_array_equal(hits.alignments.pairs[:, 0], positions[alone.alignments.pairs[:, 0]])


def test_parts_become_domains(toy_search, query, monkeypatch, tmp_path):
    parts = [np.arange(40), np.arange(40, len(query))]
    monkeypatch.setattr(algorithm, "domains_of", lambda stages, rank: list(map(rank, parts)))
    hits = toy_search(query, split=True, top=3, db=tmp_path / "x.db")
    assert hits.values("rank") == [1, 2, 3, 4, 5, 6]
    assert hits.values("rc") == sorted(hits.values("rc"), reverse=True)
    for domain, positions in enumerate(parts, 1):
        own = hits.take(hits.columns["domain"] == domain)
        assert own.values("template") == toy_search(query.take(positions), top=3).values("template")
        assert own.values("domain_rank") == [1, 2, 3]
        assert {(hit.qstart, hit.domain_range) for hit in own} == {
            (positions[0], query.range_text(positions))
        }
    calls.clear()
    toy_search(query, split=True, top=3, scorer="shortness", db=tmp_path / "x.db")
    assert not calls["aligned"]


def test_a_long_search_moves_to_processes_and_gives_the_same_hits(example_library, tmp_path, monkeypatch):
    queries = [example_library[index] for index in range(0, 24, 3)]
    expected = list(ccframe.search_many(queries, example_library, threads=1, exclude=["1a0jA"]))
    monkeypatch.setattr("ccframe.scheduling.workers._LONG_SEARCH", 0)
    sent, send = [], Workers._send
    monkeypatch.setattr(Workers, "_send", lambda *a, **k: sent.append(a) or send(*a, **k))
    db = tmp_path / "x.db"
    found = list(ccframe.search_many(queries, example_library, threads=2, exclude=["1a0jA"], db=db))
    assert len(sent) >= 2
    with ccframe.Results(db) as results:
        for own, stored, plain in zip(found, results.hits(), expected, strict=True):
            assert_same(own, plain)
            assert_same(stored, plain)
            assert own[0].qtmscore == plain[0].qtmscore
