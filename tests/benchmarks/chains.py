"""Queries whose domains are known, and the domains that a search reports."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from ccframe import Map

TOUCHING = 4.0  # Å, between the closest CA atoms of two joined domains


class Chain(NamedTuple):
    map: Map
    domains: list[Map]  # with their labels
    owners: np.ndarray  # for each residue, which domain it is of


def assemble(domains, order=None):
    """`order` rearranges the residues, which are otherwise those of one domain after another."""
    owners = np.repeat(np.arange(len(domains)), list(map(len, domains)))
    order = slice(None) if order is None else order
    ca, cb = (np.vstack([getattr(each, atom) for each in domains])[order] for atom in ("ca", "cb"))
    return Chain(Map("+".join(each.id for each in domains), "coordinates", ca, cb), domains, owners[order])


def join(host, guest, rng, inserted):
    """The guest is turned at random, and moved toward the host from a random side until they touch."""
    turn, side = Rotation.random(random_state=rng), Rotation.random(random_state=rng).apply([1, 0, 0])
    ca, cb = (turn.apply(atoms - guest.ca.mean(0)) + host.ca.mean(0) for atoms in (guest.ca, guest.cb))
    distance = 300.0
    while distance > 0 and (gap := cdist(host.ca, ca + distance * side).min() - TOUCHING) > 0.1:
        distance -= gap
    moved = Map(guest.id, "coordinates", ca + distance * side, cb + distance * side, label=guest.label)
    at = rng.integers(len(host) // 4, 3 * len(host) // 4) if inserted else len(host)
    return assemble([host, moved], np.r_[:at, len(host) : len(host) + len(guest), at : len(host)])


def ranges(hits):
    return [text for _, text in sorted(set(zip(*map(hits.values, ("domain", "domain_range")), strict=True)))]


def reported_owners(hits):
    owners = np.zeros(len(hits.query), int)
    for domain, text in enumerate(ranges(hits)):
        for segment in text.split(","):
            start, stop = map(int, segment.split("-"))
            owners[start - 1 : stop] = domain
    return owners


def positions_of(text):
    """Of a range such as 1-80,150-200 that counts from 1."""
    ends = (map(int, segment.split("-")) for segment in text.split(","))
    return np.concatenate([np.arange(first - 1, last) for first, last in ends])


def iou(true, found):
    """Intersection over union of paired domains, weighed by the true sizes. Other residues do not count."""
    true = [set(each.tolist()) for each in true]
    assigned = set().union(*true)
    found = [assigned.intersection(each.tolist()) for each in found] or [set()]
    overlaps = np.array([[len(a & b) / len(a | b) for b in found] for a in true])
    paired = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
    return sum(len(true[i]) * overlaps[i, k] for i, k in paired) / len(assigned)
