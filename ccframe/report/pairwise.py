"""One hit's alignment as letters, counts and author numbers."""

from __future__ import annotations

from functools import cached_property
from itertools import groupby

import numpy as np

from ccframe.model import Hit, Map
from ccframe.report.superposition import Superposition, can_superpose, superpose

GAP = -1
UNKNOWN = "X"


def letters(protein: Map) -> str:
    return protein.sequence or UNKNOWN * len(protein)


def spell(protein: Map, positions: np.ndarray) -> str:
    """One row of an alignment."""
    return "".join(np.array([*letters(protein), "-"])[positions])


def author_residue(protein: Map, position: int) -> tuple[str, str]:
    """The chain, and the number with its insertion code, as the protein's own file has them."""
    if protein.numbering is None:
        return "", str(position + 1)
    chain, number, insertion = protein.numbering[position].item()
    return chain.decode().strip(), f"{number}{insertion.decode().strip()}"


def author_range(protein: Map, first: int, last: int) -> str:
    """As in `A:12-140`, or `A:12-B:40` across chains."""
    (chain, start), (last_chain, end) = author_residue(protein, first), author_residue(protein, last)
    return f"{chain}{':' if chain else ''}{start}-{f'{last_chain}:' if last_chain != chain else ''}{end}"


def alignment_columns(pairs: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Two rows of positions or GAP, for the query and the template, from `start` up to `stop` in each.

    Between two pairs, the query's unaligned residues come before the template's.
    """
    anchors = np.vstack([np.subtract(start, 1), pairs, stop])
    skipped = np.diff(anchors, axis=0) - 1
    # Before each pair, and after the last: some query residues alone, then some template residues alone.
    counts = np.column_stack([skipped, np.ones(len(skipped), int)]).ravel()[:-1]
    kinds = np.repeat(np.arange(len(counts)) % 3, counts)
    present = np.stack([kinds != 1, kinds != 0])
    return np.where(present, present.cumsum(axis=1) + anchors[0][:, None], GAP)


class Pairwise:
    """Its attributes are output columns. They cover the first aligned pair to the last."""

    def __init__(self, hit: Hit) -> None:
        self.hit = hit
        self.pairs = hit.alignment.pairs
        self.npairs = len(self.pairs)

    @cached_property
    def rows(self) -> np.ndarray:
        if not self.npairs:
            return np.empty((2, 0), int)
        return alignment_columns(self.pairs, self.pairs[0], self.pairs[-1] + 1)

    @property
    def qseq(self) -> str:
        return letters(self.hit.query_map)

    @property
    def tseq(self) -> str:
        return letters(self.hit.template_map)

    @property
    def qaln(self) -> str:
        return spell(self.hit.query_map, self.rows[0])

    @property
    def taln(self) -> str:
        return spell(self.hit.template_map, self.rows[1])

    @cached_property
    def _identical(self) -> np.ndarray:
        """For each pair of known residues, whether they are the same."""
        if self.hit.query_map.sequence is None:  # spares reading the template
            return np.empty(0, bool)
        query, template = (
            np.frombuffer(sequence.encode(), np.uint8)[positions]
            for sequence, positions in zip((self.qseq, self.tseq), self.pairs.T, strict=True)
        )
        return (query == template)[(query != ord(UNKNOWN)) & (template != ord(UNKNOWN))]

    @property
    def nident(self) -> int:
        return int(self._identical.sum())

    @property
    def mismatch(self) -> int:
        return len(self._identical) - self.nident

    @property
    def fident(self) -> float:
        return self.nident / max(self.rows.shape[1], 1)

    @property
    def pident(self) -> float:
        return 100 * self.fident

    @property
    def gapopen(self) -> int:
        return int((np.diff(self.pairs, axis=0) > 1).sum())

    @property
    def cigar(self) -> str:
        steps = np.select(self.rows == GAP, ["D", "I"], "M").tolist()
        return "".join(f"{len(list(run))}{step}" for step, run in groupby(steps))

    @property
    def qauthor(self) -> str | None:
        return author_range(self.hit.query_map, *self.pairs[[0, -1], 0]) if self.npairs else None

    @property
    def tauthor(self) -> str | None:
        return author_range(self.hit.template_map, *self.pairs[[0, -1], 1]) if self.npairs else None

    @property
    def tfile(self) -> str:
        return self.hit.template_map.source

    @cached_property
    def _superposition(self) -> Superposition | None:
        hit = self.hit
        if hit.query_map.ca is None or not can_superpose(hit.query_map, hit.template_map, hit.alignment):
            return None
        return superpose(hit.query_map, hit.template_map, hit.alignment)

    @property
    def rmsd(self) -> float | None:
        return self._superposition.rmsd if self._superposition else None

    @property
    def qtmscore(self) -> float | None:
        return self._superposition.qtmscore if self._superposition else None

    @property
    def ttmscore(self) -> float | None:
        return self._superposition.ttmscore if self._superposition else None
