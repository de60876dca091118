"""Plain enumeration, and the supplement's worked example, to hold the statistics against."""

from itertools import combinations

import numpy as np
from hypothesis import strategies as st

EXAMPLE_X = np.array([[0, 1, 2], [1, 0, 3], [2, 3, 0]])
EXAMPLE_Y = np.array([[0, 4, 5, 6], [4, 0, 7, 8], [5, 7, 0, 9], [6, 8, 9, 0]])
EXAMPLE_ALIGNMENT = [(0, 1), (2, 2)]


def random_symmetric(size, seed=0, density=1.0, diagonal=True, signed=True):
    random = np.random.default_rng([seed, size])
    values = random.uniform(-1 if signed else 0, 1, (size, size))
    upper = np.triu(values * (random.random((size, size)) < density), 0 if diagonal else 1)
    return upper + np.triu(upper, 1).T


def matrices(largest):
    return st.builds(
        random_symmetric,
        st.integers(1, largest),
        st.integers(0, 1000),
        st.sampled_from([0.4, 1.0]),
        st.booleans(),
        st.booleans(),
    ).filter(np.any)


def all_alignments(m, n):
    for size in range(min(m, n) + 1):
        for rows in combinations(range(m), size):
            for columns in combinations(range(n), size):
                yield list(zip(rows, columns, strict=True))


def plain_rc(x, y, alignment):
    trace = sum(x[i, j] * y[k, l] for i, k in alignment for j, l in alignment)
    return trace / np.linalg.norm(x) / np.linalg.norm(y)


def all_scores(x, y):
    return np.array([plain_rc(x, y, alignment) for alignment in all_alignments(len(x), len(y))])
