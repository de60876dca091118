"""What `ccframe inspect` tells about a map."""

from __future__ import annotations

from typing import Any

import numpy as np

from ccframe.model import Map, Representation
from ccframe.model.beta_carbons import LONGEST_STEP
from ccframe.model.pairwise import author_range


def summarise(protein: Map) -> dict[str, Any]:
    """Plain values by name, None where one does not apply."""
    facts: dict[str, Any] = {
        "id": protein.id,
        "description": protein.description or None,
        "organism": protein.taxname or None,
        "file": protein.source,
        "format": protein.format,
        "kind": protein.kind,
        "length": len(protein),
        "numbering": None if protein.numbering is None else author_range(protein, 0, len(protein) - 1),
        "sequence": protein.sequence,
        "label": protein.label,
        "mean_plddt": None if protein.plddt is None else round(float(protein.plddt.mean()), 1),
        **dict.fromkeys(("chain_breaks", "masked", "listed_pairs", "values")),
    }
    if protein.ca is not None:
        facts["chain_breaks"] = int(
            np.sum(np.linalg.norm(np.diff(protein.ca, axis=0), axis=1) >= LONGEST_STEP)
        )
        facts["masked"] = int(np.isnan(protein.ca[:, 0]).sum())
    elif (matrix := protein.distances if protein.scores is None else protein.scores) is not None:
        listed = matrix[np.triu(np.abs(matrix) > 0, 1)]
        facts["listed_pairs"] = len(listed)
        if len(listed):
            facts["values"] = f"{listed.min():.3g} to {listed.max():.3g}, median {np.median(listed):.3g}"
    return facts | {
        "representation": str(Representation.of(protein.kind)),
        "weighted_pairs": int(np.count_nonzero(np.triu(protein.to_dense(), 1))),
        "notes": list(protein.notes),
    }
