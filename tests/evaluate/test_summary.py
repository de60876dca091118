import math

import numpy as np
import pytest
from scipy import stats

from ccframe.evaluate import Benchmark, estimate, plot_ranks, plot_z, save_plots, summarise
from tests.evaluate.made import SCOPE, ranked

TEMPLATES = {"relative": "a.1.1.1"} | {f"decoy{number}": "b.1.1.1" for number in range(9)}


def at_rank(query, rank):
    return ranked(query, *list(TEMPLATES)[1:rank], "relative")


def rows_of(measure, *evaluations, **keywords):
    return [row for row in summarise(evaluations, level="fold", **keywords) if row.measure == measure]


def test_the_interval_of_a_share_is_the_binomials():
    values = np.arange(80) < 24
    expected = np.array(stats.binom.interval(0.95, 80, 0.3)) / 80
    found = estimate([*values, math.nan])
    assert (found.n, found.value) == (80, values.mean())
    assert (found.low, found.high) == pytest.approx(expected, abs=0.013)
    assert estimate([3]) == (1, 3, 3, 3) and estimate([2, 2]) == (2, 2, 2, 2)


def test_two_methods_are_compared_target_by_target():
    benchmark = Benchmark({f"q{number}": "a.1.1.1" for number in range(6)}, TEMPLATES)
    worse = benchmark.judge([at_rank(f"q{number}", number + 2) for number in range(6)], "worse")
    better = benchmark.judge([at_rank(f"q{number}", 1) for number in range(6)], "better")
    [shift] = rows_of("rank_shift", worse, better)
    assert (shift.method, shift.against, shift.n, shift.value) == ("better", "worse", 6, -3.5)
    assert shift.pvalue == pytest.approx(2 / 2**6)  # all six moved the same way
    assert [row.value for row in rows_of("top5", worse, better)] == pytest.approx([4 / 6, 1, 2 / 6])
    assert rows_of("rank_shift", worse, worse)[0].pvalue == 1


def test_a_relative_that_one_method_does_not_list_ranks_halfway_through_the_rest():
    benchmark = Benchmark({"q": "a.1.1.1"}, TEMPLATES)
    found, missed = (benchmark.judge([hits]) for hits in (at_rank("q", 2), ranked("q", "decoy0", "decoy1")))
    assert found.paired_ranks(missed).tolist() == [[2], [6.5]]
    assert rows_of("median_rank", missed)[0].value is None


def test_accuracy_is_correlated_with_rank_by_domain_and_corrected():
    ranks = {"T1": [9, 7, 8, 3, 1], "T2": [2, 5, 1, 4, 3], "constant": [1] * 5}
    queries = [(f"{target}_{n}", target, n, rank) for target in ranks for n, rank in enumerate(ranks[target])]
    table = [{"query": q, "target": t, "label": "a.1.1.1", "accuracy": n / 10} for q, t, n, _ in queries]
    evaluation = Benchmark(table, TEMPLATES).judge([at_rank(query, rank) for query, _, _, rank in queries])
    pooled, first, second = rows_of("spearman", evaluation)
    assert [(row.domain, row.n) for row in (pooled, first)] == [("all", 15), ("T1 a.1.1.1", 5)]
    assert (first.value, second.value) == pytest.approx((-0.9, 0.1))
    assert (first.adjusted_pvalue, second.adjusted_pvalue) == pytest.approx((2 * first.pvalue, second.pvalue))


def test_z_scores_are_split_by_relatedness_and_drawn(tmp_path):
    table = [{"query": "q", "label": "a.1.1.1", "accuracy": 0.5}]
    hits = ranked("q", "family", "fold", "class", "other", "superfamily", alignment_z=[9, 7, 2, 1, math.nan])
    evaluation = Benchmark(table, SCOPE).judge([hits], "$not math")
    z = evaluation.z_scores("superfamily")
    assert (z["related"].tolist(), z["unrelated"].tolist()) == ([9], [2, 1])

    [legend] = (panel.get_legend() for panel in plot_z([evaluation]).axes)
    assert [text.get_text() for text in legend.get_texts()] == ["related (2)", "unrelated (2)"]
    assert plot_ranks([evaluation]).axes[1].lines[0].get_ydata().tolist() == [0.25, 0.5, 0.5, 0.5, 0.75]
    paths = save_plots([evaluation], tmp_path / "plots")
    assert [path.name for path in paths if path.stat().st_size] == ["ranks.png", "z.png", "accuracy.png"]
    assert save_plots([Benchmark({"q": "a.1.1.1"}, SCOPE).judge({"q": ["other"]})], tmp_path) == []
