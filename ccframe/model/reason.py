"""Why a part of a protein has no convincing fold."""

from __future__ import annotations

from enum import StrEnum

import numpy as np

from ccframe.model.contents import LONG_RANGE, Contents
from ccframe.model.letters import codes_of
from ccframe.model.map import Map

_SHORTEST = 40  # residues
_CONFIDENT = 70  # pLDDT, as AlphaFold has it
_PACKED = 1.0  # long-range contacts for each residue: 99% of SCOPe's domains have more
_FEWEST_LETTERS = 10  # in effect, which is e to their entropy. Globular domains have about 16.


class Reason(StrEnum):
    NO_MATCH = "well folded with no match"
    DISORDERED = "disordered or unreliable"
    FAINT = "a faint prediction"
    COILED_COIL = "coiled coil"
    LOOSE = "loosely packed"
    LOW_COMPLEXITY = "low complexity"
    TOO_SHORT = "too short"
    MIRROR_IMAGE = "a mirror image"
    NO_INTERFACE = "no matching interface"
    EXCLUDED = "every template is excluded"


MIRROR_NOTE = (
    "This looks like the mirror image of a protein, and so matches no fold. "
    "To search the other hand, negate its x coordinates."
)


def is_mirror_image(protein: Map) -> bool:
    return Contents.of(protein).hand < -0.5


def flaw_of(protein: Map, positions: np.ndarray) -> Reason | None:
    """What would keep these residues from matching any library. None if they are well folded."""
    if is_mirror_image(protein):
        return Reason.MIRROR_IMAGE
    if len(positions) < _SHORTEST:
        return Reason.TOO_SHORT
    contents = Contents.of(protein)
    is_far = positions - positions[:, None] >= LONG_RANGE
    packing = contents.weights[np.ix_(positions, positions)].sum(where=is_far) / len(positions)
    turns = positions[:-4], positions[:-4] + 4  # the residues that a helix brings together
    if contents.points is None:
        # Its weights are scaled up however faint they were, and so is noise, which has no neighbours.
        if packing * contents.traits["clustering"] >= _PACKED / 2:
            return None
        if _is_of_low_complexity(protein, positions):
            return Reason.LOW_COMPLEXITY
        is_coil = protein.kind == "probabilities" and np.asarray(protein.scores)[turns].mean() >= 1 / 2
        return Reason.COILED_COIL if is_coil else Reason.FAINT
    if protein.plddt is not None and protein.plddt[positions].mean() < _CONFIDENT:
        return Reason.LOW_COMPLEXITY if _is_of_low_complexity(protein, positions) else Reason.DISORDERED
    if packing >= _PACKED:
        return None
    helical = np.mean(contents.weights[turns] > 1 / 4)
    if helical >= 3 / 4:
        return Reason.COILED_COIL
    # Without a pLDDT, disorder is told by its shape.
    return Reason.DISORDERED if protein.plddt is None and helical < 1 / 2 else Reason.LOOSE


def _is_of_low_complexity(protein: Map, positions: np.ndarray) -> bool:
    """Of few amino acids, or mostly repeats."""
    codes = codes_of(protein, masked=False)[positions]
    if not (is_known := codes > 0).any():
        return False
    shares = np.unique(codes[is_known], return_counts=True)[1] / is_known.sum()
    repeated = np.mean(codes_of(protein)[positions][is_known] == 0)
    return bool(np.exp(-shares @ np.log(shares)) < _FEWEST_LETTERS or repeated > 1 / 2)
