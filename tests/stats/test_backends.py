import math
import subprocess
import sys

import numpy as np
import pytest

import ccframe
from ccframe import Alignment, Alignments, InputError, Map, MapSet, stats
from ccframe.plugin import Batch, Registry, Settings, Templates
from tests.stats.reference import random_symmetric


def contacts(size, seed=0):
    return random_symmetric(size, seed, density=0.2, diagonal=False, signed=False).astype(np.float32)


def run(name, query, templates, library_size=1, **options):
    """A backend's columns for the alignments along the diagonal."""
    registry = Registry()
    registry.add(stats, "stats")
    backend = registry.statistics[name]
    alignments = [Alignment(np.c_[:n, :n]) for n in (min(len(query), len(y)) for y in templates)]
    maps = [Map("map", "weights", scores=matrix) for matrix in (query, *templates)]
    indices = np.arange(len(templates))
    batch = Batch(maps[0], query, Templates(MapSet.of(maps[1:])), indices, Alignments.of(alignments))
    scores = {"rc": np.array([ccframe.congruence(query, y, a) if y.any() else 0 for y, a in batch])}
    settings = Settings(options={option.name: option.default for option in backend.options} | options)
    scores |= backend.per_pair(batch, scores, settings)
    scores |= backend.per_query(scores, library_size, settings)
    assert set(scores) == {"rc", *backend.columns}
    return scores


def test_pvalues_take_their_degrees_of_freedom_from_each_map():
    x, y = contacts(30), contacts(50)
    columns = run("pvalue", x, [y, x, 0 * y])
    for side, matrix in (("query", x), ("template", y)):
        other, itself, empty = columns[f"log10_pvalue_{side}"]
        assert other == pytest.approx(stats.log10_pvalue(columns["rc"][0], stats.sparse_dof(matrix)))
        assert -math.inf < itself < -100
        assert empty == pytest.approx(math.log10(0.5))
    assert columns["significant"].tolist() == [False, True, False]


def test_the_filter_needs_both_pvalues_under_the_corrected_level():
    y = contacts(60)
    x = y[:25, :25].copy()
    columns = run("pvalue", x, [y])
    worse, better = 10 ** columns["log10_pvalue_query"][0], 10 ** columns["log10_pvalue_template"][0]
    assert better < worse / 10
    largest_library = int(0.05 / worse)
    assert run("pvalue", x, [y], largest_library)["significant"][0]
    assert not run("pvalue", x, [y], largest_library + 1)["significant"][0]


@pytest.mark.parametrize(
    ("name", "options", "function"),
    [
        ("exact", {}, stats.alignment_moments),
        ("moments", {}, stats.alignment_moments),
        ("sampled", {"samples": 50, "seed": 3}, lambda x, y: stats.sampled_moments(x, y, 50, 3)),
        ("permutation", {}, stats.permutation_moments),
    ],
)
def test_moment_columns(name, options, function):
    x, y = contacts(20), contacts(25)
    columns, expected = run(name, x, [y, 0 * y], **options), function(x, y)
    assert (columns["rc_mean"][0], columns["rc_sd"][0]) == (expected.mean, expected.sd)
    assert columns["alignment_z"][0] == pytest.approx(stats.alignment_z(x, y, np.c_[:20, :20], expected))
    assert columns["moments"].tolist() == [expected.method, None]
    assert np.isnan(columns["alignment_z"][1])


def test_large_pairs_are_refused_by_exact_and_sampled_by_moments():
    x = contacts(1001)
    with pytest.raises(InputError, match="--stats sampled"):
        run("exact", x, [x])
    assert run("moments", x, [x], samples=5)["moments"][0] == "sampled (5 alignments, seed 0)"


def test_import_is_light():
    code = "import sys, ccframe.stats; sys.exit('scipy' in sys.modules or 'numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
