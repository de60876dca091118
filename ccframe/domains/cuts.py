"""Where a part of a chain comes apart most easily. Either side may have several segments.

A cut costs the strength of the contacts that it breaks, relative to the size of the sides and to how densely
each is packed. So two compact bodies part easily, and a faint map or a floppy end hardly at all.
"""

from __future__ import annotations

import numpy as np

from ccframe.domains.graph import Graph
from ccframe.plugin.jit import kernel

SMALLEST_DOMAIN = 22  # residues: a zinc finger

_BOND = 5.0  # the strength of the chain itself between two residues
_EMPTY = 5.0  # the volume of a residue without contacts
_SHORTEST_SEGMENT = 10  # residues: fewer stay with their neighbours, whatever they touch
_SURFACE = 0.8  # the power of their size with which the interface of two bodies grows
_SMALL = 70  # residues: a smaller side is often a hairpin or a lid, and has to be freer in proportion
_PROGRESS = 0.9  # moving one more segment across must bring the cost down to this share


def cheapest_cut(graph: Graph) -> np.ndarray:
    """A mask of one side, which has no residue if there are no two sides that are large enough.

    It starts with all on the other side, and moves the best segment across for as long as that pays.
    """
    length = len(graph.positions)
    bonded = np.flatnonzero(np.diff(graph.positions) == 1)
    places = np.searchsorted(graph.first, bonded)
    first, second = np.insert(graph.first, places, bonded), np.insert(graph.second, places, bonded + 1)
    strengths = np.insert(graph.contacts["strength"], places, _BOND)
    rows = np.searchsorted(first, np.arange(length + 1))
    prices, volumes = _prices(length), graph.volumes() + _EMPTY

    side, least = np.zeros(length, bool), np.inf
    while True:
        start, stop, cost = _best_move(rows, second, strengths, volumes, prices, side)
        if not cost < _PROGRESS * least:
            return side
        side[start:stop] ^= True
        least = cost


def _prices(length: int) -> np.ndarray:
    """What a broken contact costs, by the number of residues on one side."""
    sizes = np.arange(SMALLEST_DOMAIN, length - SMALLEST_DOMAIN + 1)
    smaller, prices = np.minimum(sizes, length - sizes), np.full(length + 1, np.inf)
    prices[sizes] = np.maximum(1, _SMALL / smaller) / (sizes * (length - sizes) / length) ** _SURFACE
    return prices


@kernel
def _best_move(
    rows: np.ndarray,
    partners: np.ndarray,
    strengths: np.ndarray,
    volumes: np.ndarray,
    prices: np.ndarray,
    side: np.ndarray,
) -> tuple[int, int, float]:
    """The segment `start:stop` whose residues, by changing sides, give the cheapest cut; and its cost.

    The contacts of residue i with later ones are `rows[i]:rows[i + 1]` of `partners` and `strengths`.
    """
    length = len(side)
    breaks = np.zeros(length)  # what moving a residue alone would break, less what that would mend
    broken_now = 0.0
    for i in range(length):
        for contact in range(rows[i], rows[i + 1]):
            j, strength = partners[contact], strengths[contact]
            intact = side[i] == side[j]
            broken_now += 0 if intact else strength
            breaks[i] += strength if intact else -strength
            breaks[j] += strength if intact else -strength
    total, volume_now, size_now = volumes.sum(), volumes[side].sum(), side.sum()

    best = (0, 0, np.inf)
    for start in range(length - 1, -1, -1):
        # A contact stays as it is if both its ends move. `breaks` has counted it twice.
        for contact in range(rows[start], rows[start + 1]):
            j, strength = partners[contact], strengths[contact]
            breaks[j] -= 2 * strength if side[start] == side[j] else -2 * strength
        if 0 < start < _SHORTEST_SEGMENT:
            continue
        broken, volume, size = broken_now, volume_now, size_now
        for last in range(start, length):
            arriving = -1 if side[last] else 1
            broken += breaks[last]
            volume += arriving * volumes[last]
            size += arriving
            stop = last + 1
            if stop - start < _SHORTEST_SEGMENT or 0 < length - stop < _SHORTEST_SEGMENT:
                continue
            if prices[size] < np.inf:
                densities = volume * (total - volume) / (size * (length - size))
                cost = max(broken, 0.0) * prices[size] / densities  # rounding can leave less than nothing
                if cost < best[2]:
                    best = (start, stop, cost)
    return best
