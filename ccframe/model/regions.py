"""The parts of a protein that deserve a row: its domains, and its long stretches that are none."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby

import numpy as np

from ccframe.model.hit import Domain, Hits
from ccframe.model.reason import Reason

_LONG = 100  # residues


def regions_of(hits: Hits) -> list[Domain]:
    """At least one. Each keeps the number that the search gave it, so that its hits can be found.

    Neighbours that are no domains are joined, and then left out unless they are long or most of the chain.
    """
    if hits.info.of_range:
        return hits.domains
    regions: list[Domain] = []
    # Residues that the splitter left out, but pLDDT did not, go to a stretch beside them.
    is_free = np.ones(len(hits.query), bool) if hits.query.ca is None else np.isfinite(hits.query.ca[:, 0])
    is_free[np.concatenate([each.positions for each in hits.domains])] = False
    for are_domains, group in groupby(
        hits.domains, lambda each: is_domain(each.verdict.status, each.verdict.reason)
    ):
        parts = list(group)
        if are_domains:
            regions += parts
        elif len(stretch := _extended(parts, is_free)) >= min(_LONG, len(hits.query) / 2):
            regions.append(_joined(parts, stretch))
            is_free[stretch] = False
    return regions or [_joined(hits.domains, np.arange(len(hits.query)))]


def is_domain(verdict: str | None, reason: str | None) -> bool:
    """Whether what is so judged has a fold, be that a known one or not."""
    return verdict != "unconvincing" or reason in (Reason.NO_MATCH, None)


def _extended(parts: list[Domain], is_free: np.ndarray) -> np.ndarray:
    """Their positions, with the runs of free ones that they touch."""
    own = np.concatenate([part.positions for part in parts])
    is_open = is_free | np.isin(np.arange(len(is_free)), own)
    runs = np.cumsum(~is_open)
    return np.flatnonzero(is_open & np.isin(runs, runs[own]))


def _joined(parts: list[Domain], positions: np.ndarray) -> Domain:
    """With the number of the first, and the hits of the one that has the best."""
    best = min(parts, key=lambda part: part.best.evalue if part.best else np.inf)
    if len(positions) == len(best.positions):
        return best
    return replace(
        best, number=parts[0].number, positions=positions, range=best.hits.query.range_text(positions)
    )
