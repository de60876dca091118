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
from ccframe.model.letters import AMINO_ACIDS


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
    made = kinds[random.choice(len(kinds), p=[0.42, 0.3, 0.2, 0.08])](structure, random)
    return replace(made, sequence=structure.sequence)


def monotonous(length: int, random: Generator) -> str:
    """Letters of low complexity: a few amino acids, often in a loose period such as a coiled coil's."""
    shares = random.dirichlet(np.full(len(AMINO_ACIDS), random.uniform(0.1, 0.4))) * 0.85 + 0.15 / len(
        AMINO_ACIDS
    )
    letters = random.choice(list(AMINO_ACIDS), length, p=shares)
    period = np.resize(letters[: random.choice([3, 7, 7, 14])], length)
    return "".join(np.where(random.random(length) < random.uniform(0, 0.7), period, letters))


def scrambled(structure: Map, random: Generator) -> Map:
    """An imitation whose short pieces are in another order, or that has only short-range contacts."""
    n, made = len(structure), imitation(structure, random)
    if made.scores is not None and random.random() < 0.5:
        return replace(made, scores=made.scores * (_separations(n) < random.integers(5, 30)))
    pieces = np.array_split(np.arange(n), max(n // int(random.integers(1, 7)), 2))
    return made.take(np.concatenate([pieces[number] for number in random.permutation(len(pieces))]))


def coiled_coil(length: int, random: Generator) -> Map:
    """One helix, or two that run side by side in opposite ways, by Crick's equations."""
    strands, radius = list[np.ndarray](), random.uniform(4.4, 5.4)
    for count in [length] if length < 110 or random.random() < 0.5 else [length // 2, length - length // 2]:
        steps = np.arange(count) - count / 2
        major, minor = np.radians(-3.6) * steps, np.radians(102.86) * steps + random.normal(0.7, 0.2)
        across, along = radius + 2.26 * np.cos(minor), 2.26 * np.sin(minor)
        x, y = across * np.cos(major) - along * np.sin(major), across * np.sin(major) + along * np.cos(major)
        strands.append(np.column_stack([x, y, 1.48 * steps + 0.2 * along]) * ((-1, 1, -1) if strands else 1))
    trace = np.concatenate(strands) + random.normal(0, 0.1, (length, 3))
    heptads = ("LLIVAEKQM" if place % 7 in (0, 3) else "EEKKQRADSLN" for place in range(length))
    letters = "".join(each[random.integers(len(each))] for each in heptads)
    return Map("coil", "coordinates", ca=trace, cb=from_trace(trace), sequence=letters)


def nonsense(structure: Map, random: Generator) -> Map:
    """A map of no domain: a shuffle of this one, a coiled coil, or flat, fading, noisy or nearly empty."""
    draw, n = random.random(), int(np.exp(random.uniform(np.log(10), np.log(700))))
    if draw < 0.35:
        coil = coiled_coil(min(n + 10, 400), random)
        return coil if random.random() < 0.6 else imitation(coil, random)
    if draw < 0.5:
        return replace(scrambled(structure, random), sequence=None)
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
    letters = monotonous(n, random) if random.random() < 0.5 else "".join(random.choice(list(AMINO_ACIDS), n))
    return Map("nonsense", "probabilities", scores=scores, sequence=letters)
