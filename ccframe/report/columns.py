"""The columns that can be printed: those that hits hold, and those derived when asked for."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ccframe.model import Hit, Hits
from ccframe.model.columns import POSITIONS, STANDARD

BLAST = (
    *("query", "target", "fident", "alnlen", "mismatch", "gapopen"),
    *("qstart", "qend", "tstart", "tend", "evalue", "bits"),
)
_SUPERPOSITION = ("rmsd", "qtmscore", "ttmscore", "lddt")


def stored_names(hits: Hits) -> list[str]:
    """All that the hits hold, the standard columns first."""
    return [name for name in dict.fromkeys([*STANDARD, *hits.columns]) if name in hits.columns]


def with_superposition(hit: Hit) -> Hits:
    """One comparison can afford the columns that a long list gets only on request."""
    alone = hit.alone
    added = {name: np.array([getattr(hit, name)], float) for name in _SUPERPOSITION}
    return replace(alone, columns=alone.columns | added)


class Printed:
    """Hits as people read them: plain values by column, with positions from 1 and None where missing."""

    def __init__(self, hits: Hits) -> None:
        self.hits = hits

    def __getitem__(self, name: str) -> list[Any]:
        values = self.hits.values(name)
        if name in POSITIONS:
            return [None if value is None or value < 0 else value + 1 for value in values]
        return values
