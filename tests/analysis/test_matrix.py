import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

import ccframe
from ccframe.analysis import all_against_all
from ccframe.cli import main

NAMES = ["1lfmA", "1ni7A", "1emdA1", "1m60A", "5eepA", "1mldA1"]


@pytest.fixture(scope="module")
def matrix(example_library):
    return all_against_all([example_library[name] for name in NAMES])


def test_scipy_clusters_the_folds(matrix):
    assert matrix.ids == NAMES
    assert np.array_equal(squareform(matrix.distances), matrix.condensed())
    clusters = fcluster(linkage(matrix.condensed(), "average"), 3, "maxclust").tolist()
    assert clusters[:3] == clusters[3:] and len(set(clusters)) == 3


def test_an_entry_is_the_better_of_the_two_comparisons(matrix, example_library):
    a, b = example_library[NAMES[0]], example_library[NAMES[1]]
    assert matrix.rc[0, 1] == pytest.approx(
        max(ccframe.compare(x, y, stats=()).rc for x, y in [(a, b), (b, a)])
    )


def test_the_command_writes_the_same(matrix, example_library):
    files = [example_library[name].source for name in NAMES]
    for flags, expected in (([], matrix.distances), (["--similarity"], matrix.rc)):
        table = pd.read_table(
            io.StringIO(CliRunner().invoke(main, ["matrix", *files, *flags]).stdout), index_col=0
        )
        assert list(table.index) == list(table.columns) == NAMES
        assert table.to_numpy() == pytest.approx(expected, abs=1e-6)


def test_a_matrix_that_would_mislead_is_refused(example_library):
    good, empty = example_library["1paa"], ccframe.Map("empty", "probabilities", scores=np.zeros((30, 30)))
    for maps, cause in (
        ([good], "at least two"),
        ([good, good], "two maps have the id"),
        ([good, empty], "empty"),
    ):
        with pytest.raises(ccframe.InputError, match=cause):
            all_against_all(maps)


def test_the_matrix_of_fold_scores(matrix, example_library):
    maps = [example_library[name] for name in NAMES]
    folds = all_against_all(maps, scorer="fold_score")
    both_ways = (ccframe.compare(x, y, stats=()).fold_score for x, y in [maps[::3], maps[3::-3]])
    assert folds.scores[0, 3] == folds.scores[3, 0] == pytest.approx(max(both_ways))
    assert folds.rc == pytest.approx(matrix.rc)
    clusters = fcluster(linkage(squareform(folds.distances), "average"), 3, "maxclust").tolist()
    assert clusters[:3] == clusters[3:] and len(set(clusters)) == 3


def test_tm_scores_are_near_tm_aligns_by_the_longer_structure(example_library):
    tm_align = pytest.importorskip("tmtools").tm_align
    maps = [example_library[name] for name in NAMES]
    found = all_against_all(maps, tmscore=True)
    for i in range(3):
        a, b = maps[i], maps[i + 3]
        theirs = tm_align(a.ca.astype(float), b.ca.astype(float), a.sequence, b.sequence)
        expected = min(theirs.tm_norm_chain1, theirs.tm_norm_chain2)
        assert found.scores[i, i + 3] == pytest.approx(expected, abs=0.04)
    assert np.array_equal(found.distances, 1 - found.scores.T)
    printed = CliRunner().invoke(main, ["matrix", *(x.source for x in maps), "--tmscore", "--similarity"])
    assert np.allclose(pd.read_table(io.StringIO(printed.stdout), index_col=0), found.scores, atol=0.01)
    with pytest.raises(ccframe.InputError, match="needs coordinates"):
        all_against_all([maps[0], ccframe.examples.QUERY], tmscore=True)
