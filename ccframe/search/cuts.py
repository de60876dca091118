"""Where a map comes apart most easily: a normalised cut whose sides may have several segments."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

SHORTEST_SIDE = 25  # residues: a zinc finger

_CONTACTS_PER_RESIDUE = 4  # a prediction's weaker ones are noise, which would glue its domains together
_NEIGHBOURS = 3  # residues closer than this along the chain touch in any conformation
_BOND = 0.5  # what breaking the chain costs, in units of an average residue's contacts
_SCRAP = 14  # residues
_MOST_PLACES = 400  # to try at once; a longer chain is cut between blocks first
_PROGRESS = 0.95  # moving one more segment across must bring the cost down to this share
_FURTHER_GAIN = 0.3  # and all such moves together to this one, or the cut with the fewest segments stands
_ANCHOR_SHARE = 0.9  # of an anchor stays on one side
_ANCHORED = 0.2  # a residue with this share of a typical weight in the anchor adds nothing to the other side


class Cut(NamedTuple):
    side: np.ndarray  # a mask of the residues on one side
    cost: float  # the share of its contacts that each side loses, summed: 0 for two separate bodies


def cheapest_cut(weights: np.ndarray, anchor: np.ndarray | None = None) -> Cut | None:
    """None if the map has no two sides that are large enough.

    `anchor` weighs residues that are known to belong together. They stay on one side, and the cost is then
    about twice the share that the other side loses.
    """
    n = len(weights)
    if n < 2 * SHORTEST_SIDE or not (graph := _graph(weights)).any():
        return None
    volumes = graph.sum(axis=0) + graph.sum(axis=1)
    if anchor is None or not anchor.any():
        anchor = np.zeros(n)
    else:
        volumes[anchor > _ANCHORED * (anchor @ anchor) / anchor.sum()] = 0
    masses = np.array([np.ones(n), volumes, anchor])
    graph[np.arange(n - 1), np.arange(1, n)] = _BOND
    step = -(-n // _MOST_PLACES)
    cut = _cut_at(np.arange(0, n, step), graph, masses)
    if cut and step > 1:
        nearby = np.flatnonzero(np.diff(cut.side))[:, None] + np.arange(1 - step, step + 2)
        cut = _cut_at(np.union1d([0], nearby.clip(0, n - 1)), graph, masses)
    if cut is None:
        return None
    # A few residues at an end of the chain stay with their neighbours, whatever they touch.
    cut.side[:_SCRAP], cut.side[-_SCRAP:] = cut.side[_SCRAP], cut.side[-_SCRAP - 1]
    return cut if SHORTEST_SIDE <= cut.side.sum() <= n - SHORTEST_SIDE else None


def _graph(weights: np.ndarray) -> np.ndarray:
    """The upper triangle of the strongest weights, squared as in r_c, and scaled to 1 for each residue."""
    graph = np.triu(weights, _NEIGHBOURS).clip(min=0)
    if (strongest := np.sort(graph[graph > 0])[-_CONTACTS_PER_RESIDUE * len(graph) :]).size:
        graph = np.where(graph >= strongest[0], graph / strongest[-1], 0) ** 2
        graph *= len(graph) / (2 * graph.sum())
    return graph


def _cut_at(places: np.ndarray, graph: np.ndarray, masses: np.ndarray) -> Cut | None:
    """Only before these residues. The rows of `masses` are each residue's size, volume and anchor weight."""
    sizes = np.diff(places, append=len(graph))
    if len(places) < len(graph):
        graph = np.add.reduceat(np.add.reduceat(graph, places, axis=1), places)
        masses = np.add.reduceat(masses, places, axis=1)
    graph = graph + graph.T
    simplest = best = _flip_a_segment(graph, masses, np.zeros(len(places), bool))
    if simplest.cost == np.inf:
        return None
    while (further := _flip_a_segment(graph, masses, best.side)).cost < _PROGRESS * best.cost:
        best = further
    side, cost = best if best.cost < _FURTHER_GAIN * simplest.cost else simplest
    return Cut(side.repeat(sizes), cost)


def _flip_a_segment(graph: np.ndarray, masses: np.ndarray, side: np.ndarray) -> Cut:
    """The cheapest cut that moving one segment across gives. Entry [a, b] below is for the segment a:b."""
    sign = np.where(side, -1.0, 1.0)
    sums = np.pad((graph * sign * sign[:, None]).cumsum(axis=0).cumsum(axis=1), (1, 0))
    within = sums.diagonal() + sums.diagonal()[:, None] - 2 * sums
    broken = graph[side][:, ~side].sum() + sums[-1] - sums[-1, :, None] - within

    moved, totals = np.pad((masses * sign).cumsum(axis=1), ((0, 0), (1, 0))), masses.sum(axis=1)
    held = (masses @ side)[:, None, None] + moved[:, None, :] - moved[:, :, None]
    other = totals[:, None, None] - held
    if totals[2]:  # an anchor is known to be a domain, so only the other side is in question
        size, volume, anchored = np.where(held[2] < other[2], held, other)
        allowed = anchored <= (1 - _ANCHOR_SHARE) * totals[2]
        shared = np.minimum(volume / 2, totals[0] - size)  # or a long chain would be peeled domain by domain
    else:
        volume = np.minimum(held[1], other[1])
        allowed, shared = True, held[1] * other[1] / totals[1]
    allowed &= (np.minimum(held[0], other[0]) >= SHORTEST_SIDE) & (volume >= SHORTEST_SIDE / 2)
    costs = np.divide(broken, shared, out=np.full(broken.shape, np.inf), where=np.triu(allowed, 1))
    start, stop = np.unravel_index(costs.argmin(), costs.shape)
    flipped = side.copy()
    flipped[start:stop] ^= True
    return Cut(flipped, float(costs[start, stop]))
