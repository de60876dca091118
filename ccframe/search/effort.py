"""How much work each mode does, besides what its prefilter and aligner choose. Chosen on the tuning half."""

from typing import NamedTuple


class Effort(NamedTuple):
    first_wave: int  # templates, which are always aligned
    wave: int  # templates in each later one, and in the tail that is judged
    notable: float  # E-value: the shortlist has gone dry when its tail has hardly a hit as good as this
    glance: int  # templates in a brief search, which tries a rotation
    rotations: int  # evenly spaced, in a search for permutations
    copies: int  # long templates that are searched at a time for further copies of a domain
    witnesses: int  # good hits whose own scores are blended in
    witnesses_of_a_map: int  # the same for a query that is no structure, and so sees less than its hits do


EFFORTS = {
    "fast": Effort(30, 30, 1, glance=12, rotations=1, copies=4, witnesses=0, witnesses_of_a_map=0),
    "default": Effort(80, 40, 3, glance=30, rotations=3, copies=12, witnesses=1, witnesses_of_a_map=3),
    "sensitive": Effort(240, 80, 10, glance=60, rotations=5, copies=40, witnesses=6, witnesses_of_a_map=6),
}
