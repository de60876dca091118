"""Whether a structure's B-factor column holds a predictor's confidence, pLDDT.

The two run opposite ways. B-factors are least in the core and along the backbone, and trail off upward.
pLDDT is highest there, crowds below 100, and trails off downward.
"""

from __future__ import annotations

from typing import Literal

import numpy as np

Origin = Literal["experiment", "prediction", "like a prediction"]
"""What a file says of itself, or its layout or name suggests."""

# The evidence that is enough for such a file. Programs that turn pLDDT into B-factors keep the header.
_ENOUGH = {"prediction": -0.5, "like a prediction": 0.1}

_NEIGHBOURHOOD = 12.0  # Å between CA atoms
_MOST_COMPARED = 1000  # residues: enough to tell by


def as_plddt(values: np.ndarray) -> np.ndarray:
    """From 0 to 100. ESMFold and RoseTTAFold write fractions."""
    return np.round(values * (100 if values.max() <= 1 else 1), 3)


def holds_plddt(residues: np.ndarray, stated: Origin | None) -> bool | None:
    """None where that cannot be told."""
    at_ca = residues["b_factor"]
    if stated == "experiment" or at_ca.min() == at_ca.max() or at_ca.min() < 0 or at_ca.max() > 100:
        return False
    plddt = as_plddt(at_ca)
    # Flags, error estimates and conservation grades are kept in this column too.
    if stated != "prediction" and (plddt.min() < 1 or plddt.max() < 30):
        return False
    evidence = _evidence(residues, plddt)
    if stated:
        return True if evidence > _ENOUGH[stated] else None
    # A short chain shows any pattern by chance, and most B-factors stay below the pLDDT of a useful model.
    is_high = plddt.max() >= 80
    if evidence > (0.4 if is_high else 0.7) + 3 / np.sqrt(len(residues)) and not _is_capped(at_ca):
        return True
    return None if evidence > (0 if is_high else 0.4) else False


def _is_capped(values: np.ndarray) -> bool:
    """Old refinement programs cap B-factors at 100, which crowds them there as well."""
    return bool(np.mean(values > 99.5) > 0.02)


def _evidence(residues: np.ndarray, plddt: np.ndarray) -> float:
    """About -1 for B-factors, and about 1 for pLDDT."""
    deviations = (plddt - plddt.mean()) / plddt.std()
    skew = 0 if _is_capped(plddt) else np.clip(np.mean(deviations**3), -2, 2)
    beyond_ca = residues["mean_b_factor"] - residues["b_factor"]
    falls, rises = np.mean(beyond_ca < -1e-3), np.mean(beyond_ca > 1e-3)
    return float(
        _correlation_with_burial(residues["CA"], plddt)
        - 0.25 * skew
        + (0.4 * (falls - rises) if falls or rises else 0.2)  # most predictors give a residue one value
        + 0.2 * (np.median(plddt) > 70)
        + 0.3 * (residues["b_factor"].max() <= 1 and np.median(plddt) > 50)
    )


def _correlation_with_burial(ca: np.ndarray, values: np.ndarray) -> float:
    stride = -(-len(ca) // _MOST_COMPARED)
    ca, values = ca[::stride] - ca.mean(axis=0), values[::stride]
    squares = np.einsum("ij,ij->i", ca, ca)
    neighbours = np.count_nonzero(squares[:, None] + squares - 2 * ca @ ca.T < _NEIGHBOURHOOD**2, axis=1)
    return float(np.corrcoef(neighbours, values)[0, 1]) if np.ptp(neighbours) and np.ptp(values) else 0.0
