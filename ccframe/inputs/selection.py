"""The `chain` and `range` options."""

from __future__ import annotations

import logging
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ccframe.model import InputError, Map, OptionError
from ccframe.model.map import NUMBERING
from ccframe.plugin import LoadOptions, Source

# As ECOD and SCOPe write them: 5-80, A:-3-183, B:77P-119P.
_SEGMENT = re.compile(r"(?:(\w+):)?(-?\d{1,9})([A-Za-z]?)(?:-(-?\d{1,9})([A-Za-z]?))?", re.ASCII)


class _Segment(NamedTuple):
    text: str
    chain: str
    low: int  # 256 times the residue number, plus the insertion code
    high: int


def select(maps: list[Map], source: Source, options: LoadOptions) -> list[Map]:
    if options.chain is not None:
        maps = _chains(maps, options.chain.replace(" ", "").split(","), source)
    if options.range is None:
        return maps
    if all(chains := [segment.chain for segment in _segments(options.range)]):
        maps = _chains(maps, chains, source)
    return [
        replace(protein, numbering=_numbering(protein)).take(range_positions(protein, options.range))
        for protein in maps
    ]


def range_positions(protein: Map, text: str) -> np.ndarray:
    """The increasing 0-based positions that a range such as 1-80,150-200 or A:5-90 names.

    It is in the file's own residue numbers, which for most maps are the positions counted from 1.
    """
    numbering = _numbering(protein)
    chains, numbers = numbering["chain"].astype(str), numbering["number"].astype(np.int64)
    keys = 256 * numbers + numbering["insertion"].view(np.uint8)
    span = f"{numbers.min()} to {numbers.max()}"
    segments = _segments(text)
    own = [segment for segment in segments if not chains[0] or segment.chain in ("", *chains)]
    chosen = np.zeros(len(protein), bool)
    for segment in own or segments:
        within = (keys >= segment.low) & (keys <= segment.high)
        if segment.chain and chains[0]:
            within &= chains == segment.chain
        if not within.any():
            raise InputError(
                f"{protein.source or protein.id}: --range {segment.text} selects nothing of {protein.id}, "
                f"whose residues are numbered {span}"
            )
        chosen |= within
    positions = np.flatnonzero(chosen)
    if (numbers[positions] != positions + 1).any():
        logging.getLogger("ccframe").warning(
            "%s: --range is in the file's own residue numbers (%s), and selects %d residues",
            *(protein.id, span, len(positions)),
        )
    return positions


def _segments(text: str) -> list[_Segment]:
    segments = []
    for part in text.replace(" ", "").split(","):
        if not (match := _SEGMENT.fullmatch(part)):
            raise OptionError(f"cannot read the range {text!r}; write it like 1-80,150-200 or A:5-90")
        chain, first, first_code, last, last_code = match.groups("")
        if not last:
            last, last_code = first, first_code
        # A range that ends at 56 takes 56A too.
        low, high = 256 * int(first) + ord(first_code or "\0"), 256 * int(last) + ord(last_code or "\xff")
        segments.append(_Segment(part, chain, low, high))
    return segments


def _chains(maps: list[Map], wanted: list[str], source: Source) -> list[Map]:
    """A map that names no chains passes, so that one option can serve a model and its predicted map."""
    owners = [_numbering(protein)["chain"].astype(str) for protein in maps]
    present = list(dict.fromkeys(np.concatenate(owners).tolist()))
    if present == [""]:
        return maps
    if missing := [name for name in wanted if name not in present]:
        raise source.error(f"there is no protein chain {missing[0]!r}; it has {', '.join(present)}")
    chosen = [np.flatnonzero(np.isin(chains, wanted)) for chains in owners]
    return [protein.take(kept) for protein, kept in zip(maps, chosen, strict=True) if len(kept)]


def _numbering(protein: Map) -> np.ndarray:
    if protein.numbering is not None:
        return protein.numbering
    numbering = np.zeros(len(protein), NUMBERING)
    numbering["number"] = np.arange(1, len(protein) + 1)
    return numbering
