"""The default ranking: how strongly an annealed alignment speaks for a shared fold, and for a superfamily.

r_c alone does not compare across sizes, so a small network weighs it with the rest of the evidence.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ccframe import fitted
from ccframe.model import Columns, Map, Representation
from ccframe.model.alignment import TRIES
from ccframe.model.columns import PROB
from ccframe.plugin import Batch, Scorer, Settings, Templates

if TYPE_CHECKING:
    from ccframe.scorers.evidence import Evidence, Query

RISING = ("homologous", "seeded", "exact", "exact_part")
"""The inputs that grow with likeness and have no ceiling: of the letters, the descriptors and r_c."""


def log_odds(found: Evidence) -> np.ndarray:
    """Of a shared fold and of a shared superfamily, by alignment.

    The network levels off. So where it is sure, or the letters alone are, a line in RISING takes over.
    """
    odds, (constant, *slopes) = fitted.judge("evidence", found), fitted.weights("evidence")["line"]
    line = constant[:, None] + sum(
        np.outer(slope, found[name]) for slope, name in zip(slopes, RISING, strict=True)
    )
    trust = (1 + np.tanh((np.maximum(odds, found["homologous"]) - fitted.SURE) / 2)) / 2
    return odds + trust * np.logaddexp(0, line - odds)


class FoldScore(Scorer):
    """About the log odds that query and template share a fold, with the probability of a superfamily."""

    name = "fold_score"
    transitive = True
    columns = (PROB,)

    @property
    def version(self) -> str:  # type: ignore[override]
        return fitted.digest("evidence")

    def objection(self, query: Map, templates: Templates, settings: Settings) -> str | None:
        if settings.aligner != "annealed":
            return f"it is fitted to the annealed aligner, not to {settings.aligner}"
        if settings.representation not in (None, Representation.SMOOTH):
            return f"it is fitted to the smooth representation, not to {settings.representation}"
        return None

    def prepare_query(self, query: Map, settings: Settings) -> Query:
        from ccframe.scorers.evidence import Query

        return Query.of(query, settings.letters)

    def score(self, batch: Batch, settings: Settings) -> np.ndarray:
        return self.scores(batch, settings)[self.name]

    def scores(self, batch: Batch, settings: Settings) -> Columns:
        from ccframe.scorers.evidence import evidence

        # The descriptors are too sure of the proteins that they were fitted on, which a user's is not.
        odds = log_odds(evidence(batch, settings) | {"query_was_fitted": 0.0})
        fold, superfamily = odds - np.log(np.fmax(batch.alignments.column(TRIES), 1))
        return {self.name: fold, PROB: np.exp(-np.logaddexp(0, -superfamily))}
