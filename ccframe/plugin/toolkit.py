"""Small things that many plugins need."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ccframe.model import Alignment, InputError, Map
from ccframe.model.beta_carbons import from_trace
from ccframe.model.map import check_length
from ccframe.model.representation import CONTACT_DISTANCE

__all__ = [
    "check_length",
    "contact_weights",
    "in_whole_maps",
    "pairs_of_rows",
    "resolved_residues",
    "secondary_structure",
    "with_glycine_beta_carbons",
]

# CA-CA distances at separations 2, 3 and 4, and their tolerance, in Å (Zhang & Skolnick 2005).
_SHAPES = {"H": ((5.45, 5.18, 6.37), 2.1), "E": ((6.1, 10.4, 13.0), 1.42)}


def contact_weights(protein: Map, min_separation: int) -> np.ndarray:
    """The `binary` representation, but with the least sequence separation left to the caller."""
    if protein.kind == "couplings":
        weights = protein.to_dense("binary")
    elif protein.scores is not None:
        weights = protein.scores
    else:
        weights = np.asarray(protein.distance_matrix()) < CONTACT_DISTANCE
    upper = np.triu(np.maximum(weights, 0, dtype=np.float32), max(min_separation, 1))
    return upper + upper.T


def resolved_residues(protein: Map) -> tuple[np.ndarray, Map]:
    """The positions that have coordinates, being neither missing nor masked, and the map of those alone."""
    if protein.ca is None:
        raise InputError(f"coordinates are needed, but {protein.id} holds {protein.kind}")
    positions = np.flatnonzero(np.isfinite(protein.ca).all(axis=1))
    return positions, protein.take(positions)


def with_glycine_beta_carbons(protein: Map) -> Map:
    """The structure with a CB built from the CA trace wherever the CA stands in for one."""
    if protein.ca is None or protein.cb is None:
        return protein
    glycine = (protein.cb == protein.ca).all(axis=1, keepdims=True)
    return replace(protein, cb=np.where(glycine, from_trace(protein.ca), protein.cb))


def in_whole_maps(
    alignment: Alignment, query_positions: np.ndarray, template_positions: np.ndarray
) -> Alignment:
    """An alignment of these residues alone, renumbered to positions in the maps that they were taken from."""
    i, k = alignment.pairs.T
    return replace(alignment, pairs=np.column_stack([query_positions[i], template_positions[k]]))


def secondary_structure(ca: np.ndarray) -> str:
    """H, E or C for each residue, guessed from the five CA atoms around it."""
    states = np.full(len(ca), "C")
    if len(ca) >= 5:
        spans = [np.linalg.norm(ca[step:] - ca[:-step], axis=1) for step in (2, 3, 4)]
        for state, (lengths, tolerance) in _SHAPES.items():
            fits = [
                np.lib.stride_tricks.sliding_window_view(abs(span - length) < tolerance, count).all(axis=1)
                for span, length, count in zip(spans, lengths, (3, 2, 1), strict=True)
            ]
            states[2:-2][np.all(fits, axis=0)] = state
    return "".join(states)


def pairs_of_rows(query_row: str, template_row: str) -> np.ndarray:
    """The 0-based pairs of an alignment written as two full-length rows, with `-` for a gap."""
    if len(query_row) != len(template_row):
        raise InputError(f"the aligned rows have {len(query_row)} and {len(template_row)} columns")
    letters = np.array([list(query_row), list(template_row)], "U1").T != "-"
    return (letters.cumsum(axis=0) - 1)[letters.all(axis=1)]
