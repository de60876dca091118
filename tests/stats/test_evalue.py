from dataclasses import replace

import numpy as np
import pytest

import ccframe
from ccframe import Map, OptionError, examples
from ccframe.model.beta_carbons import from_trace
from ccframe.stats.evalue import shipped

SCOPE40_SIZE = 15_127


def best_hit(query, library, **choices):
    return ccframe.search(query, library, library_size=SCOPE40_SIZE, threads=1, **choices)[0]


def test_a_better_score_always_has_a_smaller_chance():
    for calibration in shipped():
        scores, log_chances = np.transpose(calibration["curve"])
        assert log_chances[0] == 0
        assert (np.diff(scores) > 0).all() and (np.diff(log_chances) < 0).all()


def test_only_the_querys_fold_is_convincing(example_library):
    hits = ccframe.search(examples.QUERY, example_library, top=None)
    assert [hit.evalue <= 0.01 for hit in hits] == [hit.fold == "b.47" for hit in hits]


def test_the_rest_of_the_library_counts_only_by_its_number(example_library):
    strangers = [template.id for template in example_library if not template.label.startswith("b.47.")]
    among_relatives = ccframe.search(examples.QUERY, example_library, exclude=strangers)
    among_many = ccframe.search(
        examples.QUERY, example_library, library_size=300_000, top=len(among_relatives)
    )
    ratios = among_many.columns["evalue"] / among_relatives.columns["evalue"]
    np.testing.assert_allclose(ratios, 300_000 / len(among_relatives))


def test_shuffled_maps_find_nothing(example_library):
    query, random = ccframe.load(examples.QUERY), np.random.default_rng(0)
    for order in (random.permutation(len(query)) for _ in range(3)):
        shuffled = Map("shuffled", query.kind, scores=query.scores[np.ix_(order, order)])
        assert ccframe.search(shuffled, example_library)[0].evalue > 0.01


@pytest.mark.parametrize("length", [40, 150, 350, 600])
def test_flat_and_nearly_empty_maps_find_nothing(example_library, length):
    one_contact = np.zeros((length, length))
    one_contact[[1, -1], [-1, 1]] = 1
    for scores in (np.full((length, length), 0.5), one_contact):
        query = Map("odd", "probabilities", scores=scores)
        assert ccframe.search(query, example_library, library_size=10_000, split=False)[0].evalue > 1


@pytest.mark.parametrize("choice", [{"scorer": "rc"}, {"representation": "binary"}])
def test_what_was_not_calibrated_has_no_evalue(example_library, choice):
    assert np.isnan(ccframe.search(examples.QUERY, example_library, **choice).columns["evalue"]).all()
    with pytest.raises(OptionError, match=f"{next(iter(choice.values()))}.* is not calibrated"):
        ccframe.search(examples.QUERY, example_library, evalue=1, **choice)


def test_templates_that_are_maps_get_evalues_too(example_library):
    maps = [ccframe.load(examples.QUERY), example_library["1lfmA"], example_library["7cfnB"]]
    hits = ccframe.search(
        example_library["1a0jA"], ccframe.MapSet.of(maps), library_size=SCOPE40_SIZE, split=False
    )
    assert (hits[0].template, hits[0].evalue <= 0.01) == ("simulated_protease", True)
    assert hits[1].evalue > 1


@pytest.mark.parametrize("name", ["1a0jA", "1emdA1", "1guzA2"])
def test_part_of_a_domain_is_convincing(example_library, name):
    domain, fold = example_library[name], example_library.classification.fold(example_library[name].label)
    positions = np.arange(len(domain))
    for kept in (positions[: len(domain) * 6 // 10], positions[positions % 30 < 21]):
        hit = best_hit(domain.take(kept), example_library, exclude=[name])
        assert (hit.fold, hit.evalue <= 0.01) == (fold, True)


def test_a_distance_matrix_gets_the_evalue_of_its_structure(example_library):
    structure = example_library["1emdA1"]
    matrix = Map("matrix", "distances", distances=structure.distance_matrix().round(2))
    evalues = [
        best_hit(query, example_library, exclude=["1emdA1"], letters=False).evalue
        for query in (structure, matrix)
    ]
    assert np.log(evalues[0]) == pytest.approx(np.log(evalues[1]), abs=0.1)


def test_a_list_of_scores_gets_one_evalue_whatever_they_are_called(example_library):
    query = ccframe.load(examples.QUERY)
    couplings = replace(query, kind="couplings", scores=query.scores / 4)
    assert best_hit(couplings, example_library).evalue == best_hit(query, example_library).evalue


@pytest.mark.parametrize("name", ["1a0jA", "1emdA1", "4cupA"])
def test_a_mirror_image_is_not_convincing_and_the_reason_is_said(example_library, name):
    structure = example_library[name]
    mirrored = replace(structure, ca=-structure.ca, cb=from_trace(-structure.ca))
    hits = ccframe.search(mirrored, example_library, library_size=SCOPE40_SIZE, threads=1)
    assert hits[0].evalue > 0.01 and "mirror image" in " ".join(hits.info.notes)
    assert not ccframe.search(structure, example_library, threads=1).info.notes
