"""Where two structures differ, residue by residue."""

from __future__ import annotations

import os
from typing import NamedTuple

import numpy as np

from ccframe.model import Hit, OptionError
from ccframe.model.pairwise import Pairwise, letters
from ccframe.model.superposition import Superpositions, trace
from ccframe.outputs import Destination, protecting, save
from ccframe.report import models
from ccframe.report.records import format_records, residue_numbers, rounded

_UNPAIRED = -1.0  # as a B-factor


class Differences(NamedTuple):
    """For each aligned pair, by its CA atoms; NaN where one is missing."""

    deviation: np.ndarray  # in Å, at the fit that gives `qtmscore`, which follows the largest rigid part
    lddt: np.ndarray  # the share of the distances to its neighbours in the query that the template keeps


def differences(hit: Hit) -> Differences:
    fit, (i, k) = Pairwise(hit).superpose(), hit.alignment.pairs.T
    query, template = trace(hit.query_map), trace(hit.template_map)
    lddt = Superpositions.of_pair(query, template, hit.alignment).lddts()[1]
    return Differences(np.linalg.norm(query[i] - fit.apply(template[k]), axis=1), lddt)


def write_differences(hit: Hit, file: Destination = None, colour_by: str = "deviation") -> None:
    """A TSV of the aligned pairs; or for a .pdb or .cif, the superposition with `colour_by` as B-factors."""
    if colour_by not in Differences._fields:
        raise OptionError(f"cannot colour by {colour_by!r}; choose from {', '.join(Differences._fields)}")
    path = os.fspath(file).lower() if isinstance(file, str | os.PathLike) else ""
    found, proteins, positions = differences(hit), (hit.query_map, hit.template_map), hit.alignment.pairs.T
    if path.endswith((".pdb", ".cif", ".mmcif")):
        structure = models.superposed_model(hit)
        for model, protein, own in zip(structure, proteins, positions, strict=True):
            values = np.full(len(protein), _UNPAIRED)
            values[own] = np.nan_to_num(getattr(found, colour_by), nan=_UNPAIRED)
            models.set_b_factors(structure, model, values)
        text = (models.as_pdb if path.endswith(".pdb") else models.as_mmcif)(structure)
    else:
        columns = [
            np.array(list(describe(protein)))[own].tolist()
            for protein, own in zip(proteins, positions, strict=True)
            for describe in (residue_numbers, letters)
        ]
        rows = list(zip(*columns, *map(rounded, found), strict=True))
        text = format_records(["qresidue", "qletter", "tresidue", "tletter", *found._fields], rows, "tsv")
    with protecting(protein.source for protein in proteins):
        save([text], file)
