"""What plugins return, checked before anything relies on it. A fault is a ValueError."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ccframe.model import Alignments, Columns, InputError
from ccframe.plugin.templates import Templates


class BadAlignment(ValueError):
    """Its message starts with the template."""


def one_each(returned: Any, count: int) -> np.ndarray:
    values = np.asarray(returned, float)
    if values.shape != (count,):
        raise ValueError(f"it returned an array of shape {values.shape} for {count} templates")
    return values


def checked_columns(returned: Mapping[str, Any], count: int) -> Columns:
    columns = {name: np.asarray(values) for name, values in returned.items()}
    for name, values in columns.items():
        if values.shape[:1] != (count,):
            raise ValueError(f"its column {name} has shape {values.shape}, for {count} templates")
    return {name: each.astype(object) if each.dtype.kind == "U" else each for name, each in columns.items()}


def checked_alignments(
    alignments: Alignments, query_length: int, templates: Templates, indices: np.ndarray
) -> Alignments:
    """Kernels trust alignments, so a bad one must stop here."""
    if not isinstance(alignments, Alignments):
        raise ValueError(f"it returned a {type(alignments).__name__}, not Alignments")
    count, template_lengths = len(indices), templates.maps.lengths[indices]
    offsets = np.asarray(alignments.offsets).astype(np.int64, casting="same_kind", copy=False)
    pairs, sizes = np.asarray(alignments.pairs), np.diff(offsets)
    if offsets.shape != (count + 1,):
        raise ValueError(f"it returned {len(sizes)} alignments for {count} templates")
    if offsets[0] or (sizes < 0).any() or pairs.shape != (offsets[-1], 2) or pairs.dtype.kind not in "iu":
        raise ValueError("its alignments are not pairs of whole numbers that fit their offsets")

    filled = np.flatnonzero(sizes)
    first, last = pairs[offsets[filled]], pairs[offsets[filled + 1] - 1]
    outside = (
        (first < 0).any(axis=1) | (last[:, 0] >= query_length) | (last[:, 1] >= template_lengths[filled])
    )
    backward = (pairs[1:] <= pairs[:-1]).reshape(-1, 2)
    backward[offsets[filled[1:]] - 1] = False  # from one alignment to the next
    if outside.any() or backward.any():
        for alignment, index, length in zip(alignments, indices, template_lengths, strict=True):
            try:
                alignment.check(query_length, length)
            except InputError as error:
                raise BadAlignment(f"{templates.maps.ids[index]}: {error}") from error
    columns = {name: one_each(values, count) for name, values in alignments.columns.items()}
    return Alignments(
        offsets, np.ascontiguousarray(pairs, np.int32), one_each(alignments.scores, count), columns
    )
