"""Groups a library's near copies, so that one of them can stand for the rest in a search."""

from __future__ import annotations

import numpy as np

from ccframe.model.ragged import Ragged
from ccframe.plugin import Registry, Settings, Templates
from ccframe.store.library import NO_COPIES

_LENGTH = 0.9  # of the longer one's
_SEQUENCE = 0.73  # the share of words of three letters that 90% identity leaves
_SHAPE = 0.9  # the cosine of the prefilter's vectors, which tells another fold of the same sequence
_SHAPE_ALONE = 0.99  # without sequences, and at the same length
_BUCKETS = 256  # that words are hashed into
_BLOCK = 128  # templates


def near_copies(templates: Templates, registry: Registry) -> np.ndarray:
    """As `Library.copies`. The longest template that is left takes all its near copies; ties go by id."""
    order = np.lexsort([np.array(list(templates.maps.ids)), -templates.maps.lengths])
    prefilter = next(iter(registry.prefilters.values()), None)
    if prefilter is None or (vectors := prefilter.vectors(templates, order, Settings())) is None:
        return NO_COPIES
    lengths, shapes, starts = templates.maps.lengths[order], _unit(vectors), range(0, len(order), _BLOCK)
    words = np.vstack(
        [_words(templates.maps.table["letters"].take(order[at : at + _BLOCK])) for at in starts]
    )
    is_blank, ends = (
        np.count_nonzero(words, axis=1) == 0,
        (-lengths).searchsorted(-_LENGTH * lengths, "right"),
    )
    originals = np.full(len(order), -1)
    for start in starts:
        block = slice(start, start + _BLOCK)
        cosines = shapes[block] @ shapes[start : ends[block][-1]].T
        for row, own in enumerate(cosines, start):
            if originals[row] < 0:
                near = row + 1 + np.flatnonzero(own[row + 1 - start : ends[row] - start] >= _SHAPE)
                near = near[originals[near] < 0]
                by_shape = (own[near - start] >= _SHAPE_ALONE) & (lengths[near] == lengths[row])
                by_words = words[near] @ words[row] >= _SEQUENCE
                originals[near[np.where(is_blank[near] | is_blank[row], by_shape, by_words)]] = order[row]
    rows = np.column_stack([order, originals])[originals >= 0]
    return rows[np.argsort(rows[:, 0])]


def _words(sequences: Ragged) -> np.ndarray:
    """A vector for each, such that a cosine is about the share of words that two have in common."""
    letters, owners = sequences.rows.astype(np.uint32), np.arange(len(sequences)).repeat(sequences.lengths)
    is_known = (letters != 0) & (letters != ord("X"))
    counts = is_known[:-2] & is_known[1:-1] & is_known[2:] & (owners[:-2] == owners[2:])
    hashes = (letters[:-2] << 16 | letters[1:-1] << 8 | letters[2:]) * np.uint32(2654435761)  # Knuth's
    places, signs = owners[2:] * _BUCKETS + (hashes >> 24), np.where(hashes >> 23 & 1, 1, -1)
    return _unit(np.bincount(places, signs * counts, len(sequences) * _BUCKETS).reshape(-1, _BUCKETS))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)).astype(np.float32)
