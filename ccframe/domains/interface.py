"""Whether a side of a cut stands by itself.

The cheapest cut only says where a part is thinnest, and a propeller or a faint map is thin somewhere too.
What tells a boundary is that no sheet or helix crosses it, and that the sides are densely packed.
"""

from __future__ import annotations

import numpy as np

from ccframe.domains.graph import LOCAL, Graph

_FIRMEST_BOUNDARY = 1.25  # times the square of a side's density

_UNSEEN = 6.0  # the weight of contacts that any map may have missed
_LADDER = 21.0  # what a contact adds for pairing two strands
_HELIX = 2.0  # the factor for local contacts
_PER_CROSSING = 0.25  # the power of the number of times that the chain crosses over
_PER_SMALLER, _PER_LARGER = 0.18, 0.39  # and those of the sides' sizes


def least_density(part: Graph, side: np.ndarray) -> float:
    """The `Graph.density` that it takes to be free of the other side. `side` is a mask of residues."""
    broken = part.contacts.compress(side[part.first] != side[part.second])
    weights, local = broken["weight"], broken["separation"] < LOCAL
    interface = _UNSEEN + np.where(local, _HELIX * weights, weights + _LADDER * broken["ladder"]).sum()
    crossings = max(np.count_nonzero(np.diff(side) & (np.diff(part.positions) == 1)), 1)
    smaller, larger = sorted((np.count_nonzero(side), np.count_nonzero(~side)))
    bulk = smaller**_PER_SMALLER * larger**_PER_LARGER
    return float(interface * crossings**_PER_CROSSING / bulk / _FIRMEST_BOUNDARY) ** 0.5
