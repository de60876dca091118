"""How the prefilter ranks templates, from their sums over all alignments under the seed alone."""

from __future__ import annotations

from typing import Any

import numpy as np

from ccframe.aligners.descriptors import BLOCKS, RESIDUES

STAGES = (BLOCKS, RESIDUES)
# The templates that each stage leaves.
SHORTLISTS = {"fast": (500, 200), "default": (2000, 800), "sensitive": (5000, 1300)}
# By stage, as tests/benchmarks/fit_prefilter.py prints them.
FITTED = (
    (-0.975, -0.24, -0.324, 0.042, -1.978, 1.383, 0.06),
    (-1.98, -0.251, -0.366, 0.152, -1.801, 1.737, 0.322),
)
_USUAL_LENGTH = 150


def promise(log_sums: Any, query_length: Any, template_lengths: Any, fitted: Any, xp: Any = np) -> Any:
    """Higher is better. `xp` is NumPy, or PyTorch for the fit."""
    m, n = xp.log(query_length / _USUAL_LENGTH), xp.log(template_lengths / _USUAL_LENGTH)
    mismatch = xp.sqrt((m - n) ** 2 + 0.1)
    scale = xp.exp(fitted[0] + fitted[1] * m + fitted[2] * n + fitted[3] * mismatch)
    return log_sums * scale + fitted[4] * n + (fitted[5] + fitted[6] * m) * mismatch
