"""The constants of the annealed aligner's rounds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ccframe.model.alignment import offsets_of


class Schedule(NamedTuple):
    soft: (
        np.ndarray
    )  # a row a round: the weights of contacts and of the seed, the costs of a break and a skip
    starts: np.ndarray  # start s runs the soft rounds starts[s]:starts[s + 1]
    hard: np.ndarray  # a row a round: the seed's weight, the costs of a break and a skip
    faintest: float  # template contacts below this share of the strongest are left out

    @classmethod
    def of(
        cls,
        starts: Sequence[Sequence[Sequence[float]]],
        hard: Sequence[Sequence[float]] = (),
        faintest: float = 0.0,
    ) -> Schedule:
        return cls(
            np.concatenate(starts, dtype=float),
            offsets_of([len(rounds) for rounds in starts]),
            np.array(hard, float).reshape(-1, 3),
            faintest,
        )


FULL = Schedule.of(
    [[(0, 0.4, 3, 0.05)] + [(b, b, 3, 0.05) for b in (0.4, 0.54, 0.74, 1)]], [(1, 1.5, 0.03)] * 2, 0.15
)
COARSE = Schedule.of([[(0, 0.6, 2, 0.05), (0.6, 0.6, 2, 0.05), (1.5, 1.5, 2, 0.05)]])
