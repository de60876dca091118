"""How the prefilter ranks templates, from their sums over all alignments under the seed alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ccframe.aligners import descriptors
from ccframe.aligners.descriptors import BLOCKS, GAPS, RESIDUES
from ccframe.model import Map
from ccframe.plugin import Prefilter, Settings, Templates

if TYPE_CHECKING:
    from ccframe.aligners.striped import StripedQuery

STAGES = (BLOCKS, RESIDUES)
# The templates that each stage leaves.
SHORTLISTS = {"fast": (500, 200), "default": (2000, 800), "sensitive": (5000, 1300)}
# By stage, as tests/benchmarks/fit_prefilter.py prints them.
FITTED = (
    (-0.975, -0.24, -0.324, 0.042, -1.978, 1.383, 0.06),
    (-1.98, -0.251, -0.366, 0.152, -1.801, 1.737, 0.322),
)
_USUAL_LENGTH = 150


class Descriptors(Prefilter):
    """Scans the templates' descriptors: first those of blocks, then those of residues."""

    name = "descriptors"

    def prepare_templates(self, templates: Templates, settings: Settings) -> None:
        descriptors.stored(templates)

    def prepare_query(self, query: Map, settings: Settings) -> list[StripedQuery]:
        """By level."""
        from ccframe.aligners.striped import StripedQuery

        return [StripedQuery.of(rows) for rows in descriptors.of_query(query)]

    def stages(self, library_size: int, settings: Settings) -> Sequence[int]:
        return SHORTLISTS[settings.mode]

    def screen(
        self,
        query: list[StripedQuery],
        templates: Templates,
        indices: np.ndarray,
        stage: int,
        settings: Settings,
    ) -> np.ndarray:
        log_sums, lengths = self.log_sums(query, templates, indices, stage), templates.maps.lengths[indices]
        return promise(log_sums, len(query[RESIDUES].columns), lengths, FITTED[stage])

    def log_sums(
        self, query: list[StripedQuery], templates: Templates, indices: np.ndarray, stage: int
    ) -> np.ndarray:
        from ccframe.aligners import calls

        level = STAGES[stage]
        described = descriptors.Described.of(descriptors.stored(templates), level, indices)
        return calls.log_sums(query[level], described, GAPS[level])


def promise(log_sums: Any, query_length: Any, template_lengths: Any, fitted: Any, xp: Any = np) -> Any:
    """Higher is better. `xp` is NumPy, or PyTorch for the fit."""
    m, n = xp.log(query_length / _USUAL_LENGTH), xp.log(template_lengths / _USUAL_LENGTH)
    mismatch = xp.sqrt((m - n) ** 2 + 0.1)
    scale = xp.exp(fitted[0] + fitted[1] * m + fitted[2] * n + fitted[3] * mismatch)
    return log_sums * scale + fitted[4] * n + (fitted[5] + fitted[6] * m) * mismatch
