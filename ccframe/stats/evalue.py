"""E-values for the fold score, from how often unrelated SCOPe domains reach it.

They depend on the library only through its size, so it need not be large, varied or mostly unrelated.
tests/benchmarks/fit_evalues.py fits the curves.
"""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path

import numpy as np

from ccframe.model import Columns, Map, Representation
from ccframe.plugin import Batch, Settings, Statistics, Templates

CURVES_FILE = Path(__file__).with_name("evalue.json")
SCORER = "fold_score"


class EValue(Statistics):
    """How many unrelated templates would score as well, in a library of this size."""

    name = "evalue"
    columns = ("evalue",)

    def objection(self, query: Map, templates: Templates, settings: Settings) -> str | None:
        if settings.aligner != "annealed":
            return f"E-values are calibrated for the annealed aligner, not for {settings.aligner}"
        if settings.representation not in (None, Representation.SMOOTH):
            return f"E-values are calibrated for the smooth representation, not for {settings.representation}"
        if not templates.maps.are_structures.all():
            return "E-values are calibrated for templates that are structures"
        if settings.scorer != SCORER:
            return f"E-values are calibrated for the scorer {SCORER}, not for {settings.scorer}"
        return None

    def per_pair(self, batch: Batch, scores: Columns, settings: Settings) -> Columns:
        knots, log_chances = np.transpose(_curves()[curve_for(batch.query)])
        return {"chance": np.exp(np.interp(scores[SCORER], knots, log_chances))}

    def per_query(self, scores: Columns, library_size: int, settings: Settings) -> Columns:
        return {"evalue": scores["chance"] * library_size}


def curve_for(query: Map) -> str:
    return query.kind if query.kind in ("coordinates", "couplings") else "other"


@cache
def _curves() -> dict[str, list[list[float]]]:
    """Points of (score, logarithm of the chance that an unrelated template reaches it)."""
    return json.loads(CURVES_FILE.read_text())
