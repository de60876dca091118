from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage

import ccframe
from ccframe import examples
from ccframe.analysis.clustering import Neighbours
from ccframe.analysis.linkage import average_linkage
from ccframe.cli import main

GROUPS = [["1a0jA", "1cghA", "1eq9A"], ["1emdA1", "1mldA1"], ["1lfmA", "1m60A"], ["1a7gE"]]
FILES = [examples.STRUCTURES / f"{name}.pdb.gz" for group in GROUPS for name in group]


def partition(groups):
    return sorted(map(sorted, groups))


@given(st.integers(0, 10**6), st.integers(2, 30), st.floats(0.05, 0.9))
def test_the_sparse_linkage_is_scipys_dense_one(seed, count, least):
    random, pairs = np.random.default_rng(seed), list(combinations(range(count), 2))
    values = random.random(len(pairs)) * (random.random(len(pairs)) < 0.4)
    numbers = fcluster(linkage(1 - values, "average"), 1 - least, "distance")
    listed = {pair: value for pair, value in zip(pairs, values, strict=True) if value}
    expected = partition(np.flatnonzero(numbers == each).tolist() for each in set(numbers))
    assert average_linkage(listed, np.zeros(count, bool), least) == expected


def test_unlisted_pairs_do_not_count_against_a_crowd():
    ring = {(i, i + 1): 5.0 for i in range(19)}
    assert len(average_linkage(ring, np.ones(20, bool), 4)) == 1
    assert len(average_linkage(ring, np.zeros(20, bool), 4)) == 10


def test_relatives_share_a_cluster_whatever_their_order():
    clusters = ccframe.cluster(FILES)
    assert partition(clusters.values()) == partition(GROUPS)
    assert [len(members) for members in clusters.values()] == [3, 2, 2, 1]
    assert all(members[0] == first for first, members in clusters.items())
    assert ccframe.cluster(FILES[::-1]) == clusters
    assert ccframe.cluster(FILES[0]) == {"1a0jA": ["1a0jA"]}


def test_families_larger_than_the_shortlist_stay_together(example_library, monkeypatch):
    monkeypatch.setattr("ccframe.aligners.prefilter.SHORTLISTS", {"fast": (4, 4, 4)})
    names = ("1lfmA", "1m60A", "1a7gE")
    copies = [replace(example_library[name], id=f"{name}_{copy}") for name in names for copy in range(8)]
    found = ccframe.cluster(copies, threads=1).values()
    assert [(sorted({id[:5] for id in ids}), len(ids)) for ids in found] == [
        (["1lfmA", "1m60A"], 16),
        (["1a7gE"], 8),
    ]


def test_looser_levels_only_merge(example_library):
    neighbours = Neighbours(example_library, mode="fast")
    tight, loose = neighbours.clusters(1e-11), ccframe.cluster(example_library.path, level="fold")
    assert len(tight) > len(loose)
    assert all(any(set(inner) <= set(outer) for outer in loose.values()) for inner in tight.values())


def test_the_command_takes_maps_too_and_skips_bad_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (bad := tmp_path / "bad.pdb").write_text("nothing")
    result = CliRunner().invoke(main, ["cluster", *map(str, [*FILES, examples.QUERY, bad]), "-o", "out.tsv"])
    assert result.exit_code == 3 and "bad.pdb" in result.stderr
    homes = dict(line.split("\t")[::-1] for line in (tmp_path / "out.tsv").read_text().splitlines())
    assert len(homes) == len(FILES) + 1 and homes["simulated_protease"] == homes["1a0jA"] != homes["1lfmA"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.pdb", "out.tsv"]


def test_dask_gives_the_same_clusters(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.chdir(tmp_path)
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.Client(
        processes=False, protocol="tcp", n_workers=1, set_as_default=False, **local
    ) as client:
        assert partition(ccframe.cluster(FILES, scheduler=client).values()) == partition(GROUPS)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("keywords", "cause"), [({"level": "tight"}, "family, superfamily"), ({"scorer": "rc"}, "needs E-values")]
)
def test_what_cannot_be_clustered_is_refused(keywords, cause):
    with pytest.raises(ccframe.OptionError, match=cause):
        ccframe.cluster(FILES[:2], **keywords)
