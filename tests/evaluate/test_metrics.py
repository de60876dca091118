import csv
import json
import math
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit

from ccframe import InputError, OptionError
from ccframe.evaluate import Benchmark, Truth
from tests.benchmarks.search import bands
from tests.evaluate.made import SCOPE, hits, ranked

ECOD = {"F": "7.1.1.1", "no F": "7.1.1", "T": "7.1.1.2", "H": "7.1.2.1", "X": "7.2.1.1", "other": "70.1.1.1"}
CATH = {"H": "3.40.50.720", "T": "3.40.50.72", "A": "3.40.5.720", "C": "3.4.50.720", "other": "2.40.50.720"}


def judged(ranking, label="a.1.1.1", templates=SCOPE, **keywords):
    return Benchmark({"q": label}, templates, **keywords).judge({"q": ranking})


def first_rank(evaluation, *levels):
    return next(k for k in range(1, 10) if evaluation.top(k, *levels)[0])


@pytest.mark.parametrize(
    ("scheme", "templates", "ranks"),
    [
        ("scope", SCOPE, {"class": 2, "fold": 3, None: 3, "superfamily": 4, "family": 6}),
        ("ecod", ECOD, {"X": 2, None: 2, "h": 3, "T": 4, "F": 6}),
        ("cath", CATH, {"class": 2, "architecture": 3, "topology": 4, None: 4, "superfamily": 5}),
    ],
)
def test_the_levels_of_each_scheme(scheme, templates, ranks):
    farthest_first = list(templates)[::-1]
    evaluation = judged(farthest_first, next(iter(templates.values())), templates, scheme=scheme)
    assert {level: first_rank(evaluation, level) for level in ranks} == ranks


@pytest.mark.parametrize(
    ("scheme", "templates", "without", "left"),
    [
        ("scope", SCOPE, "family", ["superfamily", "fold"]),
        ("scope", SCOPE, "superfamily", ["fold"]),
        ("ecod", ECOD, "F", ["T", "H", "X"]),
        ("ecod", ECOD, "H", ["X"]),
        ("cath", CATH, "superfamily", ["T"]),
    ],
)
def test_a_level_is_taken_out_with_what_may_belong_to_it(scheme, templates, without, left):
    ids = list(templates)
    evaluation = judged(["other", *ids[:-1]], templates[ids[0]], templates, scheme=scheme)
    [relatives] = evaluation.relatives(without=without)
    assert [ids[number] for number in relatives.templates] == left
    assert relatives.ranks.tolist() == list(range(2, 2 + len(left)))


def test_a_target_counts_only_at_the_levels_where_it_has_relatives():
    benchmark = Benchmark({"known to X": "7", "new": "8.1.1.1"}, ECOD, scheme="ecod")
    evaluation = benchmark.judge({"known to X": ["F"], "new": ["F"]})
    np.testing.assert_equal([evaluation.top(1, "X"), evaluation.top(1, "H")], [[1, math.nan], [math.nan] * 2])


def test_plain_labels_are_taken_whole():
    evaluation = judged(["b", "a"], "barrel.1", {"a": "barrel.1", "b": "barrel.2"})
    assert first_rank(evaluation) == 2


def test_sensitivity_and_precision():
    evaluation = judged(["family", "superfamily", "class", "fold", "unassigned"])
    assert [evaluation.sensitivity(level)[0] for level in ("family", "superfamily", "fold")] == [1, 0.5, 0]
    assert evaluation.average_precision()[0] == pytest.approx((1 + 1 + 3 / 4 + 4 / 5) / 4)
    assert judged(["other", "fold"]).ranks().tolist() == [2, math.inf, math.inf, math.inf]


def test_the_querys_own_template_counts_only_for_sensitivity():
    evaluation = judged(["q", "other", "family"], templates=SCOPE | {"q": "a.1.1.1"})
    assert first_rank(evaluation) == 2
    assert evaluation.sensitivity("family")[0] == 0.5


def test_repeated_unlabelled_and_excluded_templates_take_no_rank():
    ranking = ["other", "other", "unlabelled", "class", "family", "fold"]
    evaluation = judged(ranking, exclude={"q": ["class", "family"], "another": ["other"]})
    [relatives] = evaluation.relatives()
    assert (relatives.ranks.tolist(), relatives.total) == ([2], 3)


def test_a_hit_to_any_domain_is_right_unless_a_subset_leaves_that_domain_out():
    truth = Truth.of(
        [
            {"query": "q", "label": "b.1.1.1", "class": "TBM"},
            {"query": "q", "label": "a.1.2.1", "class": "FM"},
        ]
    )
    ranking = {"q": ["other", "fold", "class"]}
    assert first_rank(Benchmark(truth, SCOPE).judge(ranking)) == 1
    hard = Benchmark(truth.where("class=FM"), SCOPE).judge(ranking)
    assert first_rank(hard) == 2
    assert hard.sensitivity("family")[0] == 1  # the other domain's relative is no false positive


def test_predictions_of_a_target_are_merged_by_score():
    rows = [{"query": query, "target": "T1", "label": "a.1.1.1"} for query in "ab"]
    lists = [hits("a", {"other": 0.9, "class": 0.5, "fold": 0.1}), hits("b", {"other": 0.8, "fold": 0.6})]
    assert Benchmark(rows, SCOPE).judge(lists).ranks()[0] == 2
    assert Benchmark(rows, SCOPE, merge=False).judge(lists).top(2).tolist() == [0, 1]
    assert Benchmark(rows, SCOPE, exclude={"T1": ["other"]}).judge(lists).ranks()[0] == 1


def test_filters_move_what_passes_up():
    found = [ranked("q", "other", "class", "fold", significant=[False, True, True], evalue=[5, 3, 0.1])]
    benchmark = Benchmark({"q": "a.1.1.1"}, SCOPE)
    filters = ({}, {"significant": True}, {"evalue": 1})
    assert [first_rank(benchmark.judge(found, **each)) for each in filters] == [3, 2, 1]
    with pytest.raises(OptionError, match="--stats pvalue"):
        benchmark.judge([ranked("q", "fold")], significant=True)


def test_a_query_without_hits_has_found_nothing(caplog):
    evaluation = Benchmark({"q": "a.1.1.1", "lost": "a.1.1.1"}, SCOPE).judge({"q": ["fold"]})
    assert evaluation.top(1).tolist() == [1, 0]
    assert "lacks 1 of the 2" in caplog.text


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: judged([], "1.10.8.10"), InputError, "not a label of the library's scheme"),
        (lambda: judged([], templates={}), InputError, "no labels"),
        (lambda: judged([]).top(1, "topology"), OptionError, "but class, fold"),
        (lambda: judged([]).top(1, "family", "superfamily"), OptionError, "no relatives"),
        (lambda: judged([]).sensitivity("class"), OptionError, "too broad"),
        (lambda: Benchmark({"q": "a.1"}, SCOPE).judge({"r": []}), InputError, "none of the labelled"),
        (lambda: Benchmark({"q": "a.1"}, SCOPE).judge([ranked("q")] * 2), InputError, "two queries"),
    ],
)
def test_refusals(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_coverage_has_one_cut_for_all_queries():
    templates = {"q": "c.2.1.1", "kin": "c.2.1.2", "far": "c.2.1.3", "like": "c.3.1.1", "other": "b.1.1.1"}
    benchmark = Benchmark({"q": "c.2.1.1", "r": "b.1.1.2"}, templates)
    scores = {"q": {"q": 9, "kin": 5, "like": 4, "far": 3, "other": 1}, "r": {"kin": 3, "other": 2}}
    by_evalue = [hits(query, row, evalue=[10.0**-x for x in row.values()]) for query, row in scores.items()]
    # `prob` counts for more than an E-value that says the opposite.
    by_prob = [
        hits(q, row, prob=[x / 9 for x in row.values()], evalue=[*row.values()]) for q, row in scores.items()
    ]
    for rankings in (scores, by_evalue, by_prob, [hits(query, row) for query, row in scores.items()]):
        evaluation = benchmark.judge(rankings)
        assert [evaluation.coverage(errors).tolist() for errors in (0, 0.5, 1)] == [
            [0.5, 0],
            [0.5, 0],
            [1, 1],
        ]
        assert evaluation.coverage(0.5, lenient=True).tolist() == [1, 1]  # c.3 is Rossmann-like too


@pytest.mark.parametrize(
    ("mode", "table"),
    [
        ("structures", "structure_queries.tsv"),
        ("predicted", "predicted/rbo.tsv"),
        ("homologues", "unseen_queries.tsv"),
    ],
)
def test_agrees_with_the_independent_judge(shared_data, tmp_path, mode, table):
    def labels(path):
        return {row[0]: row[1] for row in list(csv.reader(path.read_text().splitlines(), delimiter="\t"))[1:]}

    templates, random = labels(shared_data / "scope40_labels.tsv"), np.random.default_rng(0)
    queries = dict(list(labels(shared_data / table).items())[::10])
    ids, fields = np.array(list(templates)), np.array([label.split(".") for label in templates.values()])
    rankings = {}
    for query, label in queries.items():
        kinship = np.cumprod(fields == label.split("."), axis=1).sum(axis=1)
        chances = expit(random.normal(kinship - 3, 0.7))
        best = np.argsort(-chances)[:300]
        rankings[query] = dict(
            zip(ids[best].tolist(), chances[best].round(2).tolist(), strict=True)
        )  # with ties
    files = {
        tmp_path / "queries.tsv": [("query", "label"), *queries.items()],
        tmp_path / "hits.tsv": [
            ("query", "template", "prob"),
            *((q, *hit) for q in queries for hit in rankings[q].items()),
        ],
    }
    for path, rows in files.items():
        path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    judge = [sys.executable, shared_data.parent / "tools" / "judge.py", mode, *files]
    expected = json.loads(subprocess.run(judge, capture_output=True, check=True).stdout)

    evaluation = Benchmark(queries, templates).judge(rankings)
    if mode == "structures":
        found = {name: evaluation.sensitivity(name).mean() for name in ("family", "superfamily", "fold")}
        assert {"queries": len(queries), **found} == pytest.approx(expected, abs=6e-4)
    elif mode == "homologues":
        for name, lenient in (("strict", False), ("lenient", True)):
            found = [evaluation.coverage(errors, lenient=lenient).mean() for errors in (0.1, 1, 10)]
            assert found == pytest.approx(expected[name], abs=6e-4)
        assert np.array(list(bands(evaluation))) == pytest.approx(np.array(expected["chance"]), abs=6e-4)
    else:
        for without in ("family", "superfamily"):
            rates = {f"top{k}": evaluation.top(k, without=without) for k in (1, 5, 10, 20)}
            found = {"queries": np.isfinite(rates["top1"]).sum()} | {
                k: np.nanmean(v) for k, v in rates.items()
            }
            assert found == pytest.approx(expected[f"{without}_excluded"], abs=6e-4)
