import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from ccframe.plugin import Settings
from ccframe.stats.calibration import MOST_FALSE, Calibration, Unrelated, falsely_convincing

SEARCHED = 2000
SETTINGS = Settings(aligner="a", scorer="s", options={"gap": 1}, versions={"aligner": "1", "scorer": "1"})


def queries(count, seed, sign=1):
    """Unrelated scores with an exponential tail, whose place and scale depend on the query."""
    random = np.random.default_rng(seed)
    for length, sharpness in zip(random.uniform(4, 6, count), random.uniform(0, 1, count), strict=True):
        traits = {"has_points": 1.0, "length": length, "sharpness": sharpness}
        traits |= dict.fromkeys(("near_density", "far_density", "clustering"), 1.0)
        yield traits, sign * (10 * sharpness + np.exp(5 - length) ** 0.5 * random.exponential(size=SEARCHED))


def unrelated(count, sign=1):
    folds = np.arange(SEARCHED).astype(str)
    return [Unrelated(str(n), *each, folds, SEARCHED) for n, each in enumerate(queries(count, 0, sign))]


def fitted(sign=1):
    return Calibration.fit(SETTINGS, sign, unrelated(600, sign))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_sound_fit_passes_the_check(sign):
    assert falsely_convincing(SETTINGS, sign, unrelated(300, sign)) < 0.03


def test_a_fit_that_holds_only_for_its_own_folds_fails_the_check():
    """One fold scores far higher than the rest, which a fit on all would put down to its trait."""
    usual = unrelated(300)
    odd = [
        each._replace(fold="odd", traits=each.traits | {"clustering": 2.0}, scores=each.scores + 20)
        for each in usual[:30]
    ]
    own = Calibration.fit(SETTINGS, 1, usual + odd)
    assert np.mean([own.chances(each.scores, each.traits).min() * SEARCHED <= 0.01 for each in odd]) < 0.1
    assert falsely_convincing(SETTINGS, 1, usual + odd) >= 30 / 330 > MOST_FALSE


@pytest.mark.parametrize("sign", [1, -1])
def test_evalues_count_unrelated_hits_for_every_sort_of_query(sign):
    calibration = Calibration(**json.loads(json.dumps(asdict(fitted(sign)))))
    found = [
        (traits, SEARCHED * calibration.chances(scores, traits)) for traits, scores in queries(3000, 1, sign)
    ]
    for short in (True, False):
        evalues = np.array([each for traits, each in found if (traits["length"] < 5) == short])
        for cut in (10, 1, 0.1):
            assert 0.6 < (evalues <= cut).sum(axis=1).mean() / cut < 1.6
        assert (evalues <= 0.01).any(axis=1).mean() < 0.025


def test_a_calibration_says_what_it_does_not_hold_for():
    calibration = fitted()
    assert calibration.objection(SETTINGS, True) is None
    assert calibration.objection(replace(SETTINGS, mode="fast"), True) is None
    assert calibration.objection(SETTINGS, False) == "queries that are structures"
    for change, cause in (
        ({"mode": "sensitive"}, "the default mode"),
        ({"options": {"gap": 2}}, "gap=1"),
        ({"versions": {"aligner": "1", "scorer": "2"}}, "another version of the aligner or scorer"),
    ):
        assert calibration.objection(replace(SETTINGS, **change), True) == cause
