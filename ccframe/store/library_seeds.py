"""Finds the templates whose letters are worth phmmer's time, without reading the others'.

A seed is a few spaced letters of a reduced alphabet. Homologues share several seeds near one diagonal.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from ccframe.model import MapSet
from ccframe.model.alignment import offsets_of
from ccframe.model.ragged import Ragged, Table
from ccframe.plugin import Templates
from ccframe.plugin.homology import Homologues, homologues

SEEDS = "seeds"

_GROUPS = ("LVIM", "C", "A", "G", "ST", "P", "FYW", "EDNQ", "KR", "H")  # Murphy, Wallqvist and Levy's ten
_SPACING = (0, 1, 3, 4, 7)
_BAND = 8  # diagonals, which leaves room for short gaps
_FEWEST = 3  # seeds in a band
_STRETCH = 100  # residues of the query that get homologues of their own, lest one domain's crowd out the rest
_ENOUGH = 100  # homologues of a stretch
_MOST_TRIED = 20_000  # templates
_CODES = np.array([next((n for n, group in enumerate(_GROUPS) if chr(b) in group), -1) for b in range(256)])


def seed_table(templates: Templates) -> Table:
    """For each seed, where it stands among a shard's letters."""
    return templates.lookup_table(SEEDS, (_GROUPS, _SPACING), partial(_places, templates.maps))


def _places(maps: MapSet) -> Table:
    seeds = _seeds(maps.letters)
    counts = np.bincount(seeds + 1, minlength=len(_GROUPS) ** len(_SPACING) + 1)
    places = np.argsort(seeds, kind="stable")[counts[0] :].astype(np.min_scalar_type(len(seeds)))
    return {"places": Ragged(offsets_of(counts[1:]), places)}


def _seeds(letters: np.ndarray) -> np.ndarray:
    """The one that starts at each place, or -1."""
    codes, count = _CODES.astype(np.int8)[letters], max(len(letters) - _SPACING[-1], 0)
    seeds, are_known = np.zeros(count, np.int32), np.ones(count, bool)
    for step in _SPACING:
        seeds = seeds * len(_GROUPS) + codes[step : step + count]
        are_known &= codes[step : step + count] >= 0
    return np.where(are_known, seeds, -1)


def seeded_homologues(sequence: str, templates: Templates, pvalue: float, copies: np.ndarray) -> Homologues:
    """The likeliest of the templates that phmmer finds. Shards without a table of seeds are read whole."""
    found, bands = [], [np.empty((3, 0))]
    for start, shard in zip(offsets_of(list(map(len, templates.shards))), templates.shards, strict=False):
        if seed_table(shard):
            bands.append(_bands(sequence, shard) + np.c_[[start, 0, 0]])
        else:
            found.append(homologues(sequence, shard).within(pvalue, start))
    numbers, scores, places = np.hstack(bands)
    best_first = np.argsort(-scores, kind="stable")
    numbers, stretches = numbers[best_first].astype(np.int64), places[best_first] // _STRETCH
    firsts = np.sort(np.unique(originals_of(numbers, copies), return_index=True)[1])
    for stretch in (present := np.unique(stretches)):
        waiting = numbers[firsts[stretches[firsts] == stretch]][: _MOST_TRIED // len(present)]
        done, own = 0, Homologues.merged([])
        while done < len(waiting) and len(own.indices) < _ENOUGH:
            chunk = waiting[done : (done := done + max(_ENOUGH, done // 2))]
            own = Homologues.merged([own, homologues(sequence, templates, chunk).within(pvalue)])
        found.append(own.take(np.arange(len(own.indices))[:_ENOUGH]))
    return Homologues.merged(found)


def originals_of(numbers: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """What each template is a near copy of by `Library.copies`, or else itself."""
    if not len(copies):
        return numbers
    rows = copies[copies[:, 0].searchsorted(numbers).clip(max=len(copies) - 1)]
    return np.where(rows[:, 0] == numbers, rows[:, 1], numbers)


def _bands(sequence: str, shard: Templates) -> np.ndarray:
    """Three rows about templates' best bands of diagonals: the template, a score, a place in the query."""
    seeds, starts = np.unique(_seeds(np.frombuffer(sequence.encode("ascii", "replace"), np.uint8)), True)
    found, starts = seed_table(shard)["places"].take(seeds[seeds >= 0]), starts[seeds >= 0]
    offsets, width = shard.maps.offsets, len(sequence)
    surprises = np.zeros(width)
    surprises[starts] = np.log(offsets[-1] / found.lengths.clip(min=1))
    # One number holds both, since sorting is far faster than finding the order.
    starts = starts.repeat(found.lengths)
    diagonals, starts = np.divmod(np.sort((found.rows - starts) * width + starts), width)
    firsts = np.flatnonzero(diagonals[_FEWEST - 1 :] - diagonals[: 1 - _FEWEST] < _BAND)
    sums = np.append(0, surprises[starts].cumsum())
    scores = sums[diagonals.searchsorted(diagonals[firsts] + _BAND)] - sums[firsts]
    owners = offsets.searchsorted(diagonals[firsts] + starts[firsts], "right") - 1
    highest = np.zeros(len(shard))
    np.maximum.at(highest, owners, scores)
    best = np.flatnonzero(scores == highest[owners])
    best = best[np.argsort(-scores[best], kind="stable")[:_MOST_TRIED]]
    return np.array([owners[best], scores[best], starts[firsts[best]]])
