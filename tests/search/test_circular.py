"""With the real plugins, on example structures whose two parts are swapped."""

from dataclasses import replace

import numpy as np
import pytest

import ccframe
from ccframe import Results
from tests.report.made import rows_of, written
from tests.search.toys import assert_same


def swapped(protein, cut):
    return replace(protein.take(np.roll(np.arange(len(protein)), -cut)), id="swapped", numbering=None)


def share_right(hit, cut):
    i, k = hit.alignment.pairs.T
    return np.count_nonzero((i + cut) % hit.tlen == k) / hit.tlen


@pytest.mark.parametrize(("id", "cut"), [("1ldmA1", 71), ("1a0jA", 90), ("1ni7A", 100)])
def test_a_search_finds_the_original_and_says_where_the_cut_lies(example_library, tmp_path, id, cut):
    query, db = swapped(example_library[id], cut), tmp_path / "x.db"
    hits = ccframe.search(query, example_library, split=False, db=db, threads=1)
    best = hits[0]
    assert (best.template, hits.domains[0].verdict.status) == (id, "convincing")
    assert share_right(best, cut) > 0.9
    assert abs(best.qcut - (len(query) - cut)) <= 4
    assert best.rc == pytest.approx(ccframe.congruence(query, best.template_map, best.alignment), abs=1e-5)
    assert min(best.qcov, best.tcov, best.qtmscore) > 0.9
    assert rows_of(written(hits))[0]["qcut"] == str(best.qcut + 1)
    assert best.evalue == min(hits.values("evalue"))
    assert len(set(hits.values("template"))) == len(hits)
    with Results(db) as results:
        assert_same(next(results.hits()), hits)
    assert_same(ccframe.search(query, example_library, split=False, threads=3), hits)
    assert set(ccframe.search(query, example_library, split=False, circular=False).values("qcut")) == {-1}


def test_a_permuted_row_has_the_numbers_of_its_pair_alone(example_library):
    query = swapped(example_library["1ldmA1"], 50)
    hits = [hit for hit in ccframe.search(query, example_library, split=False, threads=1) if hit.qcut >= 0]
    assert len({hit.qcut for hit in hits}) > 1
    for hit in hits:
        alone = ccframe.compare(query, hit.template, library=example_library, stats=())
        assert (alone.alignment, alone.evalue, alone.prob) == (hit.alignment, hit.evalue, hit.prob)


def test_the_score_pays_for_the_tries(example_library):
    original = replace(example_library["1ldmA1"], numbering=None)
    query = swapped(original, len(original) - 60)
    straight, permuted = (ccframe.compare(each, original, stats=()) for each in (original, query))
    assert permuted.fold_score == pytest.approx(straight.fold_score - np.log(4))


@pytest.mark.parametrize("keywords", [{}, {"scorer": "rc"}], ids=["by E-values", "without"])
def test_compare_always_looks_and_keeps_what_is_straight(example_library, keywords):
    original = example_library["1ldmA1"]
    assert share_right(ccframe.compare(swapped(original, 50), original, stats=(), **keywords), 50) > 0.9
    for other in ("1mldA1", "1lfmA", "1a0jA"):
        assert ccframe.compare(example_library[other], original, stats=(), **keywords).alignment.cut is None


def test_compare_describes_a_permutation_like_any_alignment(example_library):
    original = example_library["1lfmA"]
    hit = ccframe.compare(query := swapped(original, 40), original)
    assert hit.alignment.cut
    assert hit.rc == pytest.approx(ccframe.congruence(query, original, hit.alignment), abs=1e-5)
    assert hit.rmsd < 1


def test_a_pair_has_the_evalue_of_a_library_of_the_stated_size(example_library):
    original = example_library["1lfmA"]
    query = swapped(original, 40)
    small, large = (ccframe.compare(query, original, library_size=size, stats=()) for size in (10, 1000))
    assert large.qcut == small.qcut > 0 and large.evalue == pytest.approx(100 * small.evalue, rel=1e-9, abs=0)


def test_the_papers_protocol_does_not_look(example_library):
    original = example_library["1ldmA1"]
    assert ccframe.compare(swapped(original, 50), original, protocol="paper", stats=()).qcut == -1
