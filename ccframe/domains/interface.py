"""Whether a side of a cut stands by itself.

The cheapest cut only says where a part is thinnest, and a propeller or a faint map is thin somewhere too.
What tells a boundary is that no sheet or helix crosses it, that most residues lie far from it, and that the
sides are densely packed.
"""

from __future__ import annotations

import numpy as np

from ccframe.domains.graph import LOCAL, Graph

_FIRMEST_BOUNDARY = 3.5

_UNSEEN = 7.5  # the weight of contacts that any map may have missed
_LADDER = 18.0  # what a contact adds for pairing two strands
_HELIX = 3.8  # the factor for local contacts
_TOUCHING = 0.5  # the weight that puts a residue next to others
_LEAST_INNER = 0.13  # is added to the share of inner residues, of which a small domain has none
_SMALL = 45  # residues: a smaller side is mostly a lid or a hairpin

# The powers with which these count.
_CROSSINGS = 0.3  # how often the chain crosses over
_SMALLER, _LARGER = 0.28, 0.1  # the sides' sizes
_SMALLNESS = 0.7
_INNER = 0.67
_PACKING = 0.18  # of the better side, without local contacts: a bundle of helices is thin everywhere
_DENSITY = 2.25


def least_density(part: Graph, side: np.ndarray) -> float:
    """The `Graph.density` that it takes to be free of the other side. `side` is a mask of residues."""
    weights, local = part.contacts["weight"], part.contacts["separation"] < LOCAL
    first, second = side[part.first], side[part.second]
    broken = first != second
    holds = np.where(local, _HELIX * weights, weights + _LADDER * part.contacts["ladder"])
    crossings = int(np.count_nonzero(np.diff(side) & (np.diff(part.positions) == 1))) or 1
    firmness = (_UNSEEN + holds @ broken) * crossings**_CROSSINGS

    sizes = np.count_nonzero(side), np.count_nonzero(~side)
    packing = max(
        weights @ (first & second & ~local) / sizes[0], weights @ ~(first | second | local) / sizes[1]
    )
    inner = _inner_share(part, broken) + _LEAST_INNER
    bulk = min(sizes) ** _SMALLER * max(sizes) ** _LARGER * inner**_INNER * packing**_PACKING
    bulk *= min(min(sizes) / _SMALL, 1) ** _SMALLNESS
    return float(firmness / (_FIRMEST_BOUNDARY * bulk)) ** (1 / _DENSITY) if bulk else np.inf


def _inner_share(part: Graph, broken: np.ndarray) -> float:
    """Of the residues that touch neither the other side nor a residue that does."""
    weights = part.contacts["weight"]
    facing = part.summed(weights * broken) > _TOUCHING
    behind = part.summed(weights * (facing[part.first] | facing[part.second])) > _TOUCHING
    return 1 - np.count_nonzero(behind) / len(behind)
