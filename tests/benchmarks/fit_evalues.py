"""Fit ccframe/stats/evalue.json, on queries from the tuning half against all of SCOPe40.

    python -m tests.benchmarks.fit_evalues

docs/statistics.md says what the curves mean.
"""

import json
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from ccframe.plugin import Settings
from ccframe.scorers import FoldScore
from ccframe.stats.evalue import CURVES_FILE, curve_for
from tests.benchmarks.samples import Trial, as_query, domains, real_predictions
from tests.benchmarks.scope import Scope, fold_group

QUERIES = {"structure": 900, "map": 750}
SHORTLIST, UNLISTED = (1500, 500), 40
COUNTS = (10_000, 3000, 1000, 300, 100, 30, 10, 3, 1)  # mean unrelated hits a query
SHARES = (0.1, 0.03)  # of queries with any unrelated hit


class Unrelated(NamedTuple):
    """One query's templates of other folds."""

    curve: str
    real: bool  # or made from a library domain
    scores: np.ndarray
    stands_for: np.ndarray


def unrelated(scope, query, label, real, random):
    trial, others = Trial(scope, query), np.flatnonzero(scope.groups != fold_group(label))
    listed = trial.shortlist(others, SHORTLIST)
    indices = np.append(listed, random.choice(np.setdiff1d(others, listed), UNLISTED))
    stands_for = np.repeat([1, (len(others) - len(listed)) / UNLISTED], [len(listed), UNLISTED])
    return Unrelated(curve_for(query), real, FoldScore().score(trial.batch(indices), Settings()), stands_for)


def gather(kind):
    scope, random = Scope(), np.random.default_rng(1)
    made = [
        (as_query(scope.library[i], kind, random), scope.labels[i])
        for i in domains(scope, QUERIES[kind], random)
    ]
    real = real_predictions(scope) if kind == "map" else []
    groups = {False: made, True: real}
    return [unrelated(scope, *pair, is_real, random) for is_real, pairs in groups.items() for pair in pairs]


def thresholds(queries):
    """The scores that COUNTS and SHARES are reached at."""
    scores, stands_for = (np.concatenate(field) for field in list(zip(*queries, strict=True))[2:])
    order = np.argsort(-scores)
    by_count = np.interp(COUNTS, stands_for[order].cumsum() / len(queries), scores[order])
    return np.append(by_count, np.quantile([each.scores.max() for each in queries], np.subtract(1, SHARES)))


def curve(queries):
    """Where real predictions and imitations differ, the more cautious counts."""
    groups = ([each for each in queries if each.real == real] for real in (False, True))
    scores = np.max([thresholds(group) for group in groups if group], axis=0)
    size = np.mean([each.stands_for.sum() for each in queries])
    points = [(min(each.scores.min() for each in queries), size)]
    points += [point for point in zip(scores, COUNTS, strict=False) if point[0] < scores[len(COUNTS)]]
    points += zip(scores[len(COUNTS) :], SHARES, strict=True)
    # The score is about a log odds, so further out its tail falls by a factor of e for each unit.
    points.append((scores[-1] + 100, SHARES[-1] * np.exp(-100)))
    return [[round(score, 2), round(np.log(count / size), 2)] for score, count in points]


if __name__ == "__main__":
    with ProcessPoolExecutor(len(QUERIES)) as pool:
        found = [each for part in pool.map(gather, QUERIES) for each in part]
    names = sorted({each.curve for each in found})
    lines = (
        f'  "{name}": {json.dumps(curve([each for each in found if each.curve == name]))}' for name in names
    )
    CURVES_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
