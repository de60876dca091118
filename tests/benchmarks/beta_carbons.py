"""Fits the table that places CB on a CA trace to half of a set of structures, and judges it on the rest.

python -m tests.benchmarks.beta_carbons FOLDER_OF_FULL_ATOM_STRUCTURES
"""

import sys
from dataclasses import replace

import numpy as np

import ccframe
from ccframe.model.beta_carbons import from_trace, local_shapes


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
