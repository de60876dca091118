"""Chains that are longer than the model has seen go in overlapping windows."""

import math
from collections.abc import Iterator

import numpy as np

WINDOW = 1022
OVERLAP = 400  # at least, so that any domain up to this size lies whole in some window


def windows(length: int) -> list[slice]:
    """As few as will do, evenly spaced."""
    spare = max(length - WINDOW, 0)
    starts = np.linspace(0, spare, 1 + math.ceil(spare / (WINDOW - OVERLAP))).round()
    return [slice(int(start), min(int(start) + WINDOW, length)) for start in starts]


def blend(length: int, maps: Iterator[np.ndarray]) -> np.ndarray:
    """One map from those of its windows, which it takes from `maps`. Pairs that share no window get 0."""
    if length <= WINDOW:
        return next(maps)
    # A domain that a window cuts is predicted badly, so a pair counts by its distance from the ends.
    inward = np.minimum(np.arange(WINDOW), np.arange(WINDOW)[::-1]).astype(np.float32) + 1
    weight = np.minimum.outer(inward, inward)
    total, weights = np.zeros((2, length, length), np.float32)
    for window in windows(length):
        total[window, window] += weight * next(maps)
        weights[window, window] += weight
    return total / weights.clip(min=1)
