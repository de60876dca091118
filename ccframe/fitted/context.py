"""What a query's other hits say of a doubtful one. That may change its rank, but none of its own numbers."""

from __future__ import annotations

import numpy as np

from ccframe import fitted

_ASKED = 150  # of the best hits
_NARROWNESS = 12  # a neighbour's weight falls so steeply with the cosine


def in_context(odds: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """New log odds for hits that have these, best first."""
    return fitted.judge("context", context_evidence(odds, vectors))[0]


def context_evidence(odds: np.ndarray, vectors: np.ndarray) -> dict[str, np.ndarray | float]:
    """How near the hits' vectors lie to those of the likely ones."""
    vectors, odds = vectors.astype(np.float32), odds.astype(np.float32)
    cosines, odds = np.einsum("ad,bd->ab", vectors, vectors[:_ASKED]), odds.clip(max=3 * fitted.SURE)
    nearness, others = np.exp(_NARROWNESS * (cosines - 1)), odds[:_ASKED]
    np.fill_diagonal(cosines, 0)
    np.fill_diagonal(nearness, 0)
    crowd = nearness.sum(axis=1) + np.exp(-_NARROWNESS)
    found: dict[str, np.ndarray | float] = {"own": odds, "crowd": np.log(crowd), "best": odds[0]}
    found["neighbours"] = nearness @ others / crowd
    for name, least in (("likely", 0), ("sure", fitted.SURE)):
        weights = np.exp(-np.logaddexp(0, least - others))
        found[f"{name}_hits"] = np.log1p(weights.sum())
        found[f"{name}_cosine"] = cosines @ weights / (weights.sum() + 1)
        found[f"{name}_nearness"] = np.log(nearness @ weights + np.exp(-_NARROWNESS))
    return found
