"""A file's own residue numbers, and ranges of them as ECOD and SCOPe write them: 5-80, A:-3-183, B:77P-119P.

A segment runs from its first residue to its last in the file's order, whatever the numbers between them are.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ccframe.model.errors import OptionError

NUMBERING = np.dtype([("chain", "S4"), ("number", "<i4"), ("insertion", "S1")])
"""How the authors of a file name a residue. A map with longer chain names has a wider `chain`."""

_SEGMENT = re.compile(r"(?:(.+):)?(-?\d{1,9})([A-Za-z]?)(?:-(-?\d{1,9})([A-Za-z]?))?", re.ASCII)
_CODES = 256  # a residue's key is its number times this, plus its insertion code


class Segment(NamedTuple):
    text: str
    chain: str  # empty for every chain
    first: int  # keys
    last: int

    def covers(self, numbering: np.ndarray) -> np.ndarray:
        """Whether each residue is in it. A segment that names a chain also serves a map that names none."""
        chains = numbering["chain"]
        keys = _CODES * numbering["number"].astype(np.int64) + numbering["insertion"].view(np.uint8)
        covered = np.zeros(len(numbering), bool)
        for chain in set(chains.tolist()):
            if not self.chain or chain in (b"", self.chain.encode()):
                covered[chains == chain] = self._covers_chain(keys[chains == chain])
        return covered

    def _covers_chain(self, keys: np.ndarray) -> np.ndarray:
        start, end = _nearest(keys, self.first, 1), _nearest(keys, self.last, -1)
        if start is None or end is None or start > end:
            # Such as 1-150 of a permuted chain that is numbered 100-150,1-99.
            return (keys >= self.first) & (keys <= self.last)
        positions = np.arange(len(keys))
        return (positions >= start) & (positions <= end)


def _nearest(keys: np.ndarray, key: int, direction: int) -> int | None:
    """Where this residue is or, if it is missing, the next in that direction with its insertion code."""
    gaps = direction * (keys - key)
    candidates = np.flatnonzero((gaps >= 0) & (gaps % _CODES == 0))
    return int(candidates[gaps[candidates].argmin()]) if len(candidates) else None


def segments_of(text: str) -> list[Segment]:
    segments = []
    for part in text.replace(" ", "").split(","):
        if not (match := _SEGMENT.fullmatch(part)):
            raise OptionError(f"cannot read the range {text!r}; write it like 1-80,150-200 or A:5-90")
        chain, first, first_code, last, last_code = match.groups("")
        start = _key(first, first_code)
        segments.append(Segment(part, chain, start, _key(last, last_code) if last else start))
    return segments


def _key(number: str, code: str) -> int:
    return _CODES * int(number) + ord(code or "\0")


def text_of(numbering: np.ndarray, positions: np.ndarray, name_chains: bool) -> str:
    """A segment for each run of consecutive positions within a chain, whose numbers do not jump."""
    if not len(positions):
        return ""
    chains, steps = numbering["chain"][positions], np.diff(numbering["number"][positions])
    ends = np.flatnonzero((np.diff(positions) != 1) | (chains[1:] != chains[:-1]) | (steps < 0) | (steps > 1))
    firsts = numbering[positions[np.append(0, ends + 1)]].tolist()
    lasts = numbering[positions[np.append(ends, -1)]].tolist()
    return b",".join(
        b"%s%d%s-%d%s" % (chain + b":" if name_chains and chain else b"", first, first_code, last, last_code)
        for (chain, first, first_code), (_, last, last_code) in zip(firsts, lasts, strict=True)
    ).decode(errors="replace")


def numbering_of(numbers: ArrayLike, chains: ArrayLike = b"", insertions: ArrayLike = b"") -> np.ndarray:
    width = max(NUMBERING["chain"].itemsize, int(np.strings.str_len(np.asarray(chains)).max(initial=0)))
    numbering = np.empty(np.shape(numbers), [("chain", f"S{width}"), *NUMBERING.descr[1:]])
    numbering["chain"], numbering["number"], numbering["insertion"] = chains, numbers, insertions
    return numbering
