"""Aligning chains by the contacts that they share, within themselves and with each other.

An alignment is an array of `partners`: for each residue of the query the template's, or -1.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ccframe.plugin.jit import inner_kernel, kernel


class Graph(NamedTuple):
    """An assembly's weights: residue i has the entries `rows[i]:rows[i + 1]`."""

    rows: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray
    owners: np.ndarray  # by residue: its chain
    codes: np.ndarray  # by residue: its letter


@kernel
def realign(
    x: Graph,
    y: Graph,
    own: np.ndarray,
    other: np.ndarray,
    partners: np.ndarray,
    letters: np.ndarray,
    gap: float,
) -> bool:
    """Give the residues `own` their best local alignment to `other`, and say whether that changed them.

    A pair gains its entry of X P Y, where P is `partners` and need not be increasing, and that of `letters`.
    """
    columns = np.full(len(y.owners), len(other), np.int32)  # the last one takes what falls outside
    columns[other] = np.arange(len(other))
    gains = np.empty(len(other) + 1, np.float32)
    # The best score of an alignment that ends in this pair, and of one that ends here or before.
    ending, so_far = np.zeros((2, len(own) + 1, len(other) + 1), np.float32)
    for a, i in enumerate(own):
        for b, k in enumerate(other):
            gains[b] = letters[x.codes[i], y.codes[k]]
        for entry in range(x.rows[i], x.rows[i + 1]):
            l, weight = partners[x.neighbours[entry]], x.weights[entry]
            if l >= 0:
                for theirs in range(y.rows[l], y.rows[l + 1]):
                    gains[np.uint64(columns[np.uint64(y.neighbours[theirs])])] += weight * y.weights[theirs]
        for b in range(len(other)):
            ending[a + 1, b + 1] = gains[b] + max(ending[a, b], so_far[a, b] - np.float32(gap), np.float32(0))
        best = np.float32(0)
        for b in range(1, len(other) + 1):
            so_far[a + 1, b] = best = max(best, max(ending[a + 1, b], so_far[a, b]))
    before = partners[own]
    partners[own] = -1
    a, b, is_gap = len(own), len(other), True
    while so_far[a, b] > 0 if is_gap else ending[a, b] > 0:
        if is_gap and ending[a, b] < so_far[a, b]:
            a, b = (a - 1, b) if so_far[a - 1, b] == so_far[a, b] else (a, b - 1)
            continue
        a, b = a - 1, b - 1
        partners[own[a]] = other[b]
        is_gap = so_far[a, b] - np.float32(gap) > max(ending[a, b], 0)
    return bool((partners[own] != before).any())


@inner_kernel
def add_products(x: Graph, y: Graph, own: np.ndarray, partners: np.ndarray, out: np.ndarray) -> None:
    """The terms of tr(X Y^α) in the rows `own`: first those within a chain, then those between chains."""
    for i in own:
        k = partners[i]
        if k >= 0:
            for entry in range(x.rows[i], x.rows[i + 1]):
                j, shared = x.neighbours[entry], np.float32(0)
                for theirs in range(y.rows[k], y.rows[k + 1]):
                    shared += y.weights[theirs] * np.float32(y.neighbours[theirs] == partners[j])
                out[0 if x.owners[i] == x.owners[j] else 1] += x.weights[entry] * shared
