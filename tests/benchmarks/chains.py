"""Queries whose domains are known, and the domains that a search reports."""

from collections import defaultdict
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from ccframe import Map

TOUCHING = 4.0  # Å, between the closest CA atoms of two joined domains
LINKED = 4.5  # Å, from the last CA of one domain to the first of the next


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


def joined_pairs(domains, seed=0):
    """Each domain once. In every third pair, one is inserted in the middle half of the other."""
    rng = np.random.default_rng(seed)
    shuffled = [domains[index] for index in rng.permutation(len(domains))]
    pairs = zip(shuffled[::2], shuffled[1::2], strict=False)
    return [join(*pair, rng, inserted=number % 3 == 2) for number, pair in enumerate(pairs)]


def natural_chains(library, seed=0):
    """Real chains in random order, put together again from those of their domains that follow each other."""
    ids = defaultdict(list)
    for id in library.ids:
        if id[5] != "." and id[6].isdigit():  # d1a5za2 is the second domain of chain A of 1a5z
            ids[id[:6]].append(id)
    groups = [group for group in ids.values() if 2 <= len(group) <= 4]
    for index in np.random.default_rng(seed).permutation(len(groups)):
        for domains in permutations([library[id] for id in groups[index]]):
            if all(np.linalg.norm(a.ca[-1] - b.ca[0]) < LINKED for a, b in pairwise(domains)):
                yield assemble(list(domains))
                break


def ranges(hits):
    return [text for _, text in sorted(set(zip(*map(hits.values, ("domain", "domain_range")), strict=True)))]


def reported_owners(hits):
    owners = np.zeros(len(hits.query), int)
    for domain, text in enumerate(ranges(hits)):
        for segment in text.split(","):
            start, stop = map(int, segment.split("-"))
            owners[start - 1 : stop] = domain
    return owners
