"""Intervals and tests."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 2000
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
    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    if not (n := len(known)):
        return Estimate(0, math.nan, math.nan, math.nan)
    distinct, counts = np.unique(known, return_counts=True)  # most measures take few values
    means = np.random.default_rng(seed).multinomial(n, counts / n, _RESAMPLES) @ distinct / n
    return Estimate(n, float(known.mean()), *np.quantile(means, (0.025, 0.975)).tolist())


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
