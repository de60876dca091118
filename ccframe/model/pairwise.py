"""One hit's alignment as letters, counts, author numbers and a superposition."""

from __future__ import annotations

import math
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from ccframe.model.map import Map
from ccframe.model.numbering import text_of
from ccframe.model.superposed import searched_atoms, superposed
from ccframe.model.superposition import Superposition, superpose

if TYPE_CHECKING:
    from ccframe.model.hit import Hit

SUPERPOSITION = ("rmsd", "qtmscore", "ttmscore", "u", "t", "alntmscore", "lddt")  # these need coordinates
COLUMNS = (
    *("fident", "pident", "nident", "mismatch", "gapopen", "npairs", "cigar", "qaln", "taln", "qseq", "tseq"),
    *("qauthor", "tauthor", "qauthor_cut", "tfile", *SUPERPOSITION),
)
"""The attributes of Pairwise that are output columns."""

GAP = -1
UNKNOWN = "X"


def letters(protein: Map) -> str:
    return protein.sequence or UNKNOWN * len(protein)


def spell(protein: Map, positions: np.ndarray) -> str:
    """One row of an alignment."""
    return "".join(np.array([*letters(protein), "-"])[positions])


def author_residue(protein: Map, position: int) -> tuple[str, str]:
    """The chain, and the number with its insertion code, as the protein's own file has them."""
    chain, number, insertion = protein.own_numbering()[position].item()
    return chain.decode().strip(), f"{number}{insertion.decode().strip()}"


def author_range(protein: Map, first: int, last: int) -> str:
    """As `--range` takes it, with the chain if there is one: `A:12-140`."""
    return text_of(protein.own_numbering(), np.arange(first, last + 1), name_chains=True)


def unrolled(pairs: np.ndarray, template_length: int) -> np.ndarray:
    """Pairs that increase in both columns: past a circular cut, the template's positions count on."""
    return pairs + np.outer(pairs[:, 1] < pairs[:1, 1], [0, template_length])


def rolled(row: np.ndarray, template_length: int) -> np.ndarray:
    """Unrolled positions or GAP, as the template's own again."""
    return np.where(row == GAP, GAP, row % template_length)


def alignment_columns(pairs: np.ndarray) -> np.ndarray:
    """Two rows of positions or GAP, for the query and the template, from the first pair to the last.

    Between two pairs, the query's unaligned residues come before the template's.
    """
    skipped = np.diff(pairs, axis=0, prepend=pairs[:1] - 1) - 1
    # For each pair: some query residues alone, then some template residues alone, then the pair.
    counts = np.column_stack([skipped, np.ones(len(skipped), int)]).ravel()
    kinds = np.repeat(np.arange(len(counts)) % 3, counts)
    present = np.stack([kinds != 1, kinds != 0])
    return np.where(present, present.cumsum(axis=1) + pairs[0][:, None] - 1, GAP)


class Pairwise:
    """The columns that are derived only when asked for. They cover the first aligned pair to the last."""

    def __init__(self, hit: Hit) -> None:
        self.hit = hit
        self.pairs = hit.alignment.pairs
        self.npairs = len(self.pairs)

    @cached_property
    def _unrolled(self) -> np.ndarray:
        return unrolled(self.pairs, self._template_length)

    @property
    def _template_length(self) -> int:
        return self.hit.columns.get("tlen") or len(self.hit.template_map)

    @cached_property
    def rows(self) -> np.ndarray:
        if not self.npairs:
            return np.empty((2, 0), int)
        query, template = alignment_columns(self._unrolled)
        return np.stack([query, rolled(template, self._template_length)])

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
        return int((np.diff(self._unrolled, axis=0) > 1).sum())

    @property
    def cigar(self) -> str:
        steps = np.select(self.rows == GAP, ["D", "I"], "M").tolist()
        return "".join(f"{len(list(run))}{step}" for step, run in groupby(steps))

    @property
    def qauthor(self) -> str | None:
        """It leaves out another domain that lies within this one."""
        if not self.npairs:
            return None
        positions, (first, last) = self.hit.positions, self.pairs[[0, -1], 0]
        spanned = positions[(positions >= first) & (positions <= last)]
        return text_of(self.hit.query_map.own_numbering(), spanned, name_chains=True)

    @property
    def qauthor_cut(self) -> str | None:
        """The query's residue at which a circularly permuted template starts over, as in `A:123`."""
        if not (cut := self.hit.alignment.cut):
            return None
        return ":".join(filter(None, author_residue(self.hit.query_map, self.pairs[cut, 0])))

    @property
    def tauthor(self) -> str | None:
        """A circular permutation has two ranges, in the order in which the query meets them."""
        if not self.npairs:
            return None
        sides = self.hit.alignment.segments()
        return ",".join(author_range(self.hit.template_map, *side[[0, -1], 1]) for side in sides)

    @property
    def tfile(self) -> str:
        return self.hit.template_map.source

    def superpose(self) -> Superposition:
        return superpose(searched_atoms(self.hit), self.hit.template_map, self.hit.alignment)

    def _measure(self, name: str) -> Any:
        """A number or an array of `Superpositions`, or None without coordinates."""
        if self.hit.query_map.ca is None:
            return None
        batch, place = superposed(self.hit._hits, self.hit._row)
        value = getattr(batch, name)[place]
        return None if math.isnan(value.item(0)) else value if value.ndim else value.item()

    rmsd = property(lambda self: self._measure("rmsd"))
    qtmscore = property(lambda self: self._measure("qtmscore"))
    ttmscore = property(lambda self: self._measure("ttmscore"))
    alntmscore = property(lambda self: self._measure("alntmscore"))
    lddt = property(lambda self: self._measure("lddt"))

    @property
    def u(self) -> str | None:
        """The rotation by rows. With `t`, it takes the template's x to u x + t, as in Foldseek."""
        return None if (motion := self._measure("motions")) is None else _listed(motion[:, :3], 6)

    @property
    def t(self) -> str | None:
        return None if (motion := self._measure("motions")) is None else _listed(motion[:, 3], 3)


def _listed(values: np.ndarray, decimals: int) -> str:
    return ",".join(f"{value:z.{decimals}f}" for value in values.ravel())
