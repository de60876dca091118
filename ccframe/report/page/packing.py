"""Proteins and alignments in few bytes, as script/data.js and script/protein.js read them.

Arrays hold steps from one value to the next, which are small numbers and so compress well.
"""

from __future__ import annotations

import base64
import json
import zlib
from itertools import groupby
from typing import Any

import numpy as np

from ccframe.model import Map
from ccframe.model.assembly import Assembly
from ccframe.model.contents import LONG_RANGE
from ccframe.model.pairwise import letters
from ccframe.model.representation import CONTACT_DISTANCE
from ccframe.report.overlay import contacts, pairs_within

_UNIT = 0.1  # Å: finer coordinates would double a page's size, and show nothing more
_REACH = round(CONTACT_DISTANCE / _UNIT)

GEOMETRY = {"unit": _UNIT, "reach": _REACH, "separation": LONG_RANGE}


def deflated(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    packer = zlib.compressobj(strategy=strategy)
    return base64.b64encode(packer.compress(data) + packer.flush()).decode()


def pack(fields: dict[str, Any], strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    """A line of JSON values, and then the fields that are arrays of whole numbers, all deflated."""
    arrays = {name: value.ravel() for name, value in fields.items() if isinstance(value, np.ndarray)}
    values = {name: value for name, value in fields.items() if name not in arrays}
    line = json.dumps([values, {name: len(array) for name, array in arrays.items()}], separators=(",", ":"))
    numbers = np.concatenate(list(arrays.values()), dtype="<i4", casting="unsafe")
    # With the sign in the lowest bit, and all the lowest bytes first, the other bytes are runs of zeros.
    folded = (numbers << 1) ^ (numbers >> 31)
    return deflated(f"{line}\n".encode() + folded.view(np.uint8).reshape(-1, 4).T.tobytes(), strategy)


def pack_protein(protein: Map) -> str:
    """The browser finds a structure's contacts itself, so only those that rounding changes are listed."""
    numbering = protein.own_numbering()
    inserted = np.flatnonzero(numbering["insertion"] > b" ").tolist()
    fields = {
        "id": protein.id,
        "sequence": letters(protein),
        "chains": [(_text(name), len(list(run))) for name, run in groupby(numbering["chain"].tolist())],
        "namesChains": ":" in protein.range_text(np.arange(1)),
        "isComplex": isinstance(protein, Assembly),
        "insertions": {position: _text(numbering["insertion"][position]) for position in inserted},
        "numbers": _steps(numbering["number"]),
    }
    listed, as_key = contacts(protein), [len(protein), 1]
    if protein.ca is not None and protein.cb is not None:
        placed = np.flatnonzero(np.isfinite(protein.ca).all(axis=1))
        ca = np.rint(protein.ca / _UNIT)
        cb_offsets = np.nan_to_num(np.rint(protein.cb / _UNIT) - ca)
        fields |= {"placed": _steps(placed), "ca": _steps(ca[placed]), "cb": cb_offsets[placed]}
        found = pairs_within(np.sqrt(_REACH**2 + 0.5), ca + cb_offsets)  # squares are whole numbers
        if isinstance(protein, Assembly):
            found = found[np.not_equal(*protein.owners[found.T])]
        changed = np.setxor1d(listed @ as_key, found @ as_key, assume_unique=True)
        listed = np.column_stack(np.divmod(changed, len(protein)))
    i, j = listed.T
    fields |= {"firsts": _steps(i), "spans": _steps(j - i)}
    return pack(fields, zlib.Z_RLE)  # coordinates do not repeat, so a search for repeats is wasted


def blocks_of(pairs: np.ndarray) -> np.ndarray:
    """Each gapless block's steps from the pair before it, in the query and the template, and its length."""
    steps = _steps(pairs)
    opens = (steps != 1).any(axis=1)
    opens[:1] = True
    starts = np.flatnonzero(opens)
    return np.column_stack([steps[starts], _steps(np.append(starts, len(pairs)))[1:]])


def _steps(values: np.ndarray) -> np.ndarray:
    steps = values.copy()
    steps[1:] -= values[:-1]
    return steps


def _text(name: bytes) -> str:
    return name.decode(errors="replace").strip()
