"""The paper's statistics as columns of a search."""

from __future__ import annotations

import math
from abc import abstractmethod

import numpy as np

from ccframe.model import Columns
from ccframe.plugin import Batch, Option, Settings, Statistics
from ccframe.stats import moments
from ccframe.stats.pvalues import log10_pvalue

# Weights have single precision, so an r_c is not known to be nearer 1, where log P would be infinite.
_HIGHEST_RC = 1 - float(np.finfo(np.float32).eps)
_QUICK_EXACT_SIZE = 100_000  # the product of lengths at which the exact variance takes about a second


class PValues(Statistics):
    """The paper's two P-values, and whether both pass its Bonferroni filter."""

    name = "pvalue"
    columns = ("log10_pvalue_query", "log10_pvalue_template", "significant")
    options = (Option("alpha", 0.05, "the filter's level, before division by the library's size", 1e-300, 1),)

    def per_pair(self, batch: Batch, scores: Columns, settings: Settings) -> Columns:
        rc = np.minimum(scores["rc"], _HIGHEST_RC)
        query, template = np.count_nonzero(np.triu(batch.weights, 1)), batch.contacts.counts
        # A map without contacts has r_c = 0, and so P = ½ whatever the count.
        return {
            "log10_pvalue_query": log10_pvalue(rc, np.maximum(query, 1)),
            "log10_pvalue_template": log10_pvalue(rc, np.maximum(template, 1)),
        }

    def per_query(self, scores: Columns, library_size: int, settings: Settings) -> Columns:
        worse = np.maximum(scores["log10_pvalue_query"], scores["log10_pvalue_template"])
        return {"significant": worse < np.log10(settings.options["alpha"] / max(library_size, 1))}


class _AlignmentZ(Statistics):
    """The columns that every way to get the moments gives. A template without contacts leaves them empty."""

    columns = ("rc_mean", "rc_sd", "alignment_z", "moments")
    reported_only = True

    @abstractmethod
    def moments_of(self, x: np.ndarray, y: np.ndarray, settings: Settings) -> moments.Moments: ...

    def per_pair(self, batch: Batch, scores: Columns, settings: Settings) -> Columns:
        numbers, methods = np.full((3, len(batch)), math.nan), np.full(len(batch), None)
        for t, (weights, _) in enumerate(batch):
            if weights.any():
                found = self.moments_of(batch.weights, weights, settings)
                numbers[:, t], methods[t] = (found.mean, found.sd, found.z(scores["rc"][t])), found.method
        return dict(zip(self.columns, (*numbers, methods), strict=True))


class Exact(_AlignmentZ):
    """Alignment quality, from the exact mean and variance of r_c over all alignments."""

    name = "exact"

    def per_pair(self, batch: Batch, scores: Columns, settings: Settings) -> Columns:
        longest = batch.templates.maps.lengths[batch.indices].max(initial=0)
        moments.check_exact_size(len(batch.query), int(longest))  # before any time is spent
        return super().per_pair(batch, scores, settings)

    def moments_of(self, x: np.ndarray, y: np.ndarray, settings: Settings) -> moments.Moments:
        return moments.alignment_moments(x, y)


class Sampled(_AlignmentZ):
    """Alignment quality, from the mean and variance of r_c over random alignments."""

    name = "sampled"
    options = (
        Option("samples", 10_000, "random alignments to draw for each hit", 2, moments.MAX_SAMPLES),
        Option("seed", 0, "the seed of those draws", 0),
    )

    def moments_of(self, x: np.ndarray, y: np.ndarray, settings: Settings) -> moments.Moments:
        return moments.sampled_moments(x, y, settings.options["samples"], settings.options["seed"])


class ExactIfQuick(Sampled):
    """Alignment quality, from the exact moments where they are quick and else from sampled ones."""

    name = "moments"

    def moments_of(self, x: np.ndarray, y: np.ndarray, settings: Settings) -> moments.Moments:
        if len(x) * len(y) <= _QUICK_EXACT_SIZE:
            return moments.alignment_moments(x, y)
        return super().moments_of(x, y, settings)


class Permutation(_AlignmentZ):
    """Z against all permutations of the template: instant, but a poor stand-in for all alignments."""

    name = "permutation"

    def moments_of(self, x: np.ndarray, y: np.ndarray, settings: Settings) -> moments.Moments:
        return moments.permutation_moments(x, y)
