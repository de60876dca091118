"""How much work each mode does, besides what its prefilter and aligner choose. Chosen on the tuning half."""

import math
from typing import NamedTuple

_USUAL_LENGTH = 150
_LEAST_SCALE, _MOST_SCALE = 0.5, 3


class Effort(NamedTuple):
    first_wave: int  # templates, which are always aligned
    wave: int  # templates in each later one, and in the tail that is judged
    notable: float  # E-value: the shortlist has gone dry when its tail has hardly a hit as good as this
    thrift: float  # the power of a domain's length by which its shortlist and waves shrink
    glance: int  # templates in a brief search, which tries a rotation
    rotations: int  # evenly spaced, in a search for permutations
    copies: int | None  # the most long templates that are searched for further copies of a domain
    witnesses: int  # good hits whose own scores are blended in
    map_witnesses: int  # the same for a query that is no structure, and so sees less than its hits do

    def scaled(self, count: int, length: int) -> int:
        """A short domain is quick to align and hard to shortlist for, and a long one the opposite."""
        scale = min(max(_USUAL_LENGTH / length, _LEAST_SCALE), _MOST_SCALE)
        return math.ceil(count * scale**self.thrift)


EFFORTS = {
    "fast": Effort(60, 30, 1, 1.0, glance=12, rotations=1, copies=2, witnesses=0, map_witnesses=0),
    "default": Effort(80, 40, 3, 0.7, glance=30, rotations=3, copies=None, witnesses=1, map_witnesses=3),
    "sensitive": Effort(400, 100, 20, 0.5, glance=60, rotations=5, copies=None, witnesses=8, map_witnesses=8),
}
