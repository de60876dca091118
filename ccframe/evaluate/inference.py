"""Intervals and tests."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 2000
_AT_ONCE = 100  # resamples in memory
_FEWEST_POINTS = 3


class Estimate(NamedTuple):
    """A mean over `n` values, with its 95% interval."""

    n: int
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


class Correlation(NamedTuple):
    n: int
    rho: float
    pvalue: float
    adjusted_pvalue: float


def estimate(values: ArrayLike, seed: int = 0) -> Estimate:
    """The mean of the values that are not NaN, with a percentile bootstrap interval.

    For a paired comparison, give the difference of two methods' values by target.
    """
    from scipy.stats import bootstrap

    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    n, mean = len(known), float(known.mean()) if len(known) else math.nan
    if n <= 1:
        return Estimate(n, mean, mean, mean)
    low, high = bootstrap(
        [known], np.mean, n_resamples=_RESAMPLES, batch=_AT_ONCE, method="percentile", random_state=seed
    ).confidence_interval
    return Estimate(n, mean, float(low), float(high))


def signed_rank_pvalue(differences: np.ndarray) -> float:
    """Wilcoxon's two-sided test."""
    from scipy.stats import wilcoxon

    return float(wilcoxon(differences).pvalue) if differences.any() else 1.0


def correlations(groups: Mapping[str, np.ndarray]) -> dict[str, Correlation]:
    """Spearman's rho between the two rows of each group where it is defined, with Benjamini-Hochberg's P."""
    from scipy.stats import false_discovery_control, spearmanr

    tests = {
        name: spearmanr(*rows)
        for name, rows in groups.items()
        if rows.shape[1] >= _FEWEST_POINTS and (rows != rows[:, :1]).any(axis=1).all()
    }
    adjusted = false_discovery_control([test.pvalue for test in tests.values()])
    return {
        name: Correlation(groups[name].shape[1], float(test.statistic), float(test.pvalue), float(pvalue))
        for (name, test), pvalue in zip(tests.items(), adjusted, strict=True)
    }
