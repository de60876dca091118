"""What a query's letters add to the fold score, if it came as a sequence.

They count in two ways. Along the map's alignment they show a likeness that is too weak for a sequence search,
which must pay for trying every alignment. And a homologue that phmmer is sure of needs no map at all.
Both are joined with the score as chances, so that this holds for any fit of it. The constants were chosen on
ESM-2 150M maps of the superfamilies that are set aside in the tuning half.
"""

from __future__ import annotations

import numpy as np

from ccframe.model.contents import Contents
from ccframe.plugin import Batch, Settings
from ccframe.plugin.homology import HOMOLOGY, letters_of
from ccframe.scorers.letters import blosum, pairings, z_scores
from ccframe.stats.evalue import calibration_of

# Any two like structures have their buried residues in the same places, which is worth a Z-score of about 2.
_STANDS_OUT = 3.0
_WEIGHT = 0.7  # in -ln P, of each unit beyond that. More would buy close relatives with remote ones.


def with_sequence_evidence(batch: Batch, scores: np.ndarray, settings: Settings) -> np.ndarray:
    """These scores, raised where the letters are alike, and lowered a little for having had that chance."""
    if not (letters := letters_of(batch.query)):
        return scores
    calibration = calibration_of(batch.query, batch.templates, settings)
    if isinstance(calibration, str):  # then there is no scale that the two share
        return scores
    traits = Contents.of(batch.query).traits
    by_map = -np.log(calibration.chances(scores, traits))
    joined = by_map + _WEIGHT * np.fmax(z_scores(pairings(letters, batch), blosum()) - _STANDS_OUT, 0)
    joined = np.fmax(joined, batch.alignments.column(HOMOLOGY)) - np.log(2)  # the better of two tries
    found = calibration.scores_at(-joined, traits)
    return np.where(joined > 0, found, np.minimum(scores, found))  # all below the scale have a chance of 1
