"""With the real plugins, on the example structures."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import ccframe
from ccframe import LoadOptions, Map, MapSet, examples
from ccframe.domains import split
from ccframe.domains.affinity import Affinity
from ccframe.domains.network import BLOCK
from ccframe.search.stages import Stages
from tests.benchmarks.chains import assemble, join, ranges, reported_owners
from tests.search.toys import assert_same


@pytest.fixture
def search(example_library):
    return lambda query, **keywords: ccframe.search(query, example_library, **{"top": 1} | keywords)


@pytest.fixture
def apart(example_library):
    """A chain of these examples, none of which touches another."""

    def chain(*ids, order=None):
        maps = [example_library[id] for id in ids]
        return assemble([replace(m, ca=m.ca + 200 * n, cb=m.cb + 200 * n) for n, m in enumerate(maps)], order)

    return chain


def folds(hits):
    """Each domain's best, along the chain."""
    return [hit.fold for hit in sorted(hits, key=lambda hit: hit.domain) if hit.domain_rank == 1]


def misplaced(hits, chain):
    return np.count_nonzero(reported_owners(hits) != chain.owners)


def test_a_simulated_prediction_of_two_domains(search):
    hits = search(examples.TWO_DOMAIN_QUERY, top=3)
    assert folds(hits) == ["c.2", "d.162"]
    assert hits.values("fold_score") == sorted(hits.values("fold_score"), reverse=True)
    owners = reported_owners(hits)
    for hit in hits:
        assert set(owners[hit.alignment.pairs[:, 0]]) == {hit.domain - 1}
        part = hits.query.take(np.flatnonzero(owners == hit.domain - 1))
        assert hit.rc == search(part, split=False, top=3)[hit.domain_rank - 1].rc


def test_a_real_chain_whose_domains_pack_tightly(search, example_library):
    chain = assemble([example_library["1ldmA1"], example_library["1ldmA2"]])
    hits = search(chain.map, exclude=["1ldmA1", "1ldmA2"])
    assert folds(hits) == ["c.2", "d.162"]
    assert misplaced(hits, chain) <= 20


@pytest.mark.parametrize("keywords", [{}, {"scorer": "rc"}], ids=["by E-values", "without"])
def test_an_inserted_domain(search, example_library, keywords):
    chain = join(example_library["1emdA1"], example_library["1lfmA"], np.random.default_rng(0), inserted=True)
    hits = search(chain.map, exclude=["1emdA1", "1lfmA"], **keywords)
    assert folds(hits) == ["c.2", "a.3"]
    assert [text.count(",") for text in sorted(hits.values("domain_range"), key=len)] == [0, 1]
    assert misplaced(hits, chain) <= 10


@pytest.mark.parametrize(("id", "fold"), [("1lfmA", "a.3"), ("5znf", "g.37")])
def test_repeats(search, apart, id, fold):
    chain = apart(*[id] * 4)
    hits = search(chain.map)
    assert folds(hits) == [fold] * 4
    assert misplaced(hits, chain) <= 12


def test_a_domain_that_the_library_lacks_is_still_set_apart(search, apart):
    hits = search(apart("1lfmA", "1s40A").map, exclude=["1s40A"])
    assert [hit.evalue < 0.01 for hit in sorted(hits, key=lambda hit: hit.domain)] == [True, False]


@pytest.mark.parametrize("keywords", [{}, {"scorer": "rc"}], ids=["by E-values", "without"])
def test_a_template_of_the_whole_chain_undoes_no_cut(apart, keywords):
    chain = apart("1lfmA", "4cupA")
    hits = ccframe.search(chain.map, MapSet.of([chain.map]), top=1, **keywords)
    assert len(hits.domains) == 2 and misplaced(hits, chain) <= 10


@pytest.fixture
def doubtful(monkeypatch):
    """Makes the splitter lean to these domains, of equal stretches, in chains of this length."""

    def lean(length, domains, odds=3):
        def of(protein):
            if len(found := original(protein).positions) != length:
                return original(protein)
            parts = np.array(domains)[found[::BLOCK] * len(domains) // length]
            return Affinity(
                length, found, np.ones(length), np.log(odds) * np.where(parts == parts[:, None], 1, -1)
            )

        original = Affinity.of
        monkeypatch.setattr(Affinity, "of", of)

    return lean


def test_parts_are_joined_where_the_library_has_them_as_one_domain(search, example_library, doubtful):
    query = example_library["1a0jA"]
    doubtful(len(query), [0, 1, 2])
    assert_same(search(query, exclude=["1a0jA"]), search(query, exclude=["1a0jA"], split=False))
    labels = example_library.classification.labels
    relatives = [id for id, label in labels.items() if label.startswith("b.47.")]
    assert len(search(query, exclude=relatives).domains) == 3


@pytest.mark.parametrize(
    ("domains", "odds", "count"),
    [([0, 1], 1000, 1), ([0, 1, 0, 1], 1000, 2), ([0, 1, 0, 1], 3, 1)],
    ids=["end to end", "woven", "woven, and in doubt"],
)
def test_a_sure_splitter_is_overruled_only_for_parts_end_to_end(
    search, example_library, doubtful, domains, odds, count
):
    doubtful(len(query := example_library["1a0jA"]), domains, odds)
    assert len(search(query).domains) == count


@pytest.mark.parametrize(("others", "count"), [(["4cupA"], 1), (["4cupA", "1emdA1"], 2)])
def test_a_part_that_fills_a_template_is_no_piece_of_a_longer_one(
    example_library, doubtful, tmp_path, others, count
):
    chain = assemble([example_library["1ldmA1"], example_library["1ldmA2"]]).map
    maps = [chain, *(example_library[id] for id in others)]
    library = ccframe.build_library(maps, tmp_path / "x.h5", holds_domains=True, threads=1)
    doubtful(len(chain), [0, 1], 1000)
    assert len(ccframe.search(chain, library).domains) == count


def test_parts_that_are_joined_get_no_full_search_of_their_own(
    search, example_library, doubtful, monkeypatch
):
    query, aligned, align = example_library["1a0jA"], Counter(), Stages.align

    def counting(stages, part, numbers):
        aligned[len(part.query)] += len(numbers)
        return align(stages, part, numbers)

    monkeypatch.setattr(Stages, "align", counting)
    doubtful(len(query), [0, 1])
    assert len(search(query, circular=False).domains) == 1
    assert aligned.pop(len(query)) >= len(example_library) > sum(aligned.values()) > 0


@pytest.mark.parametrize(("holds_domains", "count"), [(True, 1), (False, 2)])
def test_a_template_of_two_lobes_is_one_domain_only_in_a_library_of_domains(
    example_library, doubtful, tmp_path, holds_domains, count
):
    maps = [example_library[id] for id in ("1a0jA", "1lfmA", "4cupA")]
    library = ccframe.build_library(maps, tmp_path / "x.h5", holds_domains=holds_domains, threads=1)
    doubtful(len(maps[0]), [0, 1])
    assert len(ccframe.search(maps[0], library).domains) == count


def test_hits_cut_a_prediction_that_the_map_left_whole(search, doubtful):
    doubtful(327, [0])
    assert folds(search(examples.TWO_DOMAIN_QUERY)) == ["c.2", "d.162"]


@pytest.mark.parametrize("keywords", [{"mode": "fast"}, {"exhaustive": True}])
def test_what_phmmer_is_sure_of_gets_a_row_though_the_map_shows_nothing_there(
    search, example_library, keywords
):
    seen, unseen = example_library["1lfmA"], example_library["4cupA"]
    letters = seen.sequence + "GSEDKPGSQ" * 5 + unseen.sequence
    scores = np.pad(seen.to_dense(), (0, len(letters) - len(seen)))
    scores += 0.3 * (np.eye(len(letters), k=4) + np.eye(len(letters), k=-4))
    query = Map("q", "probabilities", scores=scores.clip(max=1), sequence=letters, predictor="toy")
    first, second = search(query, **keywords).domains
    assert (first.best.template, second.best.template) == ("1lfmA", "4cupA")
    assert set(range(len(letters) - len(unseen), len(letters))) <= set(second.positions)
    assert all(each.best.template != "4cupA" for each in search(query, exclude=["4cupA"], **keywords).domains)
    blind, bare = search(query, letters=False, **keywords), search(replace(query, sequence=None), **keywords)
    assert ranges(blind) == ranges(bare) != [first.range, second.range]


@pytest.fixture
def searched(monkeypatch):
    """The length of each part that is searched."""
    lengths, original = [], Stages.calls_for

    def part(*arguments):
        found = original(*arguments)
        lengths.append(len(found.query))
        return found

    monkeypatch.setattr(Stages, "calls_for", part)
    return lengths


def test_a_long_map_that_invites_cuts_everywhere_takes_little_work(search, searched):
    residues = np.arange(600)
    separations = abs(residues - residues[:, None])
    upper = np.triu(np.random.default_rng(0).random(separations.shape) < 2 / (separations + 1) ** 1.3, 3)
    search(Map("local", "probabilities", scores=0.9 * (upper + upper.T)), mode="fast", circular=False)
    assert sum(searched) < 4 * len(residues)


def test_single_domains_are_searched_once(example_library, searched):
    queries = [each for each in example_library if len(split(each)) == 1]
    assert {len(hits) for hits in ccframe.search_many(queries, example_library, top=1, circular=False)} == {1}
    assert len(searched) == len(queries) > 25


def test_the_user_can_keep_a_chain_whole_or_choose_a_part(search):
    assert search(examples.TWO_DOMAIN_QUERY, split=False).values("domain_range") == ["1-327"]
    chosen = search(examples.TWO_DOMAIN_QUERY, load_options=LoadOptions(range="5-320"))
    assert chosen.values("domain_range") == ["5-320"]


def test_cuts_and_the_stated_library_size_change_no_domain(search):
    usual = search(examples.TWO_DOMAIN_QUERY).values("domain_range")
    for keywords in ({"library_size": 10**9}, {"evalue": 0}):
        assert {domain.range for domain in search(examples.TWO_DOMAIN_QUERY, **keywords).domains} == set(
            usual
        )


def test_the_parts_alignments_are_reused(search, tmp_path, monkeypatch):
    monkeypatch.setattr("ccframe.aligners.annealed.Annealed.is_quick", False)
    first = search(examples.TWO_DOMAIN_QUERY, db=tmp_path / "x.db")
    again = search(examples.TWO_DOMAIN_QUERY, db=tmp_path / "x.db", top=4)
    assert first.info.reused == 0 and again.info.reused >= 2 * 35
    assert_same(again, search(examples.TWO_DOMAIN_QUERY, top=4))


@pytest.mark.parametrize("seed", range(3))
def test_the_domains_of_any_map_share_no_residue(search, seed):
    rng = np.random.default_rng(seed)
    bodies = np.repeat(rng.integers(0, 3, 6), rng.integers(5, 60, 6))
    upper = np.triu((bodies == bodies[:, None]) * (rng.random((len(bodies),) * 2) < 0.1), 3)
    domains = search(Map("noise", "probabilities", scores=0.9 * (upper + upper.T))).domains
    positions = np.concatenate([domain.positions for domain in domains])
    assert len(set(positions)) == len(positions) > len(bodies) / 2


def test_a_hit_that_merely_runs_on_over_a_neighbour_joins_nothing(example_library, apart, tmp_path):
    chain, template = apart("1a7gE", "1lfmA"), apart("1s40A", "1lfmA")
    library = ccframe.build_library([template.map], tmp_path / "x.h5", holds_domains=True, threads=1)
    assert misplaced(ccframe.search(chain.map, library, top=1), chain) <= 10
