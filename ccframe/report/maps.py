"""Writes a map for other programs: CASP RR, map_align's .map, or NumPy's .npy."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np

from ccframe.model import Map, OptionError
from ccframe.model.pairwise import letters
from ccframe.model.representation import CONTACT_DISTANCE
from ccframe.outputs import save, writing
from ccframe.report.text import lines_of, word

MAP_FORMATS = ("rr", "map", "npy")

_SEQUENCE_WIDTH = 50


def write_map(
    protein: Map,
    path: str | os.PathLike[str] | None,
    format: str | None = None,
    representation: str | None = None,
) -> None:
    """Write to a file, or to stdout for None, by default in the format that the path's ending names.

    Given a `representation`, every format holds its weights. Otherwise RR has contact probabilities,
    .map the weights that a search would use, and .npy the scores or distances as they were loaded.
    """
    format = format or Path(path or "").suffix[1:].lower()
    if format not in MAP_FORMATS:
        raise OptionError(f"choose the format to write with --format or an ending: {', '.join(MAP_FORMATS)}")
    if format == "rr":
        save([_casp_rr(protein, representation)], path)
    elif format == "map":
        save([_map_align(protein, representation)], path)
    elif path is None:
        raise OptionError("an .npy file is binary; name a file to write it to")
    else:
        loaded = protein.distance_matrix() if protein.scores is None else protein.scores
        matrix = loaded if loaded is not None and representation is None else protein.to_dense(representation)
        with writing(path) as file:
            np.save(file, matrix)


def _casp_rr(protein: Map, representation: str | None) -> str:
    if representation is None and protein.kind == "probabilities":
        matrix, origin = protein.to_dense("as-is"), "contact probabilities"
    elif representation is None and (distances := protein.distance_matrix()) is not None:
        matrix, origin = (distances < CONTACT_DISTANCE).astype(np.float32), "CB-CB distances below 8 A"
    else:
        # Raw couplings in this column would pass for probabilities.
        matrix = protein.to_dense(representation)
        matrix, origin = matrix / matrix.max(initial=1), f"weights from 0 to 1, made from {protein.kind}"
    i, j = np.nonzero(np.triu(matrix, 1) > 0)
    order = np.argsort(-matrix[i, j], kind="stable")
    i, j = i[order], j[order]
    sequence = letters(protein)  # nothing else in the format states the length
    return lines_of(
        [
            "PFRMAT RR",
            f"TARGET {word(protein.id)}",
            "AUTHOR ccframe",
            f"METHOD Converted by ccframe: {origin}",
            "MODEL 1",
            *(sequence[at : at + _SEQUENCE_WIDTH] for at in range(0, len(sequence), _SEQUENCE_WIDTH)),
            *map("{} {} 0 8 {}".format, (i + 1).tolist(), (j + 1).tolist(), _decimals(matrix[i, j])),
            "END",
        ]
    )


def _map_align(protein: Map, representation: str | None) -> str:
    matrix = protein.to_dense(representation)
    i, j = np.nonzero(np.triu(matrix))
    contacts = map("CON\t{}\t{}\t{}".format, i.tolist(), j.tolist(), _decimals(matrix[i, j]))
    return lines_of([f"LEN\t{len(protein)}", *contacts])


def _decimals(values: np.ndarray) -> list[str]:
    """The fewest digits that read back exactly, without the exponents that old parsers stumble on."""
    return [np.format_float_positional(value, trim="0") for value in values]
