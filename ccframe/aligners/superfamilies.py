"""Where a vector of the index lies among the superfamilies that it was fitted on.

Members of a large and varied superfamily may be far from each other, and yet both be nearest to its centre.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ccframe import fitted
from ccframe.aligners.windows import UNIT
from ccframe.processes import one_blas_thread

_SHARPNESS = 20.0


class Placed(NamedTuple):
    """By map and superfamily."""

    cosines: np.ndarray
    chances: np.ndarray

    @classmethod
    @one_blas_thread()
    def of(cls, vectors: np.ndarray) -> Placed:
        centres, sizes = (fitted.weights("superfamilies")[name] for name in ("centres", "sizes"))
        cosines = vectors.astype(np.float32) @ centres  # of whole numbers, so no batch rounds differently
        cosines *= np.float32(UNIT**-2)
        weights = np.exp(cosines * np.float32(_SHARPNESS)) * sizes
        return cls(cosines, weights / weights.sum(axis=1, keepdims=True))

    def log_sizes(self) -> np.ndarray:
        """Of the superfamily that each is expected to be in."""
        return np.einsum("ms,s->m", self.chances, np.log(fitted.weights("superfamilies")["sizes"]))


def shared_places(query: Placed, vectors: np.ndarray) -> dict[str, np.ndarray]:
    """Columns for the templates that have these vectors."""
    templates, (cosines,), (chances,) = Placed.of(vectors), query.cosines, query.chances
    return {
        "query_familiar": np.full(len(vectors), cosines.max()),
        "query_crowd": np.repeat(query.log_sizes(), len(vectors)),
        "template_crowd": templates.log_sizes(),
        "same_centre": np.log(np.einsum("ms,s->m", templates.chances, chances) + 1e-4),
        "query_to_centre": cosines[templates.cosines.argmax(axis=1)],
        "template_to_centre": templates.cosines[:, cosines.argmax()],
    }
