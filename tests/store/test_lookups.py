"""What a large library is searched by, held against reading everything."""

import shutil

import numpy as np
import pytest

import ccframe
from ccframe import examples
from ccframe.aligners import descriptors, lists
from ccframe.store.targets import Targets


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    """Two shards with lookup tables, and a last one that is too small for them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ccframe.build.derive._LISTED_SHARD", 10)
        return ccframe.build_library(
            examples.STRUCTURES, tmp_path_factory.mktemp("listed"), shard_size=15, threads=1
        )


@pytest.fixture
def large(monkeypatch):
    for module in ("aligners.lists", "store.targets"):
        monkeypatch.setattr(f"ccframe.{module}.LARGE", 0)


def cosines(query, template):
    """The index's score, in plain NumPy."""
    products, prices = query.astype(float) @ template.T / descriptors.windows.UNIT**2, lists.window_prices()
    in_template, in_query = (
        products[0, 1:] - prices[len(template) - 1],
        products[1:, 0] - prices[len(query) - 1],
    )
    return max(products[0, 0], *in_template, *in_query)


def test_all_lists_together_give_every_template_its_exact_score(listed):
    query = descriptors.of_query(listed["1a0jA"]).windows
    assert [bool(lists.lists_of(shard)) for shard in listed.templates().shards] == [True, True, False]
    found = lists._among_lists(query, listed.templates(), 35, np.array([3, 20, 34]), 0.9999)
    expected = [cosines(query, descriptors.describe(listed[int(index)]).windows) for index in found.indices]
    assert len(found.indices) == 32 and found.scores == pytest.approx(expected, abs=0.01)


def test_the_nearest_lists_hold_the_template_itself(listed, large):
    for index, template in enumerate(listed):
        query = descriptors.of_query(template).windows
        assert index in lists.nearest(query, listed.templates(), 2, np.empty(0, int)).indices
    far = lists.nearest(query, listed.templates(), 2, np.arange(2, 35))
    assert sorted(far.indices) == [0, 1]


def test_seeds_find_what_phmmer_is_sure_of(listed, large):
    targets = Targets.of(listed)
    chain = listed["1mldA1"].sequence + listed["1a0jA"].sequence
    found = (targets.homologues(chain, 1e-20, every=each) for each in (False, True))
    seeded, every = (set(targets.ids(each.indices)) for each in found)
    assert {"1mldA1", "1emdA1", "1a0jA", "1gvkB"} <= seeded <= every
    assert not any(targets.homologues(letters, 1e-4).matches for letters in ("A", "X" * 50, "Q" * 300))


def test_a_search_reads_no_other_vectors_than_it_asks_for(listed, large, monkeypatch):
    monkeypatch.setitem(ccframe.aligners.prefilter.SHORTLISTS, "default", (3, 3, 3))
    read, in_all = [], lists._in_all
    monkeypatch.setattr(
        lists, "_in_all", lambda query, shard: read.append(len(shard)) or in_all(query, shard)
    )
    assert ccframe.search(listed["1a0jA"], listed, top=1)[0].template == "1a0jA"
    assert set(read) == {5}


def test_lookup_tables_outlast_a_change_of_labels(listed, tmp_path, monkeypatch):
    monkeypatch.setattr("ccframe.build.derive._LISTED_SHARD", 10)
    changed = ccframe.add_to_library(shutil.copytree(listed.path, tmp_path / "copy"), labels=examples.LABELS)
    assert changed.labelled == 35 and changed.derived_sizes == listed.derived_sizes
