"""Which residues of a predicted structure are too unsure to have contacts."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ccframe.model import Map


def masked(protein: Map, least: float) -> Map:
    """The structure without the coordinates of residues whose `plddt` is below `least`."""
    assert protein.plddt is not None and protein.ca is not None and protein.cb is not None
    unsure = protein.plddt < least
    if not unsure.any():
        return protein
    note = f"{unsure.sum()} of {len(protein)} residues have pLDDT below {least:g} and are masked"
    return replace(
        protein,
        ca=np.where(unsure[:, None], np.nan, protein.ca),
        cb=np.where(unsure[:, None], np.nan, protein.cb),
        notes=(*protein.notes, f"{note}; --min-plddt 0 keeps them"),
    )
