"""The aligner and the fold score's inputs, outside a search."""

from __future__ import annotations

import numpy as np

from ccframe.aligners import Annealed
from ccframe.model import Map
from ccframe.plugin import Batch, Settings, Templates
from ccframe.plugin.settings import Mode
from ccframe.scorers.evidence import Evidence, Query, evidence


def aligned_batch(query: Map, templates: Templates, indices: np.ndarray, mode: Mode = "default") -> Batch:
    """As the fold score gets it."""
    aligner, settings = Annealed(), Settings(mode=mode)
    alignments = aligner.align(aligner.prepare_query(query, settings), templates, indices, settings)
    return Batch(query, query.to_dense(), templates, indices, alignments, Query.of(query))


def evidence_of(query: Map, templates: Templates, indices: np.ndarray, mode: Mode = "default") -> Evidence:
    return evidence(aligned_batch(query, templates, indices, mode), Settings(mode=mode))
