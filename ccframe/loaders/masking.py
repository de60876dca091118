"""Which residues of a predicted structure are too unsure to have contacts."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ccframe.model import Map
from ccframe.model.contents import LONG_RANGE
from ccframe.model.representation import CONTACT_DISTANCE

# AlphaFold's band of low confidence. It holds loose ends, but also whole domains that are roughly right.
_LOW, _CONFIDENT = 50, 70
_LONGEST_BREAK = 12  # residues outside the band, within a stretch that is in it
_LEAST_SHARE = 0.4  # of such a stretch is in the band
_SHORTEST_STRETCH = 30
_CONTACTS_PER_RESIDUE = 0.5  # that a compact stretch has, counted over at most
_COUNTED = 80  # residues, since a linker may hang on it


def masked(protein: Map, least: float) -> Map:
    """The structure without the coordinates of residues whose `plddt` is below `least`.

    Unless `least` asks for more than the usual confidence, a compact stretch of low confidence is kept.
    """
    assert protein.plddt is not None and protein.ca is not None and protein.cb is not None
    unsure = protein.plddt < least
    if not unsure.any():
        return protein
    notes = []
    if least <= _CONFIDENT and (kept := unsure & _compact_but_unsure(protein.plddt, protein.cb)).any():
        unsure &= ~kept
        notes.append(
            f"{kept.sum()} residues with pLDDT from {_LOW} to {least:g} are kept, as they are compact"
        )
    if unsure.any():
        count = f"{unsure.sum()} of {len(protein)} residues"
        notes.append(f"{count} have pLDDT below {least:g} and are masked; --min-plddt 0 keeps them")
    return replace(
        protein,
        ca=np.where(unsure[:, None], np.nan, protein.ca),
        cb=np.where(unsure[:, None], np.nan, protein.cb),
        notes=(*protein.notes, *notes),
    )


def _compact_but_unsure(plddt: np.ndarray, cb: np.ndarray) -> np.ndarray:
    """A mask of the band's residues in long stretches of it that fold up by themselves."""
    band = np.flatnonzero((plddt >= _LOW) & (plddt < _CONFIDENT))
    compact = np.zeros(len(plddt), bool)
    for members in np.split(band, np.flatnonzero(np.diff(band) > _LONGEST_BREAK + 1) + 1):
        length = np.ptp(members) + 1 if len(members) else 0
        if length >= _SHORTEST_STRETCH and len(members) >= _LEAST_SHARE * length:
            stretch = np.arange(members[0], members[-1] + 1)
            contacts = _contacts(cb, stretch[plddt[stretch] >= _LOW])
            compact[members] = contacts >= _CONTACTS_PER_RESIDUE * min(length, _COUNTED)
    return compact


def _contacts(cb: np.ndarray, positions: np.ndarray) -> int:
    from scipy.spatial import KDTree

    positions = positions[np.isfinite(cb[positions]).all(axis=1)]
    pairs = positions[KDTree(cb[positions]).query_pairs(CONTACT_DISTANCE, output_type="ndarray")]
    return int(np.count_nonzero(pairs[:, 1] - pairs[:, 0] >= LONG_RANGE))
