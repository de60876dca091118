"""The default ranking: how strongly an annealed alignment speaks for a shared fold.

r_c alone does not compare across sizes, so a small network weighs it with the rest of the evidence.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ccframe import fitted
from ccframe.model import Map, Representation
from ccframe.plugin import Batch, Scorer, Settings, Templates
from ccframe.scorers.sequence_evidence import with_sequence_evidence

if TYPE_CHECKING:
    from ccframe.scorers.evidence import Query

# The index's cosine knows folds that no alignment shows. It has learnt most of the fit's queries by heart, so
# its weight is not the network's to find: it was chosen on the superfamilies set aside.
_LIKENESS_WEIGHT, _USUAL_LIKENESS = 4.0, 0.5


class FoldScore(Scorer):
    """About the log odds that query and template share a fold."""

    name = "fold_score"
    transitive = True

    @property
    def version(self) -> str:  # type: ignore[override]
        return fitted.digest("fold_score")

    def objection(self, query: Map, templates: Templates, settings: Settings) -> str | None:
        if settings.aligner != "annealed":
            return f"it is fitted to the annealed aligner, not to {settings.aligner}"
        if settings.representation not in (None, Representation.SMOOTH):
            return f"it is fitted to the smooth representation, not to {settings.representation}"
        return None

    def prepare_query(self, query: Map, settings: Settings) -> Query:
        from ccframe.scorers.evidence import Query

        return Query.of(query)

    def score(self, batch: Batch, settings: Settings) -> np.ndarray:
        from ccframe.scorers.evidence import evidence

        # The descriptors are too sure of the proteins that they were fitted on, which a user's is not.
        inputs = evidence(batch, settings) | {"query_was_fitted": 0.0}
        likeness = _LIKENESS_WEIGHT * (batch.alignments.columns["likeness"] - _USUAL_LIKENESS)
        return with_sequence_evidence(batch, fitted.judge("fold_score", inputs) + likeness, settings)
