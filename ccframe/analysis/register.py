"""Register errors: stretches of a model that fit a predicted map better with their sequence shifted."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from ccframe.inputs import load
from ccframe.model import InputError, Map
from ccframe.model.pairwise import GAP, UNKNOWN, author_range
from ccframe.search import compare

_LEAST_IDENTITY = 0.9
_LEAST_GAIN = 3.0  # contacts: a noisy map finds smaller gains in correct models

_log = logging.getLogger("ccframe")


@dataclass(frozen=True)
class RegisterError:
    """The model's residue n lies where the map puts residue n + `shift`, from `start` to `end`."""

    start: int  # positions in the model, from 0 and inclusive
    end: int
    residues: str  # the same in the model's own numbering
    shift: int
    contacts_as_built: float  # the stretch's contacts, each counted by its weight in the map
    contacts_shifted: float


def register_errors(
    predicted: Any, model: Any, *, min_length: int = 5, **choices: Any
) -> list[RegisterError]:
    """Where the best alignment of a predicted map with a model of the same protein leaves the identity.

    Both are anything that `load` takes, and `choices` are those of `compare`.
    """
    predicted, model = load(predicted), model if isinstance(model, Map) else load(model, min_plddt=0)
    identity = _same_residues(predicted, model)
    hit = compare(predicted, model, **{"mode": "sensitive", "stats": (), "circular": False, **choices})
    best = np.full(len(model), GAP)
    best[hit.alignment.pairs[:, 1]] = hit.alignment.pairs[:, 0]
    # A last row and column of zeros, for GAP to index.
    weights, built = np.pad(predicted.to_dense(), (0, 1)), model.to_dense()

    def explained(stretch: list[int], partners: np.ndarray) -> float:
        products = weights[np.ix_(partners[stretch], partners)] * built[stretch]
        return float(products.sum() - products[:, stretch].sum() / 2)

    errors = []
    compared = np.flatnonzero((best != GAP) & (identity != GAP)).tolist()
    for shift, run in groupby(compared, key=lambda k: int(best[k] - identity[k])):
        stretch = list(run)
        if shift and len(stretch) >= min_length:
            before, after = explained(stretch, identity), explained(stretch, best)
            if after >= before + _LEAST_GAIN:
                first, last = stretch[0], stretch[-1]
                errors.append(
                    RegisterError(first, last, author_range(model, first, last), shift, before, after)
                )
    return errors


def _same_residues(predicted: Map, model: Map) -> np.ndarray:
    """For each residue of the model, its position in the predicted map, or GAP."""
    numbers, model_numbers = predicted.own_numbering()["number"], model.own_numbering()["number"]
    if predicted.sequence and model.sequence:
        return _by_sequence(predicted, model)
    if len(predicted) == len(model):
        return np.arange(len(model))
    if (np.diff(model_numbers) > 0).all() and np.isin(model_numbers, numbers).all():
        _log.info("without both sequences, the residues of %s are matched to the map by number", model.id)
        return np.searchsorted(numbers, model_numbers)
    raise InputError(
        f"cannot tell which residues of {model.id} ({len(model)}) are which of {predicted.id} "
        f"({len(predicted)}); give the map's sequence with --sequence FASTA"
    )


def _by_sequence(predicted: Map, model: Map) -> np.ndarray:
    from Bio.Align import PairwiseAligner

    aligner = PairwiseAligner(mismatch_score=-1, open_gap_score=-2, extend_gap_score=-0.01, end_gap_score=0)
    i, k = aligner.align(predicted.sequence, model.sequence)[0].indices
    i, k = i[(i >= 0) & (k >= 0)], k[(i >= 0) & (k >= 0)]
    ours, theirs = (np.array(list(protein.sequence or "")) for protein in (predicted, model))

    def agreeing(i: np.ndarray, k: np.ndarray) -> int:
        return int(((ours[i] == theirs[k]) | (ours[i] == UNKNOWN) | (theirs[k] == UNKNOWN)).sum())

    if agreeing(i, k) < _LEAST_IDENTITY * min(len(ours), len(theirs)):
        raise InputError(f"{predicted.id} and {model.id} are not the same protein: their sequences differ")
    # Letters cannot place a residue or two between missing loops, but the model's numbers can.
    numbers = model.own_numbering()["number"]
    numbered = numbers + int(np.median(i - numbers[k]))
    inside = np.flatnonzero((numbered >= 0) & (numbered < len(ours)))
    if (np.diff(numbers) > 0).all() and agreeing(numbered[inside], inside) >= agreeing(i, k):
        i, k = numbered[inside], inside
    identity = np.full(len(model), GAP)
    identity[k] = i
    return identity
