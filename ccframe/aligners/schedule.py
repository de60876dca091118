"""The rounds of an alignment, in each mode."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ccframe.aligners.descriptors import GAPS, RESIDUES
from ccframe.model.alignment import offsets_of


class Schedule(NamedTuple):
    soft: np.ndarray  # by round: the weights of contacts and of the seed, the costs of a break and a skip
    starts: np.ndarray  # start s runs the soft rounds starts[s]:starts[s + 1]
    hard_rounds: int  # at most: they stop when they gain nothing

    @classmethod
    def of(cls, *starts: Sequence[Sequence[float]], hard_rounds: int) -> Schedule:
        return cls(np.concatenate(starts, dtype=float), offsets_of(list(map(len, starts))), hard_rounds)


# The fold score reads the alignment's score and the first round's sum, so all modes must agree on the
# constants of those, and a change to them calls for a new fit.
HARD = (0.05, 0.9, 0.015)  # the seed's weight, the costs of a break and a skip
FAINTEST = 0.15  # template contacts below this share of the strongest are left out
LEAST_MATCH = 0.01  # nor do less likely pairs guide the next round: two or three in a row are left
_FIRST = (0, 1, *GAPS[RESIDUES])

SCHEDULES = {
    "fast": Schedule.of([_FIRST], hard_rounds=1),
    "default": Schedule.of([_FIRST, (0.47, 0.5, 3.5, 0.1)], hard_rounds=1),
    "sensitive": Schedule.of(
        [_FIRST, (0.2, 0.67, 5, 0.2), (0.8, 0.55, 3.3, 0.03)],
        [(0, 0.2, 4, 0.02), (1, 0.2, 3, 0.02)],
        hard_rounds=3,
    ),
}
