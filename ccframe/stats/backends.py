"""The paper's statistics as columns of a search."""

from __future__ import annotations

import numpy as np

from ccframe.model import Columns
from ccframe.plugin import Batch, Option, Settings, Statistics
from ccframe.stats.pvalues import log10_pvalue

# Weights have single precision, so an r_c is not known to be nearer 1, where log P would be infinite.
_HIGHEST_RC = 1 - float(np.finfo(np.float32).eps)


class PValues(Statistics):
    """The paper's two P-values, and whether both pass its Bonferroni filter."""

    name = "pvalue"
    columns = ("log10_pvalue_query", "log10_pvalue_template", "significant")
    options = (Option("alpha", 0.05, "the filter's level, before division by the library's size", 1e-300, 1),)

    def per_pair(self, batch: Batch, scores: Columns, settings: Settings) -> Columns:
        rc = np.minimum(scores["rc"], _HIGHEST_RC)
        counts = {"query": np.count_nonzero(np.triu(batch.weights, 1)), "template": batch.contacts.counts}
        # A map without contacts has r_c = 0, and so P = ½ whatever the count.
        return {f"log10_pvalue_{side}": log10_pvalue(rc, np.maximum(n, 1)) for side, n in counts.items()}

    def per_query(self, scores: Columns, library_size: int, settings: Settings) -> Columns:
        worse = np.maximum(scores["log10_pvalue_query"], scores["log10_pvalue_template"])
        return {"significant": worse < np.log10(settings.options["alpha"] / max(library_size, 1))}
