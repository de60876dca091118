"""Coordinates as 16-bit words, in a quarter to a half of the room of float32 and without loss.

Each residue gives its CA and then its CB, both measured from the last CA. An atom's first word says its form:

- above LITERAL, 3 words: steps of 0.001 Å, which is what structure files hold.
- below MISSING, 5 words: steps of 2^-24 Å within 2 Å, for a CB that was placed by geometry.
- MISSING: NaN.
- LITERAL, 7 words: any other, such as the first or one after a gap, as its own 12 bytes.

A CA's first word is raised by PLACED if its CB is just where `from_trace` puts it, and by AT_CA if the two
are one, as in glycine. Such a CB takes no words.
"""

from __future__ import annotations

import numpy as np

from ccframe.model.ragged import Pieces
from ccframe.model.trace_kernel import place_from_trace
from ccframe.plugin.jit import kernel

MISSING, LITERAL = -16384, -16383
PLACED, AT_CA, _SHORT = 20480, 28672, 4096  # the step along x must be shorter than the last
_PER_ANGSTROM, _FINE_PER_ANGSTROM = 1000, 2**24
_FINE_REACH = 2**25  # steps, so that one axis takes 26 bits: a word, and 10 bits of the first two words
_FARTHEST = 8000.0  # Å: up to here, float32 holds every whole number of steps
_NAN_BITS = np.float32(np.nan).view(np.int32)


@kernel
def encode(atoms: np.ndarray) -> np.ndarray:
    """`atoms` is residues by 2 by 3."""
    exact, halves = atoms.view(np.int32), atoms.view(np.int16)
    words, at = np.empty(14 * len(atoms), np.int16), 0
    last, place, fine = np.zeros(3, np.int64), np.zeros(3, np.int64), np.zeros(3, np.int64)
    decoded = np.empty(2, np.float32)
    decoded_bits = decoded.view(np.int32)
    placed = np.empty((len(atoms), 3), np.float32)
    place_from_trace(np.ascontiguousarray(atoms[:, 0]), np.ones(len(atoms), np.bool_), placed)
    placed_bits = placed.view(np.int32)
    for k in range(len(atoms)):
        is_placed = is_at_ca = True
        for axis in range(3):
            is_placed &= exact[k, 1, axis] == placed_bits[k, axis]
            is_at_ca &= exact[k, 1, axis] == exact[k, 0, axis]
        for atom in range(2):
            is_missing = is_step = is_fine = True
            for axis in range(3):
                value, bits = atoms[k, atom, axis], exact[k, atom, axis]
                place[axis] = _place(value, last[axis])
                fine[axis] = _rounded(value, _FINE_PER_ANGSTROM) - _fine_origin(last[axis])
                decoded[0], decoded[1] = _value(place[axis]), _fine_value(fine[axis], last[axis])
                is_missing &= bits == _NAN_BITS
                is_step &= bits == decoded_bits[0] and abs(place[axis] - last[axis]) < -LITERAL
                is_fine &= bits == decoded_bits[1] and 0 <= fine[axis] < 2 * _FINE_REACH
            if is_missing:
                words[at] = MISSING
                at += 1
            elif is_step:
                for axis in range(3):
                    words[at + axis] = place[axis] - last[axis]
                at += 3
                if atom == 0 and (is_placed or is_at_ca) and abs(words[at - 3]) < _SHORT:
                    words[at - 3] += AT_CA if is_at_ca else PLACED
                    last, place = place, last
                    break
            elif is_fine and atom == 1:
                high = fine[0] >> 16 << 20 | fine[1] >> 16 << 10 | fine[2] >> 16
                words[at], words[at + 1] = 2 * MISSING + (high >> 16), high
                for axis in range(3):
                    words[at + 2 + axis] = fine[axis]
                at += 5
            else:
                words[at] = LITERAL
                for half in range(6):
                    words[at + 1 + half] = halves[k, atom, half]
                at += 7
            if atom == 0:
                last, place = place, last
    return words[:at]


@kernel
def decode(encoded: Pieces, lengths: np.ndarray, atoms: np.ndarray) -> None:
    """Fill `atoms`, which is 2 by all these maps' residues by 3."""
    words, halves, row = encoded.rows, atoms.view(np.int16), 0
    are_placed = np.zeros(atoms.shape[1], np.bool_)
    for t in range(len(lengths)):
        at, last, start = encoded.first_rows[t], (0, 0, 0), row
        for _ in range(lengths[t]):
            for atom in range(2):
                first, place, r = words[np.uint64(at)], last, np.uint64(row)
                if first >= PLACED - _SHORT:
                    are_placed[r] = first < AT_CA - _SHORT
                    x = first - (PLACED if are_placed[r] else AT_CA)
                    last = last[0] + x, last[1] + words[np.uint64(at + 1)], last[2] + words[np.uint64(at + 2)]
                    for axis in range(3):
                        atoms[0, r, axis] = atoms[1, r, axis] = _value(last[axis])
                    at += 3
                    break
                if first > LITERAL:
                    y, z = words[np.uint64(at + 1)], words[np.uint64(at + 2)]
                    place = last[0] + first, last[1] + y, last[2] + z
                    for axis in range(3):
                        atoms[atom, r, axis] = _value(place[axis])
                    at += 3
                elif first < MISSING:
                    high = (first - 2 * MISSING) << 16 | words[np.uint64(at + 1)] & 0xFFFF
                    for axis in range(3):
                        low = words[np.uint64(at + 2 + axis)] & 0xFFFF
                        fine = (high >> 10 * (2 - axis) & 0x3FF) << 16 | low
                        atoms[atom, r, axis] = _fine_value(fine, last[axis])
                    at += 5
                elif first == MISSING:
                    for axis in range(3):
                        atoms[atom, r, axis] = np.nan
                    at += 1
                else:
                    for half in range(6):
                        halves[atom, r, half] = words[at + 1 + half]
                    a, b, c = atoms[atom, r, 0], atoms[atom, r, 1], atoms[atom, r, 2]
                    place = _place(a, last[0]), _place(b, last[1]), _place(c, last[2])
                    at += 7
                if atom == 0:
                    last = place
            row += 1
        if are_placed[start:row].any():
            place_from_trace(atoms[0, start:row], are_placed[start:row], atoms[1, start:row])


@kernel
def _rounded(value: float, per_angstrom: int) -> int:
    return round(np.float64(value) * per_angstrom) if abs(value) < _FARTHEST else 0


@kernel
def _place(value: float, last: int) -> int:
    """In whole steps. An atom that has none leaves the last one's."""
    return _rounded(value, _PER_ANGSTROM) if abs(value) < _FARTHEST else last


@kernel
def _value(place: int) -> np.float32:
    return np.float32(place) / np.float32(_PER_ANGSTROM)


@kernel
def _fine_origin(last: int) -> int:
    return last * (_FINE_PER_ANGSTROM // _PER_ANGSTROM) - _FINE_REACH


@kernel
def _fine_value(fine: int, last: int) -> np.float32:
    return np.float32((fine + _fine_origin(last)) / _FINE_PER_ANGSTROM)
