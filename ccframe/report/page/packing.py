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
from ccframe.model.pairwise import letters
from ccframe.report.overlay import contacts

_UNIT = 0.1  # Å: finer coordinates would double a page's size, and show nothing more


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
    numbering = protein.own_numbering()
    inserted = np.flatnonzero(numbering["insertion"] > b" ").tolist()
    i, j = contacts(protein).T
    fields = {
        "id": protein.id,
        "sequence": letters(protein),
        "chains": [(_text(name), len(list(run))) for name, run in groupby(numbering["chain"].tolist())],
        "namesChains": ":" in protein.range_text(),
        "insertions": {position: _text(numbering["insertion"][position]) for position in inserted},
        "numberSteps": _steps(numbering["number"]),
        "contactSteps": _steps(i),
        "reachSteps": _steps(j - i),
    }
    if protein.ca is not None and protein.cb is not None:
        placed = np.flatnonzero(np.isfinite(protein.ca).all(axis=1))
        ca, cb = (np.rint(atoms[placed] / _UNIT) for atoms in (protein.ca, protein.cb))
        fields |= {"unit": _UNIT, "placedSteps": _steps(placed), "caSteps": _steps(ca)}
        fields["cbOffsets"] = np.nan_to_num(cb - ca)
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
