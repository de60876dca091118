from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ccframe
from ccframe import Alignment, Map, examples
from ccframe.model import Alignments, MapSet
from ccframe.plugin import Batch, Settings, Templates
from ccframe.scorers import Congruence, FoldScore
from ccframe.training.batches import aligned_batch
from ccframe.training.imitations import coiled_coil

TURNS = np.radians(100) * np.arange(60)  # of a helix's residues


@given(st.integers(1, 20), st.integers(1, 20), st.integers(0, 2**32))
def test_rc_is_the_definitions(m, n, seed):
    random = np.random.default_rng(seed)
    halves = (random.normal(size=(size, size)) * (random.random((size, size)) < 0.3) for size in (m, n))
    query, template = (Map("map", "weights", scores=half + half.T) for half in halves)
    size = random.integers(min(m, n) + 1)
    i, k = (np.sort(random.choice(length, size, replace=False)) for length in (m, n))
    x, y, alignments = query.scores, template.scores, Alignments.of([Alignment(np.c_[i, k])])
    batch = Batch(query, x, Templates(MapSet.of([template])), np.arange(1), alignments)
    expected = np.trace(x[np.ix_(i, i)] @ y[np.ix_(k, k)]) / (np.linalg.norm(x) * np.linalg.norm(y) or 1)
    assert Congruence().score(batch, Settings())[0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["1a0jA", "1lfmA", "1ldmA1", "1emdA2", "5znf"])
@pytest.mark.parametrize("as_contacts", [False, True])
def test_the_fold_score_puts_a_structure_first_and_its_fold_next(example_library, name, as_contacts):
    structure = example_library[name]
    query = Map(name, "weights", scores=structure.to_dense("binary")) if as_contacts else structure
    batch = aligned_batch(query, example_library.templates(), np.arange(len(example_library)))
    scores, fold = FoldScore().score(batch, Settings()), example_library.classification.fold
    related = np.array([fold(template.label) == fold(structure.label) for template in example_library])
    if not as_contacts or len(structure) > 50:  # bare contacts cannot tell one zinc finger from another
        assert scores.argmax() == example_library.index(name)
    assert scores[related].min() > scores[~related].max()


def test_the_fold_score_of_a_pair_does_not_depend_on_its_batch(example_library):
    query, templates, indices = ccframe.load(examples.QUERY), example_library.templates(), np.arange(20)
    alone = [
        FoldScore().score(aligned_batch(query, templates, one), Settings())[0] for one in indices[:, None]
    ]
    np.testing.assert_array_equal(
        FoldScore().score(aligned_batch(query, templates, indices), Settings()), alone
    )


def test_templates_without_contacts_score_low(example_library):
    whole, nowhere = example_library["1lfmA"], np.full((50, 3), np.nan)
    maps = [Map("blank", "coordinates", ca=nowhere, cb=nowhere), whole, whole.take(np.arange(2))]
    blank, itself, stub = FoldScore().score(
        aligned_batch(whole, Templates(MapSet.of(maps)), np.arange(3)), Settings()
    )
    assert max(blank, stub) < 0 < itself


@pytest.mark.parametrize("length", [60, 900])
def test_a_map_that_only_fades_with_separation_speaks_for_no_fold(example_library, length):
    separations = abs(np.subtract.outer(np.arange(length), np.arange(length)))
    query = Map("fading", "probabilities", scores=3 / separations.clip(min=3))
    helix = Map("helix", "coordinates", *[np.c_[2.3 * np.cos(TURNS), 2.3 * np.sin(TURNS), 0.86 * TURNS]] * 2)
    hits = ccframe.search(
        query, MapSet.of([helix, example_library["4cupA"]]), library_size=15_000, split=False
    )
    assert min(hits.values("evalue")) > 0.01 and max(hits.values("prob")) < 0.5


@pytest.mark.parametrize("name", ["1a0jA", "1lfmA", "5znf"])
@pytest.mark.parametrize("letters", [True, False])
def test_the_exact_structure_ranks_above_noisy_copies_and_the_score_falls_with_the_noise(
    example_library, name, letters
):
    exact, random, spreads = example_library[name], np.random.default_rng(0), np.repeat([0.1, 0.3, 0.8], 12)
    copies = [
        replace(exact, ca=exact.ca + (noise := random.normal(0, spread, exact.ca.shape)), cb=exact.cb + noise)
        for spread in spreads
    ]
    query = exact if letters else replace(exact, sequence=None)
    batch = aligned_batch(query, Templates(MapSet.of([exact, *copies])), np.arange(1 + len(copies)))
    scores = FoldScore().score(batch, Settings())
    assert scores.argmax() == 0 and (np.diff(scores[1:].reshape(3, -1).mean(axis=1)) < 0).all()


@pytest.mark.parametrize(
    "domain", [np.r_[:105], np.r_[105:220], np.r_[:15, 105:210]], ids=["first", "second", "broken"]
)
def test_a_domain_ranks_its_own_chain_above_noisy_copies(example_library, domain):
    chain = example_library["1a0jA"]
    noises = np.random.default_rng(0).normal(0, 0.2, (40, *chain.ca.shape))
    copies = [replace(chain, ca=chain.ca + noise, cb=chain.cb + noise) for noise in noises]
    templates = Templates(MapSet.of([chain, *copies]))
    batch = aligned_batch(chain.take(domain), templates, np.arange(len(templates)))
    assert FoldScore().score(batch, Settings()).argmax() == 0


def test_a_close_relative_is_convincing_in_any_library(example_library):
    hit = ccframe.compare(example_library["1lfmA"], example_library["1m60A"], library_size=10**9, stats=())
    assert hit.evalue < 0.01 and hit.prob > 0.9


@pytest.mark.parametrize("length", [70, 160, 300])
def test_coiled_coils_do_not_convince_each_other(length):
    a, b = (coiled_coil(size, np.random.default_rng(size)) for size in (length, length + 9))
    hit = ccframe.compare(a, b, library_size=15_000, stats=())
    assert hit.evalue > 0.01 and hit.prob < 0.5
