"""Fits the table that places CB on a CA trace to half of a set of structures, and judges it on the rest.

python -m tests.benchmarks.beta_carbons FOLDER_OF_FULL_ATOM_STRUCTURES
"""

import sys
from dataclasses import replace

import numpy as np

import ccframe
from ccframe.model.beta_carbons import LONGEST_STEP, from_trace


def local_shapes(ca: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each residue's three axes, NaN without both its bonds, and eight numbers for the chain around it.

    They are 1, the cosine between its two bonds, and in its axes the bond before and the bond after those.
    """
    steps = np.diff(ca, axis=0)
    bonds = np.full((len(ca) + 3, 3), np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        lengths = _lengths(steps)
        bonds[2:-2] = np.where(lengths < LONGEST_STEP, steps / lengths, np.nan)
        before, into, out, after = bonds[:-3], bonds[1:-2], bonds[2:-1], bonds[3:]
        frames = _unit(np.stack([into - out, np.cross(into, out), into + out], axis=1))
    shapes = np.ones((len(ca), 8))
    shapes[:, 1] = np.einsum("ni,ni->n", into, out)
    shapes[:, 2:5] = np.einsum("nij,nj->ni", frames, before)
    shapes[:, 5:] = np.einsum("nij,nj->ni", frames, after)
    return frames, np.where(np.isfinite(shapes), shapes, 0)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / _lengths(vectors)


def is_glycine(protein):
    return np.array(list(protein.sequence)) == "G"


def fit(proteins):
    shapes, offsets = [], []
    for protein in proteins:
        frames, shape = local_shapes(protein.ca)
        offset = np.einsum("nij,nj->ni", frames, protein.cb - protein.ca)
        usable = np.isfinite(offset).all(axis=1) & ~is_glycine(protein)
        shapes.append(shape[usable])
        offsets.append(offset[usable])
    return np.linalg.lstsq(np.concatenate(shapes), np.concatenate(offsets))[0]


def mean_congruence(proteins, place):
    values = []
    for protein in proteins:
        built = replace(protein, cb=np.where(is_glycine(protein)[:, None], protein.ca, place(protein.ca)))
        maps = protein.to_dense("binary"), built.to_dense("binary")
        if maps[0].any() and maps[1].any():
            values.append(ccframe.congruence(*maps))
    return np.mean(values)


if __name__ == "__main__":
    everything = ccframe.load_all(sys.argv[1])
    training, held_out = everything[::2], everything[1::2]
    print(np.array2string(fit(training), precision=3, suppress_small=True, separator=", "))
    print(f"r_c of the binary map with the measured one, on {len(held_out)} other structures:")
    print(f"  CA for CB      {mean_congruence(held_out, lambda ca: ca):.3f}")
    print(f"  built CB       {mean_congruence(held_out, from_trace):.3f}")
