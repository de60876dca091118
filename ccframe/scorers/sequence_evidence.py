"""What a query's letters add to the fold score, if it came as a sequence.

The two are joined as chances, so that this holds for any fit of the score. Any weak likeness would buy close
relatives with remote ones, so only what stands out counts. The constants are values of -ln P, chosen on
ESM-2 150M maps of the tuning half.
"""

from __future__ import annotations

import numpy as np

from ccframe.model.contents import Contents
from ccframe.plugin import Batch, Settings
from ccframe.plugin.homology import HOMOLOGY
from ccframe.stats.evalue import calibration_of

_STANDS_OUT = 8.0  # what phmmer has beyond this is added to what the map has
_TOLL = 1.5  # and it counts alone, less this, whatever the map says


def with_sequence_evidence(batch: Batch, scores: np.ndarray, settings: Settings) -> np.ndarray:
    """These scores, raised for the query's homologues."""
    by_letters = batch.alignments.column(HOMOLOGY)
    if not (raised := by_letters > _STANDS_OUT).any():
        return scores
    calibration = calibration_of(batch.query, batch.templates, settings)
    if isinstance(calibration, str):  # then there is no scale that the two share
        return scores
    traits = Contents.of(batch.query).traits
    by_map = -np.log(calibration.chances(scores, traits))
    joined = np.maximum(by_map + by_letters - _STANDS_OUT, by_letters - _TOLL)
    return np.where(raised, np.maximum(calibration.scores_at(-joined, traits), scores), scores)
