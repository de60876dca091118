"""Puts a register error into a real structure."""

from dataclasses import replace

import numpy as np

STRAND = 8


def strand_starts(protein):
    """Where an extended, well-packed stretch begins."""
    extended = np.linalg.norm(protein.ca[2:] - protein.ca[:-2], axis=1) > 6.2
    contacts = protein.to_dense("binary").sum(axis=1)
    return [
        start
        for start in range(6, len(protein) - 2 * STRAND)
        if extended[start : start + STRAND - 2].all() and contacts[start : start + STRAND].sum() >= 25
    ]


def shift_strand(protein, start, shift):
    """Build residue n where n + shift belongs, leaving a gap. Also gives the strand's new start."""
    strand = np.arange(start, start + STRAND)
    ca, cb = protein.ca.copy(), protein.cb.copy()
    ca[strand] = cb[strand] = np.nan
    ca[strand - shift], cb[strand - shift] = protein.ca[strand], protein.cb[strand]
    built = np.flatnonzero(np.isfinite(ca[:, 0]))
    return replace(protein, ca=ca, cb=cb).take(built), int(np.searchsorted(built, start - shift))
