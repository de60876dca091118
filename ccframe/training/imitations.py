"""Imitations of predicted maps, made from structures, since real ones are too few to fit on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from scipy.spatial.distance import cdist
from scipy.special import expit

from ccframe.model import Map
from ccframe.model.beta_carbons import from_trace


def _field(n: int, width: float, random: Generator) -> np.ndarray:
    """Symmetric noise of unit variance that is smooth over `width` residues."""
    noise = gaussian_filter(random.standard_normal((n, n), np.float32), width)
    noise += noise.T
    return noise / noise.std()


def _moved(structure: Map, spread: float, random: Generator) -> np.ndarray:
    """CB distances after stretches of the chain have drifted by about `spread` Å."""
    drift = gaussian_filter1d(random.standard_normal((len(structure), 3)), 3, axis=0)
    moved = structure.cb + spread * drift / drift.std() + random.normal(0, 0.3, drift.shape)
    return np.nan_to_num(cdist(moved, moved).astype(np.float32), nan=99)


def _separations(n: int) -> np.ndarray:
    return abs(np.subtract.outer(np.arange(n), np.arange(n)))


def _best(scores: np.ndarray, per_residue: float) -> np.ndarray:
    count = min(max(int(2 * per_residue * len(scores)), 2), scores.size)
    return np.where(scores >= np.partition(scores, -count, axis=None)[-count], scores, 0)


def probabilities(structure: Map, random: Generator) -> Map:
    """Like a neural predictor's output: sure of short-range contacts, blurred and patchy far away."""
    n, badness = len(structure), random.uniform(0, 1.5)
    separations = _separations(n)
    far = np.log1p(separations / 4).clip(max=2.5) / 2.5
    sharp = expit(8 - _moved(structure, 1.2 * badness, random))
    burial = (sharp * far**2).sum(axis=0)
    burial /= burial.mean() + 1e-6
    vague = np.outer(burial, burial) * (gaussian_filter(sharp * far**2, 2.5) + 0.04 * badness)
    blur = random.uniform(0.3, 0.8) * badness**0.5 * far
    mixed = (1 - blur) * sharp + blur * vague
    if random.random() < 0.3:  # older predictors give some chance to any two buried or nearby residues
        guess = np.outer(burial, burial) ** 0.5 * (1 + separations / 6) ** -random.uniform(0, 1)
        mixed = random.uniform(0.4, 1) * mixed + random.uniform(0.03, 0.5) * guess
    mixed = mixed.clip(1e-4, 0.995)
    noise = 1.1 * _field(n, 4, random) + 0.5 * _field(n, 0.5, random) - 0.7
    odds = np.log(mixed / (1 - mixed)) + (0.3 + 1.5 * badness) * far * noise
    listed = separations >= random.choice([0, 0, 5, 6])
    return Map(structure.id, "probabilities", scores=expit(odds) * listed)


def couplings(structure: Map, random: Generator) -> Map:
    """Like coevolution's: a sample of the closest contacts among scattered false ones."""
    n = len(structure)
    signal = expit(1.2 * (6.5 - _moved(structure, 0.3, random))) * np.exp(0.8 * _field(n, 0, random))
    signal -= 0.25 * (_separations(n) <= 4) * signal
    noise = _field(n, 0, random) * np.exp(0.2 * _field(n, 3, random))
    scores = (random.uniform(0.8, 6) * signal + noise) * (_separations(n) >= random.choice([0, 0, 5, 6]))
    if random.random() < 0.3:
        scores = _best(scores, random.uniform(0.3, 2))
    return Map(structure.id, "couplings", scores=scores)


def contact_list(structure: Map, random: Generator) -> Map:
    """A bare list of contacts, often without the short-range ones or cut to the best few."""
    listed = _separations(len(structure)) >= random.choice([3, 6, 6, 6, 12])
    if random.random() < 0.3:
        return Map(structure.id, "weights", scores=(_moved(structure, 0.1, random) < 8) * listed)
    per_residue = np.exp(random.uniform(np.log(0.2), np.log(5)))
    weights = _best(probabilities(structure, random).scores * listed, per_residue)
    return Map(structure.id, "weights", scores=weights > 0 if random.random() < 0.3 else weights)


def distances(structure: Map, random: Generator) -> Map:
    """Predicted between CA or CB atoms, often only up to some limit."""
    atoms = replace(structure, cb=structure.ca) if random.random() < 0.3 else structure
    spread = random.uniform(0, 1.5)
    matrix = _moved(atoms, spread, random) * (1 + 0.08 * spread * _field(len(atoms), 3, random).clip(-3, 3))
    return Map(structure.id, "distances", distances=matrix.clip(max=random.choice([15, 22, 99])))


def imitation(structure: Map, random: Generator) -> Map:
    kinds = [probabilities, couplings, contact_list, distances]
    return kinds[random.choice(len(kinds), p=[0.42, 0.3, 0.2, 0.08])](structure, random)


def nonsense(structure: Map, random: Generator) -> Map:
    """A map of no domain: a shuffle of this one, a lone helix, or flat, fading, noisy or nearly empty."""
    draw, n = random.random(), int(np.exp(random.uniform(np.log(10), np.log(700))))
    if draw < 0.1:
        turns = np.radians(100) * np.arange(min(n, 120))
        helix = np.column_stack([2.3 * np.cos(turns), 2.3 * np.sin(turns), 0.86 * turns])
        return Map("helix", "coordinates", ca=helix, cb=from_trace(helix))
    if draw < 0.3:
        pieces = np.array_split(
            np.arange(len(structure)), max(len(structure) // int(random.integers(1, 7)), 2)
        )
        order = np.concatenate([pieces[number] for number in random.permutation(len(pieces))])
        return imitation(structure, random).take(order)
    fading = (1 + _separations(n) / random.uniform(1, 10)) ** -random.choice([0, random.uniform(0, 2)])
    odds = random.uniform(-5, 2) + random.choice([0, random.uniform(0, 3)]) * _field(
        n, random.uniform(0, 3), random
    )
    scores = expit(odds) * fading**0.7
    if random.random() < 0.4:
        scores = _best(
            np.exp(_field(n, random.uniform(0, 2), random)) * fading * (_separations(n) > 2),
            10 ** random.uniform(-2.5, 0.5),
        )
        scores /= scores.max()
    return Map("nonsense", "probabilities", scores=scores)
