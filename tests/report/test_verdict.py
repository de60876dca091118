from dataclasses import replace

import numpy as np
import pytest

import ccframe
from ccframe import examples
from ccframe.model.hit import Part
from ccframe.report import verdicts
from tests.report.made import made_hits, named_hits, rows_of, written


@pytest.mark.parametrize(
    ("evalue", "status", "words"),
    [
        (0.01, "convincing", "Convincing: fold a.1, Globin-like (x, E = 0.01)"),
        (0.011, "plausible", "Plausible, but not certain: fold a.1"),
        (1.1, "unconvincing", "Nothing convincing was found"),
        (np.nan, "uncalibrated", "no calibrated E-value"),
    ],
)
def test_how_sure(evalue, status, words):
    hits = named_hits(
        ["x", "y", "z"],
        fold=["a.1", "a.1", "b.1"],
        fold_name=["Globin-like", "Globin-like", None],
        evalue=evalue * np.array([1, 2, 300]),
    )
    (verdict,) = verdicts(hits)
    assert (verdict.status, verdict.runner_up.template) == (status, "z")
    assert words in str(verdict)
    assert words in written(hits, "table")


def test_without_an_e_value_the_ranking_score_is_given():
    hits = named_hits(["x", "y"], energy=[-7.5, -2.0], info={"scorer": "energy"})
    assert "x (energy -7.5)" in str(*verdicts(hits))


def test_no_hits_is_said():
    assert "Nothing convincing was found" in written(named_hits([]), "table")


def test_without_labels_templates_stand_for_folds():
    (verdict,) = verdicts(named_hits(["x", "y"], evalue=[1e-5, 1e-4]))
    assert str(verdict) == "Convincing: x (E = 1e-05). Runner-up, also convincing: y (E = 0.0001)."


def test_each_domain_has_its_verdict_and_its_groups():
    hits = named_hits(
        ["v", "w", "x", "y", "z"],
        fold=["a.1", "a.1", "b.1", "a.1", "c.1"],
        evalue=[1e-9, 1e-8, 0.5, 2, 3],
        domain=[2, 2, 1, 1, 2],
        domain_range=["2-4", "2-4", "1-1,5-5", "1-1,5-5", "2-4"],
    )
    own = [hits.take(hits.columns["domain"] == number).by_fold() for number in (1, 2)]
    parts = [Part(1, np.array([0, 4]), "1-1,5-5", [], own[0]), Part(2, np.arange(1, 4), "2-4", [], own[1])]
    hits = replace(hits, parts=parts)
    assert [domain.hits.values("template") for domain in hits.domains] == [["x", "y"], ["v", "w", "z"]]
    summary = [(v.domain, v.domain_range, v.status, v.best.fold, v.runner_up.fold) for v in verdicts(hits)]
    assert summary == [(1, "1-1,5-5", "plausible", "b.1", "a.1"), (2, "2-4", "convincing", "a.1", "c.1")]
    groups = [(row["template"], row["fold_hits"]) for row in rows_of(written(hits, by_fold=True))]
    assert groups == [("v", "2"), ("x", "1"), ("y", "1"), ("z", "1")]


def test_the_runner_up_may_lie_below_the_reported_hits(library):
    (verdict,) = verdicts(ccframe.search(examples.QUERY, library, top=1, split=False))
    assert (verdict.best.fold, verdict.domain) == ("b.47", None)
    assert verdict.runner_up.fold != "b.47"


@pytest.mark.parametrize(
    ("evalue", "prob", "is_candidate"),
    [(0.05, 0.1, False), (0.5, 0.1, True), (0.5, 0.9, False), (5, 0.9, True)],
)
def test_a_weak_hit_leaves_room_for_a_new_fold(library, evalue, prob, is_candidate):
    hits = made_hits(library["1ni7A"], [library["1paa"]], [[(0, 0)]], evalue=[evalue], prob=[prob])
    assert ("well folded with no match" in str(*verdicts(hits))) == is_candidate
