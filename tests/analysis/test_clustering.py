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
from ccframe.analysis.clustering import Level, Neighbours
from ccframe.analysis.linkage import average_linkage
from ccframe.analysis.neighbours import NOMINAL_SIZE, NeighbourSearch
from ccframe.cli import main
from ccframe.search.stages import Stages
from ccframe.training.alterations import atoms_of, structure_of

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


@given(st.integers(0, 10**6), st.integers(2, 14), st.floats(0.2, 0.9), st.floats(0, 0.6))
def test_with_trust_it_is_the_plain_greedy_merge(seed, count, least, trust):
    table = np.triu(np.random.default_rng(seed).random((count, count)), 1)
    table, groups = table + table.T, [[item] for item in range(count)]

    def standing(pair):
        doubt = np.mean([1 / len(group) for group in pair])
        return table[np.ix_(*pair)].mean() / (1 - trust + trust * doubt)

    while len(groups) > 1 and standing(best := max(combinations(groups, 2), key=standing)) >= least:
        groups = [group for group in groups if group not in best] + [best[0] + best[1]]
    listed = {pair: table[pair] for pair in combinations(range(count), 2)}
    assert average_linkage(listed, np.zeros(count, bool), least, trust) == partition(groups)


@pytest.mark.parametrize(("within", "count"), [(6.0, 1), (9.0, 2)])
def test_many_relatives_are_trusted_and_many_copies_are_not(within, count):
    pairs = {(i, j): within if i // 9 == j // 9 else 3.0 for i, j in combinations(range(18), 2)}
    assert len(average_linkage(pairs, np.zeros(18, bool), 4, trust=0.5, same=8)) == count


def test_unlisted_pairs_do_not_count_against_a_crowd():
    band = {(i, j): 6.0 for i, j in combinations(range(60), 2) if j - i <= 10}
    assert len(average_linkage(band, np.ones(60, bool), 4)) == 1
    assert len(average_linkage(band, np.zeros(60, bool), 4)) > 2


def test_one_lucky_pair_does_not_join_two_crowds():
    pairs = {(i, j): 6.0 for i, j in combinations(range(20), 2) if i // 10 == j // 10} | {(0, 19): 5.0}
    assert average_linkage(pairs, np.ones(20, bool), 4) == [list(range(10)), list(range(10, 20))]


def test_relatives_share_a_cluster_whatever_their_order():
    clusters = ccframe.cluster(FILES)
    assert partition(clusters.values()) == partition(GROUPS)
    assert [len(members) for members in clusters.values()] == [3, 2, 2, 1]
    assert all(members[0] == first for first, members in clusters.items())
    assert ccframe.cluster(FILES[::-1]) == clusters
    assert ccframe.cluster(FILES[0]) == {"1a0jA": ["1a0jA"]}


@pytest.mark.parametrize("crowd", [4, 99], ids=["as near copies", "one by one"])
def test_families_larger_than_a_search_stay_together(example_library, monkeypatch, crowd):
    monkeypatch.setattr("ccframe.analysis.neighbours.ALIGNED", {"fast": 4})
    monkeypatch.setattr("ccframe.store.targets._CROWD", crowd)
    names = ("1lfmA", "1m60A", "1a7gE")
    copies = [replace(example_library[name], id=f"{name}_{copy}") for name in names for copy in range(8)]
    found = ccframe.cluster(copies, threads=1)
    assert ccframe.cluster(copies[::-1], threads=2) == found
    assert [(sorted({id[:5] for id in ids}), len(ids)) for ids in found.values()] == [
        (["1lfmA", "1m60A"], 16),
        (["1a7gE"], 8),
    ]


def test_relatives_that_are_found_need_no_search_and_no_pair_is_aligned_twice(example_library, monkeypatch):
    pairs, align = [], Stages.align

    def noted(self, part, numbers):
        pairs.extend((self.query.id, id) for id in self.targets.ids(numbers))
        return align(self, part, numbers)

    monkeypatch.setattr(Stages, "align", noted)
    ccframe.cluster(FILES, threads=1)
    assert len(set(map(frozenset, pairs))) == len(pairs)
    assert len({query for query, _ in pairs} & set(GROUPS[0])) < len(GROUPS[0])


def test_a_sequence_meets_its_homologues_whatever_its_map(example_library, monkeypatch, tmp_path):
    monkeypatch.setattr("ccframe.analysis.neighbours.ALIGNED", {"fast": 1})
    monkeypatch.setattr("ccframe.analysis.neighbours._SCANNED", 1)
    protease, other = example_library["1a0jA"], example_library["1emdA1"]
    scores = np.zeros((len(protease),) * 2)
    scores[: len(other), : len(other)] = other.to_dense()
    wrong = ccframe.Map("0", "probabilities", scores=scores, sequence=protease.sequence, predictor="toy")
    library = ccframe.build_library([wrong, protease, other], tmp_path / "members.h5", threads=1)
    with NeighbourSearch(library, mode="fast", threads=1).started() as search:
        (found,) = search([(0, [0])])
    assert sorted(found.others) == [1, 2]


def test_chains_of_two_domains_do_not_join_the_relatives_of_both(example_library):
    firsts, seconds = ([example_library[name + end] for name in ("1a5zA", "1guzA", "1ldmA")] for end in "12")
    chains = [
        replace(
            structure_of(*np.hstack([atoms_of(a), atoms_of(b)])),
            id=a.id[:5],
            sequence=a.sequence + b.sequence,
        )
        for a, b in zip(firsts, seconds, strict=True)
    ]
    found = ccframe.cluster([*firsts, *seconds, *chains], threads=1).values()
    assert all(
        any({each.id for each in kind} <= set(ids) for ids in found) for kind in (firsts, seconds, chains)
    )
    assert not any({firsts[0].id, seconds[0].id} <= set(ids) for ids in found)


def test_like_letters_bring_two_structures_closer(example_library, tmp_path):
    pair = [example_library[name] for name in ("1lfmA", "1m60A")]
    bare = [replace(each, sequence=None) for each in pair]
    evalue = ccframe.compare(*bare, library_size=NOMINAL_SIZE, mode="fast", stats=()).evalue
    for maps, count in ((pair, 1), (bare, 2)):
        library = ccframe.build_library(maps, tmp_path / f"{count}.h5", threads=1)
        assert (
            len(Neighbours(library, mode="fast").clusters(Level(5 - np.log(evalue), of_folds=True))) == count
        )


def test_looser_levels_only_merge(example_library):
    neighbours = Neighbours(example_library, mode="fast")
    tight, loose = neighbours.clusters(Level(30)), ccframe.cluster(example_library.path, level="fold")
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


def test_a_member_without_contacts_stands_alone_and_is_reported_once(example_library, tmp_path):
    maps = [example_library["1lfmA"], example_library["1m60A"], example_library["5znf"].take(np.arange(3))]
    library, errors = ccframe.build_library(maps, tmp_path / "members.h5", threads=1), []
    assert partition(ccframe.cluster(library, on_error=errors.append).values()) == [
        ["1lfmA", "1m60A"],
        ["5znf"],
    ]
    assert len(errors) == 1 and "5znf has no contacts" in str(errors[0])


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
