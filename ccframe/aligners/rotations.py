"""Circular permutations, as the descriptors show them. Importing it loads Numba.

The query written twice in a row holds each of its rotations, so one scan tries them all.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ccframe.aligners.batch import align_seeds
from ccframe.aligners.descriptors import BLOCKS, GAPS, RESIDUES, Descriptors
from ccframe.aligners.scan import log_sums
from ccframe.aligners.striped import Profile
from ccframe.plugin.templates import ArraysByMap

_ONCE = 0.9  # of the pairs must lie within one round, or the template is a tandem repeat
_HINT = 5.0  # nats that the blocks must gain, which spares many templates the rest
_GAIN, _SHARE = 8.0, 0.05  # that the residues must gain: nats, and more for a good straight alignment


def best_rotations(
    query: Descriptors, profiles: Sequence[Profile], stored: ArraysByMap, indices: np.ndarray
) -> np.ndarray:
    """For each template, the query's position from which it aligns best. That is 0 unless it gains much."""
    blocks, twice = stored.locate("blocks", indices), Profile.of(np.tile(query.blocks, (2, 1)))
    gains = log_sums(twice, blocks, GAPS[BLOCKS]) - log_sums(profiles[BLOCKS], blocks, GAPS[BLOCKS])
    rows, cuts = np.flatnonzero(gains > _HINT), np.zeros(len(indices), np.int64)
    if not len(rows):
        return cuts
    residues, length = stored.locate("residues", indices[rows]), len(query.residues)
    twice = Profile.of(np.tile(query.residues, (2, 1)), np.tile(query.substitutions, (2, 1)))
    straight, turned = (align_seeds(each, residues, GAPS[RESIDUES]) for each in (profiles[RESIDUES], twice))
    for number in np.flatnonzero(turned.scores > (1 + _SHARE) * straight.scores + _GAIN).tolist():
        cuts[rows[number]] = _start_of_a_round(turned[number].pairs, length, residues.lengths[number])
    return cuts


def _start_of_a_round(pairs: np.ndarray, length: int, template_length: int) -> int:
    """Of the rotation that holds most of these pairs. It is 0 if they go well into a second round.

    The query's unaligned residues are shared out between the template's unaligned head and tail.
    """
    counts = pairs[:, 0].searchsorted(pairs[:, 0] + length) - np.arange(len(pairs))
    (first, head), (last, end) = pairs[[counts.argmax(), counts.argmax() + counts.max() - 1]].tolist()
    spare = length - (last - first + 1)
    head, tail = min(head, spare) + 1, min(template_length - 1 - end, spare) + 1
    return round(first - spare * head / (head + tail)) % length if counts.max() >= _ONCE * len(pairs) else 0
