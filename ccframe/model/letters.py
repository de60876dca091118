"""Amino acids as the codes that tables are indexed by: 1 to 20, and 0 for a letter that is no evidence."""

from __future__ import annotations

from collections import Counter
from functools import cache, lru_cache

import numpy as np

from ccframe.model.map import Map

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
KINDS = len(AMINO_ACIDS) + 1
CODES = np.array([AMINO_ACIDS.find(chr(byte)) + 1 for byte in range(256)], np.uint8)
HALF_BIT = np.log(2) / 2  # nats
_REPEAT = 5, 3  # letters, and how often they must recur to be masked
_LEAST_PAIRS = 40  # of a match, or half of a small protein


def codes_of(protein: Map, masked: bool = True) -> np.ndarray:
    """All 0 for a map without a sequence and, if repeats are `masked`, for a backbone of one amino acid."""
    letters = protein.sequence or "X" * len(protein)
    letters = _without_repeats(letters) if masked else letters
    return CODES[np.frombuffer(letters.encode("ascii", "replace"), np.uint8)]


def is_more_than_a_tag(pairs: np.ndarray | int, length: np.ndarray) -> np.ndarray:
    """Whether so many like letters in a protein of this length show a fold, not a motif or a peptide."""
    return pairs >= np.minimum(_LEAST_PAIRS, length / 2)


@lru_cache(maxsize=64)  # several plugins ask for one query
def _without_repeats(sequence: str) -> str:
    """A biased composition is corrected for, but each turn of a short period would pass for new evidence."""
    (size, times), letters = _REPEAT, list(sequence)
    words = [sequence[start : start + size] for start in range(len(letters) - size + 1)]
    counts = Counter(words)
    for start, word in enumerate(words):
        if counts[word] >= times:
            letters[start : start + size] = "X" * size
    return "".join(letters)


@cache
def blosum() -> np.ndarray:
    """BLOSUM62 by code, in whole numbers of HALF_BIT."""
    from Bio.Align import substitution_matrices

    return np.pad(np.array(substitution_matrices.load("BLOSUM62").select(AMINO_ACIDS), np.int64), (1, 0))
