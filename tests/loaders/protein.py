"""A made-up protein, and the files that programs would write about it."""

import numpy as np

import ccframe
from ccframe.inputs import LoadOptions, Source, load_source

SEQUENCE = "MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQAPILSRV"
LENGTH = len(SEQUENCE)
NAMES = dict(
    zip(
        "ACDEFGHIKLMNPQRSTVWY",
        "ALA CYS ASP GLU PHE GLY HIS ILE LYS LEU MET ASN PRO GLN ARG SER THR VAL TRP TYR".split(),  # noqa: SIM905
        strict=True,
    )
)


def _helical_hairpin():
    turn = np.arange(LENGTH // 2)
    up = np.c_[2.3 * np.cos(turn * 1.745), 2.3 * np.sin(turn * 1.745), 1.5 * turn]
    down = up[::-1] * (-1, 1, 1) + (2 * up[-1, 0] + 3.8, 0, 0)
    down[1:, 0] += np.minimum(np.arange(1, LENGTH // 2) * 0.3, 5)
    return np.r_[up, down].round(3)


CA = _helical_hairpin()
DISTANCES = np.linalg.norm(CA[:, None] - CA, axis=2)
OFF_DIAGONAL = 1 - np.eye(LENGTH)
PROBABILITIES = (OFF_DIAGONAL * (0.001 + 0.99 / (1 + np.exp(1.2 * (DISTANCES - 6))))).round(4)
_noise = np.triu(np.random.default_rng(0).normal(0.2, 0.04, DISTANCES.shape), 1)
COUPLINGS = (_noise + _noise.T + 0.4 * PROBABILITIES).round(4)
PAIRS = [(i, j) for i in range(LENGTH) for j in range(i + 1, LENGTH)]


def read_all(content, name="x", **options):
    data = content.encode() if isinstance(content, str) else content
    return load_source(Source(name.partition(".pdb")[0], name, data), LoadOptions(**options))


def read(content, name="x", **options):
    (protein,) = read_all(content, name, **options)
    assert isinstance(protein, ccframe.Map)
    return protein


def rows(template, matrix=PROBABILITIES, base=1):
    """A line for each pair, from a template with i, j, their letters a and b, and the value v."""
    return "".join(
        template.format(i=i + base, j=j + base, a=SEQUENCE[i], b=SEQUENCE[j], v=matrix[i, j]) + "\n"
        for i, j in PAIRS
    )


def text_matrix(matrix, delimiter=" ", end=""):
    return "".join(delimiter.join(map(str, row)) + end + "\n" for row in matrix.tolist())


def distogram(edges):
    """All of each pair's probability in the bin of its true distance."""
    return np.eye(len(edges) + 1, dtype=np.float32)[np.digitize(DISTANCES, edges)]


def atom(number, xyz, name="CA", residue="ALA", chain="A", record="ATOM", altloc=" ", code=" ", b=0.0):
    x, y, z = xyz
    return (
        f"{record:<6}{1:5d}  {name:<3}{altloc}{residue:>3} {chain}{number:4d}{code}   "
        f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00{b:6.2f}\n"
    )


def trace(chain="A", first=1, shift=0.0, b=(0.0,) * LENGTH):
    return "".join(
        atom(first + at, CA[at] + shift, residue=NAMES[letter], chain=chain, b=b[at])
        for at, letter in enumerate(SEQUENCE)
    )
