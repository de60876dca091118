import json

import numpy as np
import pytest

import ccframe
from ccframe import Map, OptionError, examples
from ccframe.stats.evalue import CURVES_FILE


def test_a_better_score_always_has_a_smaller_chance():
    for points in json.loads(CURVES_FILE.read_text()).values():
        scores, log_chances = np.transpose(points)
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
    with pytest.raises(OptionError, match=f"calibrated for .*, not for {next(iter(choice.values()))}"):
        ccframe.search(examples.QUERY, example_library, evalue=1, **choice)


def test_a_library_of_predictions_is_ranked_by_rc(example_library, tmp_path):
    library = ccframe.build_library([examples.QUERY, examples.TWO_DOMAIN_QUERY], tmp_path / "maps.h5")
    hits = ccframe.search(example_library["1a0jA"], library)
    assert (hits.info["scorer"], hits[0].template) == ("rc", "simulated_protease")
    assert np.isnan(hits.columns["evalue"]).all()
