"""The templates as a library stores them: coordinates as steps, and residue numbers as runs."""

from __future__ import annotations

import numpy as np

from ccframe.model import InputError, Map, MapSet
from ccframe.model.alignment import offsets_of
from ccframe.model.mapset import Coordinates
from ccframe.model.numbering import numbering_of

RUN = np.dtype([("chain", "S16"), ("number", "<i4"), ("insertion", "S1"), ("count", "<u2")])
"""Residues whose numbers count up from `number`."""


class PackedMaps(MapSet):
    """Gives back every bit that went in."""

    COLUMNS = (
        *("ids", "sources", "predictors", "descriptions", "taxids", "taxnames", "kinds", "letters"),
        *("steps", "runs", "plddt", "scores", "distances"),
    )

    @classmethod
    def _record(cls, item: Map) -> dict[str, np.ndarray]:
        from ccframe.store.library_steps import encode

        record = super()._record(item)
        record["steps"] = encode(np.stack([record["ca"], record["cb"]], axis=1))
        record["runs"] = _runs(record["numbering"], item.source or item.id)
        return {name: record[name] for name in cls.COLUMNS}

    def coordinates(self, indices: np.ndarray) -> Coordinates:
        from ccframe.store.library_steps import decode

        lengths = self.lengths[indices]
        offsets = offsets_of(lengths)
        atoms = np.empty((2, offsets[-1], 3), np.float32)
        decode(self.table["steps"].locate(indices), lengths, atoms)
        return Coordinates(offsets, atoms[0], atoms[1])

    def _numbering(self, index: int) -> np.ndarray | None:
        runs = self.table["runs"][index]
        if not len(runs):
            return None
        each = runs.repeat(runs["count"])
        in_run = np.arange(len(each)) - offsets_of(runs["count"])[:-1].repeat(runs["count"])
        return numbering_of(each["number"] + in_run, each["chain"], each["insertion"])


def _runs(numbering: np.ndarray, name: str) -> np.ndarray:
    if not len(numbering):
        return np.empty(0, RUN)
    chains, numbers, insertions = (numbering[field] for field in ("chain", "number", "insertion"))
    breaks = (chains[1:] != chains[:-1]) | (insertions[1:] != insertions[:-1]) | (np.diff(numbers) != 1)
    bounds = np.flatnonzero(np.concatenate([[True], breaks, [True]]))
    runs, starts = np.empty(len(bounds) - 1, RUN), bounds[:-1]
    runs["chain"], runs["number"], runs["insertion"] = chains[starts], numbers[starts], insertions[starts]
    runs["count"] = np.diff(bounds)
    if (runs["chain"] != chains[starts]).any():
        raise InputError(f"{name}: a chain's name is past the limit of {RUN['chain'].itemsize} characters")
    return runs
