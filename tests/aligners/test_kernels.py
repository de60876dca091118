from itertools import combinations

import numpy as np
import pytest

import ccframe
from ccframe import Map, examples
from ccframe.aligners import Annealed, Descriptors, descriptors
from ccframe.aligners.batch import align_seeds
from ccframe.aligners.descriptors import BLOCKS, GAPS, LEVELS, RESIDUES
from ccframe.aligners.scan import best_scores
from ccframe.aligners.schedule import SCHEDULES
from ccframe.aligners.striped import NAT, Profile
from ccframe.model import MapSet
from ccframe.model.contents import Contents
from ccframe.model.letters import codes_of
from ccframe.plugin import Settings, Templates
from tests.aligners import reference


def structure(name):
    return ccframe.load(examples.STRUCTURES / f"{name}.pdb.gz")


def repeated(protein, times):
    shifts = np.repeat(np.arange(times) * 100.0, len(protein))[:, None]
    return Map(
        "repeat", "coordinates", *(np.tile(xyz, (times, 1)) + shifts for xyz in (protein.ca, protein.cb))
    )


def banded(length):
    """One long helix: every shift along it is as good as any other."""
    separation = abs(np.subtract.outer(np.arange(length), np.arange(length)))
    return Map("band", "weights", scores=(separation >= 3) & (separation <= 9))


PAIRS = {
    "relatives": lambda: (structure("1a0jA"), structure("1hylA")),
    "strangers": lambda: (structure("1lfmA"), structure("1a5zA2")),
    "predicted": lambda: (ccframe.load(examples.QUERY), structure("1cghA")),
    "shorter than a vector": lambda: (structure("1znf").take(np.arange(3, 16)), structure("5znf")),
    "itself": lambda: (structure("7cfnB"),) * 2,
    "long repeats": lambda: (repeated(structure("1a0jA"), 4), repeated(structure("1a0jA"), 3)),
    "helix": lambda: (banded(300), banded(250)),
}


def seed(query, template, level, letters=True):
    """From both sides' unrounded descriptors."""
    asked = descriptors.of_query(query, letters)
    steps = np.rint(asked[level] * (NAT / 4)).astype(float) * 4 / NAT
    rounded = ((descriptors.describe(template)[level] * 4 + 7.5).round().clip(0, 15) - 7.5) / 4
    by_letters = asked.substitutions[:, codes_of(template)] if level == RESIDUES else 0
    return steps @ rounded.T + by_letters


def test_the_reference_agrees_with_enumeration():
    scores, opening, extension = np.random.default_rng(0).normal(0.3, 1, (4, 5)), 1.2, 0.2
    sums, best = np.zeros_like(scores), []
    for size in range(1, 5):
        for i in map(np.array, combinations(range(4), size)):
            for k in map(np.array, combinations(range(5), size)):
                skipped = np.diff(i + k) - 2
                # A step without a skip can be taken plainly, or as a break.
                weight = np.exp(scores[i, k].sum()) * np.prod(
                    (skipped == 0) + np.exp(-opening - extension * skipped)
                )
                sums[i, k] += weight
                score = scores[i, k].sum() - opening * (skipped > 0).sum() - extension * skipped.sum()
                best.append((score, weight, np.c_[i, k].tolist()))
    log_sum, matches = reference.soft_round(scores, opening, extension)
    assert np.exp(log_sum) == pytest.approx(sum(weight for _, weight, _ in best))
    np.testing.assert_allclose(matches * np.exp(log_sum), sums)
    assert reference.best_path(scores, opening, extension).tolist() == max(best)[2]


@pytest.mark.parametrize("name", PAIRS)
def test_the_prefilter_scores_the_references_best_path(name):
    query, template = PAIRS[name]()
    profiles = Descriptors().prepare_query(query, Settings()).profiles
    stored = descriptors.stored(Templates(MapSet.of([template])))
    for level in (RESIDUES, BLOCKS):
        scores = seed(query, template, level)
        expected = (reference.arrivals(scores, *GAPS[level], np.maximum) + scores).max()
        found = best_scores(profiles[level], stored.locate(LEVELS[level], np.arange(1)), GAPS[level])
        assert found[0] == pytest.approx(expected, rel=2e-3, abs=0.3)  # letters count in twentieths of a nat


def test_a_templates_scan_does_not_depend_on_those_beside_it(example_library):
    profile = Descriptors().prepare_query(structure("1a0jA"), Settings()).profiles[RESIDUES]
    stored = descriptors.stored(example_library.templates())
    indices = np.random.default_rng(0).permutation(len(example_library))

    def scanned(indices):
        return best_scores(profile, stored.locate("residues", indices), GAPS[RESIDUES]).tolist()

    assert scanned(indices) == [scanned(each)[0] for each in indices[:, None]]


@pytest.mark.parametrize(
    ("name", "mode"),
    [*((name, "default") for name in PAIRS), ("strangers", "fast"), ("strangers", "sensitive")],
)
def test_the_alignment_is_the_references(name, mode):
    query, template = PAIRS[name]()
    aligner, settings = Annealed(), Settings(mode=mode, letters=name == "strangers")  # which leave those be
    prepared = aligner.prepare_query(query, settings)
    found = aligner.align(prepared, Templates(MapSet.of([template])), np.arange(1), settings)[0]
    found.check(len(query), len(template))
    x, y = Contents.of(query).weights.astype(float), template.to_dense().astype(float)
    score, pairs = reference.align(x, y, seed(query, template, RESIDUES, settings.letters), SCHEDULES[mode])
    has_ties = name in ("long repeats", "helix")  # among its best alignments, which rounding decides
    assert found.score == pytest.approx(score, rel=5e-3 if has_ties else 1e-3)
    if not has_ties:
        assert found.pairs.tolist() == pairs.tolist()


@pytest.mark.parametrize("name", ["relatives", "strangers", "predicted", "shorter than a vector"])
def test_the_seed_alone_gives_the_references_best_path(name):
    query, template = PAIRS[name]()
    profile = Profile.of((asked := descriptors.of_query(query)).residues, asked.substitutions)
    stored = descriptors.stored(Templates(MapSet.of([template]))).locate("residues", np.arange(1))
    expected = reference.best_path(seed(query, template, RESIDUES), *GAPS[RESIDUES])
    assert align_seeds(profile, stored, GAPS[RESIDUES]).pairs.tolist() == expected.tolist()
