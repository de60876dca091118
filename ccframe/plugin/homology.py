"""phmmer, between a sequence and the templates' letters."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ccframe.plugin.templates import Templates

HOMOLOGOUS_EVALUE = 0.01
"""What `--exclude-homologues` removes: all that HMMER itself would include."""

_PASSING, _FEW_DRAWS = 0.02, 20  # the first is the P-value that passes HMMER's own first filter
_GAPLESS = 1e4  # the P-value of a weak match's best stretch is rarely more than so many times its own
_CHUNK = 20_000  # templates whose letters are held at once


class Homologues(NamedTuple):
    """Best first. A P-value times the number of templates is phmmer's E-value."""

    indices: np.ndarray
    surprises: np.ndarray  # -ln P, which still tells close homologues apart where P is 0 as a float
    matches: list[list[np.ndarray]]  # of each, the (query, template) pairs of every like stretch, best first

    @property
    def pvalues(self) -> np.ndarray:
        return np.exp(-self.surprises)

    @classmethod
    def merged(cls, several: Sequence[Homologues]) -> Homologues:
        indices = np.concatenate([np.empty(0, np.int64), *(each.indices for each in several)])
        surprises = np.concatenate([[], *(each.surprises for each in several)])
        matches = [pieces for each in several for pieces in each.matches]
        return cls(indices, surprises, matches).take(np.lexsort([indices, -surprises]))

    def take(self, rows: np.ndarray) -> Homologues:
        return Homologues(self.indices[rows], self.surprises[rows], [self.matches[row] for row in rows])

    def within(self, pvalue: float, start: int = 0) -> Homologues:
        """Those at this P-value or a lower one, with the templates numbered from `start`."""
        return self._replace(indices=start + self.indices).take(np.flatnonzero(self.pvalues <= pvalue))


def homologues(
    sequence: str, templates: Templates, indices: np.ndarray | None = None, draws: int = 200
) -> Homologues:
    """Those of these templates, by default all, that resemble the sequence. Each is judged on its own."""
    from pyhmmer import easel, plan7

    profile, found = _profile(sequence, draws), []
    alphabet, codes, tail = profile.alphabet, _codes(profile.alphabet.symbols), profile.evalue_parameters
    indices = np.arange(len(templates)) if indices is None else np.asarray(indices)
    for start in range(0, len(indices), _CHUNK):
        chunk = indices[start : start + _CHUNK]
        firsts, lengths, letters = templates.maps.table["letters"].locate(chunk)
        block = easel.DigitalSequenceBlock(
            alphabet,
            (
                easel.DigitalSequence(alphabet, name=str(index), sequence=codes[letters[first:last]])
                for index, first, last in np.column_stack([chunk, firsts, firsts + lengths]).tolist()
            ),
        )
        for hit in plan7.Pipeline(alphabet, Z=1).search_hmm(profile, block):
            matches = [_pairs(each.alignment) for each in sorted(hit.domains, key=lambda each: -each.score)]
            surprise = max(tail.f_lambda * (hit.score - tail.f_tau), 0)
            found.append(Homologues(np.array([int(hit.name)]), np.array([surprise]), [matches]))
    return Homologues.merged(found)


def quick_homologues(sequence: str, templates: Templates, pvalue: float) -> Homologues:
    """Nearly all of `homologues` that reach this P-value, in a fifth of the time, with rougher P-values."""
    from ccframe.plugin.diagonals import chances

    found = chances(sequence, templates.maps.table["letters"].locate(np.arange(len(templates))))
    return homologues(
        sequence, templates, np.flatnonzero(found <= min(_PASSING, _GAPLESS * pvalue)), _FEW_DRAWS
    )


def _pairs(alignment: Any) -> np.ndarray:
    rows = alignment.hmm_sequence, alignment.target_sequence
    is_residue = np.array([[letter not in ".-" for letter in row] for row in rows]).T
    firsts = np.array([alignment.hmm_from, alignment.target_from]) - 1  # HMMER counts from 1
    return (firsts + is_residue.cumsum(axis=0) - 1)[is_residue.all(axis=1)]


@lru_cache(maxsize=64)
def _profile(sequence: str, draws: int) -> Any:
    """phmmer's own. It is calibrated on so many random sequences from a fixed seed, which takes some time."""
    from pyhmmer import easel, plan7

    alphabet = easel.Alphabet.amino()
    codes = _codes(alphabet.symbols)[np.frombuffer(sequence.encode("ascii", "replace"), np.uint8)]
    query = easel.DigitalSequence(alphabet, name="query", sequence=codes)
    builder = plan7.Builder(alphabet, EmN=draws, EvN=draws, EfN=draws)
    return builder.build(query, plan7.Background(alphabet))[0]


def _codes(symbols: str) -> np.ndarray:
    """HMMER's code for each byte. What is no capital, as in a template without letters, is X."""
    return np.array([symbols.index(chr(byte) if 65 <= byte <= 90 else "X") for byte in range(256)], np.uint8)
