"""Imitations of predicted maps, made from structures, since real ones are too few to fit on."""

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from scipy.special import expit

from ccframe import Map


def _field(n, width, random):
    """Symmetric noise of unit variance that is smooth over `width` residues."""
    noise = gaussian_filter(random.standard_normal((n, n), np.float32), width)
    noise += noise.T
    return noise / noise.std()


def _moved(structure, spread, random):
    """CB distances after stretches of the chain have drifted by about `spread` Å."""
    drift = gaussian_filter1d(random.standard_normal(structure.cb.shape), 3, axis=0)
    moved = structure.cb + spread * drift / drift.std() + random.normal(0, 0.3, drift.shape)
    return np.nan_to_num(Map("", "coordinates", ca=moved, cb=moved).distance_matrix(), nan=99)


def probabilities(structure, random):
    """Like a neural predictor's output: sure of short-range contacts, blurred and patchy far away."""
    n, badness = len(structure), random.uniform(0, 1.4)
    far = np.log1p(abs(np.subtract.outer(np.arange(n), np.arange(n))) / 4).clip(max=2.5) / 2.5
    sharp = expit(8 - _moved(structure, 1.2 * badness, random))
    burial = (sharp * far**2).sum(axis=0)
    burial /= burial.mean() + 1e-6
    vague = np.outer(burial, burial) * (gaussian_filter(sharp * far**2, 2.5) + 0.04 * badness)
    blur = random.uniform(0.3, 0.8) * badness**0.5 * far
    mixed = ((1 - blur) * sharp + blur * vague).clip(1e-4, 0.995)
    noise = 1.1 * _field(n, 4, random) + 0.5 * _field(n, 0.5, random) - 0.7
    odds = np.log(mixed / (1 - mixed)) + (0.3 + 1.5 * badness) * far * noise
    return Map(structure.id, "probabilities", scores=expit(odds))


def couplings(structure, random):
    """Like coevolution's: a sample of the closest contacts among scattered false ones."""
    n = len(structure)
    signal = expit(1.2 * (6.5 - _moved(structure, 0.3, random))) * np.exp(0.8 * _field(n, 0, random))
    signal -= 0.25 * (np.tril(np.triu(signal, -4), 4))
    noise = _field(n, 0, random) * np.exp(0.2 * _field(n, 3, random))
    return Map(structure.id, "couplings", scores=random.uniform(1, 6) * signal + noise)


def contact_list(structure, random):
    """A bare list of contacts, often without the short-range ones or cut to the best few."""
    if random.random() < 0.5:
        weights = (_moved(structure, 0.1, random) < 8).astype(float)
    else:
        weights = np.triu(probabilities(structure, random).scores, 3)
        weights[weights < np.sort(weights, axis=None)[-int(random.uniform(1, 4) * len(weights))]] = 0
    weights = np.triu(weights, random.choice([3, 6, 6]))
    return Map(structure.id, "weights", scores=weights + weights.T)


def degrade(structure, random):
    return random.choice([probabilities, couplings, contact_list], p=[0.55, 0.25, 0.2])(structure, random)
