from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ccframe
from ccframe import examples
from ccframe.analysis import all_against_all
from ccframe.analysis.tmscores import _covered
from ccframe.search.stages import Stages
from tests.analysis.test_annotation import run
from tests.analysis.test_clustering import FILES, GROUPS, partition


@given(st.integers(0, 10**6), st.integers(1, 20))
def test_members_are_near_their_representative_and_representatives_are_apart(seed, count):
    random, near = np.random.default_rng(seed), {str(id): {} for id in range(count)}
    for a, b in combinations(near, 2):
        if (score := random.random()) > 0.7:
            near[a][b] = near[b][a] = score
    clusters = _covered(near)
    assert sorted(id for members in clusters.values() for id in members) == sorted(near)
    assert all(set(members[1:]) <= near[first].keys() for first, members in clusters.items())
    assert not any(b in near[a] for a, b in combinations(clusters, 2))
    assert (sizes := list(map(len, clusters.values()))) == sorted(sizes, reverse=True)


def test_the_command_groups_by_structure_and_counts_its_clusters():
    result = run("cluster", *FILES, "--tmscore", 0.6, "--threads", 1)
    assert result.stderr.endswith("4 clusters of 8 members; singletons: 1\n")
    pairs = [line.split("\t") for line in result.stdout.splitlines()]
    assert partition({tuple(b for a, b in pairs if a == first) for first, _ in pairs}) == partition(GROUPS)
    matrix = all_against_all(FILES, tmscore=True, mode="fast", letters=False)
    assert all(matrix.scores[matrix.ids.index(a), matrix.ids.index(b)] > 0.59 for a, b in pairs)


def test_one_sequence_in_two_shapes_and_a_fragment_are_apart(example_library):
    whole = example_library["1ni7A"]
    shift = 12.0 * (np.arange(len(whole)) >= len(whole) // 2)[:, None]
    hinged = replace(whole, id="hinged", ca=whole.ca + shift, cb=whole.cb + shift)
    members = [whole, replace(whole, id="copy"), hinged, replace(whole.take(np.arange(70)), id="half")]
    assert partition(ccframe.cluster(members, tmscore=0.7).values()) == [
        ["1ni7A", "copy"],
        ["half"],
        ["hinged"],
    ]


def test_a_crowd_larger_than_a_shortlist_is_one_cluster(example_library, monkeypatch):
    monkeypatch.setattr(Stages, "sizes", [3])
    whole, random = example_library["1lcdA"], np.random.default_rng(0)
    shaken = (whole.ca + random.normal(0, 0.6, whole.ca.shape) for _ in range(14))
    members = [replace(whole, id=str(n), ca=ca, cb=ca, sequence=None) for n, ca in enumerate(shaken)]
    assert len(ccframe.cluster(members, tmscore=0.5, threads=1)) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--tmscore", 70], "at most 1"),
        (["--tmscore", 0.7, "--level", "fold"], "not both"),
        (["--tmscore", 0.7, examples.QUERY], "simulated_protease has none"),
    ],
)
def test_what_cannot_be_done_is_said(words, message):
    assert message in run("cluster", FILES[0], *words, code=1).stderr
