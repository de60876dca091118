"""phmmer, between a sequence and the templates' letters."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ccframe.plugin.templates import Templates

HOMOLOGOUS_EVALUE = 0.01
"""What `--exclude-homologues` removes: all that HMMER itself would include."""

_WEAKEST = 3e-3  # P-value that passes the later filters; phmmer stops at 1e-5, where evidence is still good
_CHUNK = 20_000  # templates whose letters are held at once


class Homologues(NamedTuple):
    """Best first. A P-value times the number of templates is phmmer's E-value."""

    indices: np.ndarray
    pvalues: np.ndarray


def homologues(
    sequence: str, templates: Templates, indices: np.ndarray | None = None, least_span: int = 0
) -> Homologues:
    """Those of these templates, by default all, that resemble the sequence. Each is judged on its own.

    A match must span `least_span` residues, or half of a template that is too short for that.
    """
    from pyhmmer import easel, plan7

    profile, maps = _profile(sequence), templates.maps
    alphabet, found = profile.alphabet, []
    indices = np.arange(len(templates)) if indices is None else np.asarray(indices)
    letters, codes = np.asarray(maps.letters), _codes(alphabet.symbols)
    for start in range(0, len(indices), _CHUNK):
        chunk = indices[start : start + _CHUNK]
        spans = zip(
            chunk.tolist(), maps.offsets[chunk].tolist(), maps.offsets[chunk + 1].tolist(), strict=True
        )
        block = easel.DigitalSequenceBlock(
            alphabet,
            (
                easel.DigitalSequence(alphabet, name=str(index), sequence=codes[letters[first:last]])
                for index, first, last in spans
            ),
        )
        for hit in plan7.Pipeline(alphabet, Z=1, F2=_WEAKEST, F3=_WEAKEST).search_hmm(profile, block):
            span = max(each.alignment.target_to - each.alignment.target_from + 1 for each in hit.domains)
            if span >= min(least_span, hit.length / 2):
                found.append((hit.pvalue, int(hit.name)))
    found.sort()
    return Homologues(np.array([i for _, i in found], np.int64), np.array([p for p, _ in found], float))


@lru_cache(maxsize=64)
def _profile(sequence: str) -> Any:
    """phmmer's own. It is calibrated on random sequences from a fixed seed, which takes some time."""
    from pyhmmer import easel, plan7

    alphabet = easel.Alphabet.amino()
    codes = _codes(alphabet.symbols)[np.frombuffer(sequence.encode("ascii", "replace"), np.uint8)]
    query = easel.DigitalSequence(alphabet, name="query", sequence=codes)
    return plan7.Builder(alphabet).build(query, plan7.Background(alphabet))[0]


def _codes(symbols: str) -> np.ndarray:
    """HMMER's code for each byte. What is no capital, as in a template without letters, is X."""
    return np.array([symbols.index(chr(byte) if 65 <= byte <= 90 else "X") for byte in range(256)], np.uint8)
