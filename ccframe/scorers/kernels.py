"""Sums over the aligned residue pairs of a batch."""

from __future__ import annotations

import numpy as np

from ccframe.model import Contacts
from ccframe.plugin.jit import kernel


@kernel
def traces(weights: np.ndarray, contacts: Contacts, offsets: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """tr(X Y^α) for each alignment."""
    out = np.zeros(len(contacts.lengths))
    partner = np.empty(contacts.lengths.max() if len(out) else 0, np.int64)
    for t in range(len(out)):
        partner[: contacts.lengths[t]] = -1
        for pair in range(offsets[t], offsets[t + 1]):
            partner[pairs[pair, 1]] = pairs[pair, 0]
        trace = 0.0
        for pair in range(offsets[t], offsets[t + 1]):
            i, k = np.uint64(pairs[pair, 0]), pairs[pair, 1]
            row = contacts.first_rows[t] + k
            for entry in range(contacts.row_offsets[row], contacts.row_offsets[row + 1]):
                l = contacts.partners[np.uint64(entry)]
                j = partner[l]
                times = (j >= 0) * (1 + (l != k))  # both triangles, but the diagonal once
                trace += (
                    times * np.float64(weights[i, np.uint64(max(j, 0))]) * contacts.weights[np.uint64(entry)]
                )
        out[t] = trace
    return out


@kernel
def totals(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each row of values by pair, each alignment's sum."""
    out = np.zeros((len(values), len(offsets) - 1))
    for t in range(len(offsets) - 1):
        for row in range(len(values)):
            out[row, t] = values[row, offsets[t] : offsets[t + 1]].sum()
    return out
