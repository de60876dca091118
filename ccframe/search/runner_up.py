"""Which hit is the best answer other than the first."""

from __future__ import annotations

from itertools import islice

import numpy as np

from ccframe.model import Map
from ccframe.model.pairwise import letters
from ccframe.search.ranking import Ranking
from ccframe.store.targets import Targets

_WORD, _SHARED_WORDS = 4, 0.65  # letters, and the share of such words that 90% identity leaves
_SAME_RC = 0.95  # between two templates, which tells where either has no sequence


def leaders_of(targets: Targets, ranking: Ranking) -> np.ndarray:
    """The rows of the best hit and of the runner-up, which is often below the cut.

    That is of another fold or, where either has no label, another protein and not a copy of the best.
    """
    folds, groups = targets.folds(ranking.templates)["fold"], targets.originals(ranking.templates)

    def is_rival(row: int) -> bool:
        if folds[0] and folds[row]:
            return folds[row] != folds[0]
        return groups[row] != groups[0] and not _match_alike(targets, ranking.take(np.array([0, row])))

    return np.array([0, *islice(filter(is_rival, range(1, len(ranking))), 1)][: len(ranking)], int)


def _match_alike(targets: Targets, hits: Ranking) -> bool:
    """Whether what the second hit matches is in the first's template too, as a domain is in its chain."""
    first, second = map(targets.__getitem__, hits.templates)
    ours, theirs = (each.pairs for each in hits.alignments())
    if not len(theirs):
        return False
    span = slice(theirs[:, 1].min(), theirs[:, 1].max() + 1)
    words, matched = _words(letters(first)), _words(letters(second)[span])
    if words and matched:
        return len(words & matched) >= _SHARED_WORDS * min(len(words), len(matched))
    _, own, other = np.intersect1d(ours[:, 0], theirs[:, 0], return_indices=True)
    x, y = _weights(first, ours[own, 1]), _weights(second, theirs[other, 1])
    return bool((x * y).sum() > _SAME_RC * np.linalg.norm(x) * np.linalg.norm(_weights(second, theirs[:, 1])))


def _words(sequence: str) -> set[str]:
    return {run[at : at + _WORD] for run in sequence.split("X") for at in range(len(run) - _WORD + 1)}


def _weights(protein: Map, positions: np.ndarray) -> np.ndarray:
    return protein.to_dense()[np.ix_(positions, positions)]
