"""What the letters do, even where a map says nothing, and what they must not do."""

from dataclasses import replace

import numpy as np
import pyhmmer
import pytest

import ccframe
from ccframe import Map, MapSet, examples
from ccframe.model.letters import CODES, blosum
from ccframe.plugin import Templates
from ccframe.plugin.diagonals import chances
from ccframe.plugin.homology import homologues
from ccframe.training.imitations import coiled_coil, monotonous

PROTEASES = {"1a0jA", "1cghA", "1eq9A", "1gvkB", "1hylA"}


@pytest.fixture(scope="module")
def proteins():
    return {each.id: each for each in ccframe.load_all(examples.STRUCTURES)}


def faint(sequence, id="query"):
    noise = np.triu(np.random.default_rng(0).random((len(sequence),) * 2) ** 50 / 5, 3)
    return Map(id, "probabilities", scores=noise + noise.T, sequence=sequence, predictor="toy")


def search(query, templates, **choices):
    """As in a library of the size of SCOPe40."""
    return ccframe.search(query, MapSet.of(templates), library_size=15_000, top=None, threads=1, **choices)


def convincing(hits):
    return [hit for hit in hits if hit.evalue <= 0.01]


def test_homologues_have_phmmers_evalues(proteins):
    amino = pyhmmer.easel.Alphabet.amino()
    digital = {
        id: pyhmmer.easel.TextSequence(name=id, sequence=each.sequence).digitize(amino)
        for id, each in proteins.items()
    }
    [hits] = pyhmmer.phmmer([digital["1emdA1"]], list(digital.values()), cpus=1, E=1e-3)
    templates = Templates(MapSet.of(proteins.values()))
    found = homologues(proteins["1emdA1"].sequence, templates)
    indices, pvalues = found.indices, found.pvalues
    assert len(hits) >= 4
    assert [templates[index].id for index in indices[: len(hits)]] == [hit.name for hit in hits]
    np.testing.assert_allclose(pvalues[: len(hits)] * len(proteins), [hit.evalue for hit in hits], rtol=1e-4)


def test_homologues_are_convincing_whatever_the_map_says_and_the_rest_are_not(proteins):
    hits = search(faint(ccframe.load(examples.QUERY).sequence), proteins.values())
    assert {hit.template for hit in convincing(hits)} == PROTEASES


def test_where_the_map_says_nothing_the_letters_give_the_alignment(proteins):
    template, kept = proteins["1a0jA"], np.r_[130:160, 166:190]
    query = faint("".join(template.sequence[each] for each in kept))
    [hit] = search(query, [template], split=False)
    assert np.mean([kept[i] == k for i, k in hit.alignment]) > 0.9 and len(hit.alignment) > 45
    assert hit.evalue < 0.01 and hit.prob > 0.9


def test_the_letters_continue_an_alignment_through_a_faint_part(proteins):
    template = proteins["1a0jA"]
    scores = faint(template.sequence).scores / 10
    scores[80:, 80:] = template.to_dense()[80:, 80:]
    [hit] = search(replace(faint(template.sequence), scores=scores), [template], split=False)
    assert hit.alignment.pairs[[0, -1]].tolist() == [[0, 0], [len(template) - 1] * 2]


def test_the_closest_of_very_close_homologues_comes_first(proteins):
    letters = "".join(proteins[id].sequence for id in ("1a0jA", "1emdA1", "1emdA2", "7cfnN"))
    mutated = "".join(letter if place % 40 else "A" for place, letter in enumerate(letters))
    templates = [faint(mutated, "a mutant"), faint(letters, "itself")]
    first, second = search(faint(letters), templates, split=False)
    assert first.template == "itself" and first.fold_score > second.fold_score


def test_the_letters_can_be_left_out(proteins):
    query, template = proteins["1a0jA"], proteins["1hylA"]
    [joined], [left_out] = (
        search(query, [template], letters=letters, split=False) for letters in (True, False)
    )
    [bare] = search(replace(query, sequence=None), [replace(template, sequence=None)], split=False)
    assert (left_out.alignment, left_out.evalue, left_out.prob) == (bare.alignment, bare.evalue, bare.prob)
    assert joined.evalue < bare.evalue and left_out.query_map.sequence


def test_a_structure_finds_what_its_sequence_does_even_if_no_prefilter_lists_it(proteins, monkeypatch):
    monkeypatch.setattr("ccframe.aligners.prefilter.SHORTLISTS", {"default": (2, 2, 2)})
    letters = proteins["1a0jA"].sequence
    misfolded = replace(coiled_coil(len(letters), np.random.default_rng(0)), sequence=letters)
    assert {
        hit.template for hit in convincing(search(misfolded, proteins.values(), split=False))
    } == PROTEASES


def test_a_prediction_from_letters_of_low_complexity_convinces_nobody(proteins):
    query, letters = ccframe.load(examples.QUERY), monotonous(228, np.random.default_rng(0))
    assert convincing(search(replace(query, sequence=None), proteins.values()))
    assert not convincing(search(replace(query, sequence=letters), proteins.values()))


def test_a_likeness_that_phmmer_misses_counts_along_the_alignment(proteins):
    template, random = proteins["1a0jA"], np.random.default_rng(0)
    shuffled = random.permutation(list(template.sequence))
    weak = "".join(np.where(np.arange(len(template)) % 6, shuffled, list(template.sequence)))
    assert not len(homologues(weak, Templates(MapSet.of([template]))).indices)
    query = Map("query", "probabilities", scores=template.to_dense(), predictor="toy")
    [alike], [unlike] = (
        search(replace(query, sequence=each), [template], split=False) for each in (weak, "".join(shuffled))
    )
    assert alike.evalue < unlike.evalue / 2 and alike.prob > unlike.prob


def test_the_batch_and_the_library_do_not_matter(proteins):
    query = faint(proteins["1a0jA"].sequence)
    together = next(hit for hit in search(query, proteins.values(), split=False) if hit.template == "1hylA")
    [alone] = search(query, [proteins["1hylA"]], split=False)
    assert (together.evalue, together.alignment) == (alone.evalue, alone.alignment)


def test_the_rest_of_a_long_template_is_no_further_copy(proteins):
    first, second = proteins["1emdA1"], proteins["1a0jA"]
    ca, cb = (np.vstack([getattr(first, atom), getattr(second, atom) + 200]) for atom in ("ca", "cb"))
    chain = Map("chain", "coordinates", ca=ca, cb=cb, sequence=first.sequence + second.sequence)
    [hit] = convincing(search(faint(first.sequence), [chain], split=False))
    assert hit.alignment.pairs[:, 1].max() < len(first) + 10


def test_the_letters_of_a_map_count_too(proteins):
    hits = search(replace(faint(proteins["1a0jA"].sequence), predictor=""), proteins.values())
    assert {hit.template for hit in convincing(hits)} == PROTEASES


def test_a_template_without_letters_gains_nothing(proteins):
    template = proteins["1a0jA"]
    assert not convincing(search(faint(template.sequence), [replace(template, sequence=None)]))


@pytest.mark.parametrize(
    "start", ["MGSSHHHHHHSSGLVPRGSHM", "LEALEGK" * 9], ids=["a tag", "a period, as of a coiled coil"]
)
def test_what_unrelated_proteins_share_is_no_evidence(proteins, start):
    query, template = faint(start + proteins["1a0jA"].sequence[len(start) :]), proteins["1emdA1"]
    template = replace(template, sequence=start + template.sequence[len(start) :])
    assert homologues(query.sequence, Templates(MapSet.of([template]))).pvalues[0] < 1e-7
    assert not convincing(search(query, [template], split=False))


def test_a_tag_is_no_evidence_though_chance_extends_it(proteins):
    starts = ("MGSSHHHHHHSSGLVPRGSHM" + rest for rest in ("ASTNDEKQRSTAIVLMNEDKWC", "STADNQRKEASTLMIVDQNRWC"))
    query, template = (
        replace(each, sequence=start + each.sequence[len(start) :])
        for start, each in zip(starts, (proteins["1a0jA"], proteins["1emdA1"]), strict=True)
    )
    assert len(homologues(query.sequence, Templates(MapSet.of([template]))).matches[0][0]) > 40
    assert ccframe.compare(query, template, library_size=15_000, stats=()).evalue > 0.01


def test_homologues_can_be_left_out(proteins):
    query = ccframe.load(examples.QUERY)
    hits = search(query, proteins.values(), exclude_homologues=True)
    assert {hit.template for hit in hits} == set(proteins) - PROTEASES
    with pytest.raises(ccframe.InputError, match="--sequence"):
        search(replace(query, sequence=None), proteins.values(), exclude_homologues=True)


def test_the_quick_filter_scores_the_best_stretch_without_a_gap(example_library):
    templates, query = example_library.templates(), example_library["1ldmA1"].sequence[:70] + "X" + "W" * 3
    found = chances(query, templates.maps.table["letters"].locate(np.arange(len(templates))))
    ours = CODES[list(query.encode())]
    for index in range(0, len(templates), 4):
        theirs, runs, best = CODES[list(templates[index].sequence.encode())], np.zeros(len(ours)), 0
        for code in theirs:
            runs = (np.append(0, runs[:-1]) + np.where(ours * int(code > 0), blosum()[ours, code], -1)).clip(
                min=0
            )
            best = max(best, runs.max())
        expected = 0.13 * len(ours) * len(theirs) * np.exp(-0.318 * min(best, 255))
        assert found[index] == pytest.approx(expected, abs=0, rel=1e-6)
