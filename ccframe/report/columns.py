"""The columns that can be printed: those that hits hold, and those derived when asked for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ccframe.model import Hit, Hits, OptionError
from ccframe.report.pairwise import Pairwise

POSITIONS = ("qstart", "qend", "tstart", "tend")
STANDARD = (
    *("query", "template", "rank", "rc", "label", "evalue", "fold_score", "aligner_score"),
    *POSITIONS,
    *("qcov", "tcov", "alnlen", "qlen", "tlen", "domain", "domain_range", "domain_rank", "fold", "fold_name"),
)
BLAST = ("query", "target", "fident", "alnlen", "mismatch", "gapopen", *POSITIONS, "evalue", "bits")

_SUPERPOSITION = ("rmsd", "qtmscore", "ttmscore")
_FROM_INFO = ("aligner", "scorer", "representation", "mode")
_FROM_PAIRWISE = (
    *("fident", "pident", "nident", "mismatch", "gapopen", "npairs", "cigar", "qaln", "taln", "qseq", "tseq"),
    *("qauthor", "tauthor", "tfile", *_SUPERPOSITION),
)
DERIVED = ("target", "bits", *_FROM_INFO, *_FROM_PAIRWISE)


def stored_names(hits: Hits) -> list[str]:
    """All that the hits hold, the standard columns first."""
    return [name for name in dict.fromkeys([*STANDARD, *hits.columns]) if name in hits.columns]


def check_names(names: Iterable[str], hits: Hits) -> None:
    known = dict.fromkeys([*STANDARD, *hits.columns, *DERIVED])
    for name in names:
        if name not in known:
            raise OptionError(f"unknown column {name!r}; choose from {', '.join(known)}")


def with_superposition(hit: Hit) -> Hits:
    """One comparison can afford the columns that a long list gets only on request."""
    pairwise, alone = Pairwise(hit), hit.alone
    added = {name: np.array([getattr(pairwise, name)], float) for name in _SUPERPOSITION}
    return replace(alone, columns=alone.columns | added)


class Printed:
    """Hits as people read them: plain values by column, with positions from 1 and None where missing."""

    def __init__(self, hits: Hits) -> None:
        self.hits = hits

    @cached_property
    def pairwise(self) -> list[Pairwise]:
        hits: Sequence[Hit] = self.hits
        return [Pairwise(hit) for hit in hits]

    def __getitem__(self, name: str) -> list[Any]:
        hits = self.hits
        if name in POSITIONS:  # -1 where nothing is aligned
            return [None if value is None or value < 0 else value + 1 for value in hits.values(name)]
        if name in hits.columns or name not in DERIVED:
            return hits.values(name)
        if name == "target":
            return hits.values("template")
        if name == "bits":
            sign = 1 if hits.info.get("higher_is_better", True) else -1
            return [None if score is None else sign * score for score in hits.values(hits.scorer)]
        if name in _FROM_INFO:
            return [hits.info.get(name)] * len(hits)
        return [getattr(pairwise, name) for pairwise in self.pairwise]
