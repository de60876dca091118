"""Domains as people really have them: cut short, without their loops, with tails, or in a longer chain."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ccframe.model import Map
from ccframe.model.beta_carbons import from_trace
from ccframe.model.pairwise import letters


class Altered(NamedTuple):
    map: Map
    origins: np.ndarray  # each residue's position in the domain, or -1

    @classmethod
    def whole(cls, protein: Map) -> Altered:
        return cls(protein, np.arange(len(protein)))

    def take(self, positions: np.ndarray) -> Altered:
        return Altered(self.map.take(positions), self.origins[positions])


def structure_of(ca: np.ndarray, cb: np.ndarray, sequence: str | None = None) -> Map:
    return Map("altered", "coordinates", ca=ca, cb=cb, sequence=sequence)


def atoms_of(structure: Map) -> np.ndarray:
    """CA and CB, 2 by n by 3."""
    return np.array([structure.ca, structure.cb])


def shaken(structure: Map, random: Generator) -> Map:
    """A measured CB lies a little way from one built on a CA trace, and two crystals differ."""
    ca, cb = atoms_of(structure)
    return structure_of(ca, cb + random.normal(0, random.uniform(0, 0.3), cb.shape), structure.sequence)


def mirrored(structure: Map, random: Generator) -> Map:
    """With all its atoms, or as a CA trace, on which a reader builds the CB atoms of L-amino acids."""
    ca, cb = -atoms_of(structure)
    return structure_of(ca, cb if random.random() < 0.5 else from_trace(ca), structure.sequence)


def fragment(domain: Altered, random: Generator, least: float = 0.45) -> Altered:
    n = len(domain.map)
    size = max(round(n * random.uniform(least, 0.9)), min(n, 12))
    return domain.take(np.arange(size) + random.integers(n - size + 1))


def lobes(domain: Altered) -> list[Altered]:
    """The sides of its cheapest cut. They pack as a real chain's domains do, and tighter than `docked`."""
    n, before = len(domain.map), np.arange(1, len(domain.map))
    later = np.triu(domain.map.to_dense())
    broken = (later.sum(axis=1) - later.sum(axis=0)).cumsum()[:-1]
    costs = np.where(np.minimum(before, n - before) < 30, np.inf, broken / np.sqrt(before * (n - before)))
    sides = np.split(np.arange(n), [costs.argmin() + 1])
    return [domain.take(side) for side in sides if 30 <= len(side) <= 0.7 * n]


def without_loops(domain: Altered, random: Generator) -> Altered:
    """Up to 35% of the residues are gone in short runs, mostly exposed ones: left out, or masked."""
    n, gone = len(domain.map), np.zeros(len(domain.map), bool)
    exposure = 1 / (
        1 + np.triu(domain.map.to_dense(), 0).sum(axis=0) + np.triu(domain.map.to_dense()).sum(axis=1)
    )
    share = random.uniform(0.05, 0.35)
    while gone.mean() < share:
        middle, reach = random.choice(n, p=exposure / exposure.sum()), random.integers(1, min(8, n // 12 + 2))
        gone[max(middle - reach, 0) : middle + reach + 1] = True
    if domain.map.kind != "coordinates" or random.random() < 0.6:
        return domain.take(np.flatnonzero(~gone))
    masked = np.where(gone[:, None], np.nan, atoms_of(domain.map))
    return Altered(
        structure_of(masked[0], masked[1], domain.map.sequence), np.where(gone, -1, domain.origins)
    )


def with_tails(domain: Altered, random: Generator) -> Altered:
    """Disordered ends, which have no coordinates."""
    ends = tuple(random.integers(0, len(domain.map) // 2 + 10, 2).tolist())
    atoms = np.pad(atoms_of(domain.map), [(0, 0), ends, (0, 0)], constant_values=np.nan)
    sequence = "X" * ends[0] + letters(domain.map) + "X" * ends[1]
    return Altered(
        structure_of(atoms[0], atoms[1], sequence), np.pad(domain.origins, ends, constant_values=-1)
    )


def docked(domain: Altered, other: Map, random: Generator) -> Altered:
    """One chain of both, touching, with the other before the domain, after it or inserted."""
    own, added = atoms_of(domain.map), atoms_of(other)
    way = random.normal(size=3)
    way /= np.linalg.norm(way)
    added = added - np.nanmean(added[1], axis=0) + np.nanmean(own[1], axis=0)
    # How far the other must move for each pair of residues to stop clashing. A few may go on clashing.
    apart = own[1][:, None] - added[1]
    along = apart @ way
    room = 5.5**2 - (np.square(apart).sum(axis=2) - along**2)
    needed = np.sort((along + np.sqrt(room.clip(min=0)))[room > 0])
    added = added + way * (needed[-min(int(random.integers(1, 12)), len(needed))] if needed.size else 0)
    n = len(domain.map)
    at = random.choice([0, n, int(random.integers(n))], p=[0.45, 0.45, 0.1])
    atoms = np.concatenate([own[:, :at], added, own[:, at:]], axis=1)
    chain = structure_of(
        atoms[0], atoms[1], letters(domain.map)[:at] + letters(other) + letters(domain.map)[at:]
    )
    return Altered(chain, np.insert(domain.origins, at, np.full(len(other), -1)))


def anyhow(domain: Altered, random: Generator) -> Altered:
    """One of the ways in which a single domain is less than clean."""
    draw = random.random()
    if draw < 0.55:
        return fragment(domain, random)
    if draw < 0.88 or domain.map.kind != "coordinates":
        return without_loops(domain, random)
    return with_tails(domain, random)
