"""From the residue numbers in a list's rows to positions in a map."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ccframe.loaders.kinds import Pairs
from ccframe.model import MAX_LENGTH, InputError

Fault = Callable[[str, int], InputError]
"""Makes the error for a cause and a row."""


def whole_numbers(indices: np.ndarray, fault: Fault) -> np.ndarray:
    """The two index columns, 2 by rows, as integers."""
    if (bad := (indices != np.round(indices)) | (np.abs(indices) >= 2**31)).any():
        row = int(bad.any(axis=0).argmax())
        raise fault(f"{indices[:, row][bad[:, row]][0]:.12g} is not a residue number", row)
    return indices.astype(np.int64)


def place(
    indices: np.ndarray, values: np.ndarray, base: int, length: int | None, fault: Fault
) -> tuple[Pairs, tuple[str, ...]]:
    """The pairs, and notes for the user. Without a `length`, the highest index gives it."""
    if not (finite := np.isfinite(values)).all():
        raise fault(f"{values[finite.argmin()]} is not a score", int(finite.argmin()))
    i, j = indices.min(axis=0) - base, indices.max(axis=0) - base
    if (i < 0).any():
        row = int((i < 0).argmax())
        raise fault(f"residue {i[row] + base}, where the first is {base}; --index-base sets that", row)
    if (beyond := j >= (length or MAX_LENGTH)).any():
        row = int(beyond.argmax())
        end = f"the end of the {length} residues, counted from {base} (see --index-base)"
        raise fault(
            f"residue {j[row] + base} is past {end if length else f'the limit of {MAX_LENGTH:,}'}", row
        )
    length = length or int(j.max()) + 1

    keys = i * length + j
    if (np.diff(np.sort(keys)) > 0).all():
        return Pairs(length, i, j, values), ()
    keys, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    means = np.bincount(which, values) / counts
    differing = len(np.unique(which[~np.isclose(values, means[which], rtol=1e-3)]))
    notes = (
        (f"{differing} pairs are listed again with another value; each has its mean",) if differing else ()
    )
    return Pairs(length, *np.divmod(keys, length), means), notes
