"""Dense matrices: as text, and the arrays that other loaders find."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from ccframe.loaders.distograms import from_distogram
from ccframe.loaders.kinds import Pairs, map_of
from ccframe.loaders.table import MISSING, Table, is_number
from ccframe.model import MAX_LENGTH, Map
from ccframe.model.contents import LONG_RANGE
from ccframe.model.map import check_length
from ccframe.plugin import LoadOptions, Source

_MOST_PAE = 32
_LEAST_STEP = 3.5  # Å between neighbours in a chain


class TextMatrixLoader:
    name = "matrix"

    def recognise(self, source: Source) -> int:
        table = Table.peek(source)
        fields = table.fields(0)[1:-1] if table.rows else []
        numbers = sum(is_number(field) or field in MISSING for field in fields)
        return 10 if numbers > 0.8 * len(fields) and "\0" not in source.head else 0

    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        table = Table.read(source)
        if len(table.rows) < 2:
            raise source.error("too few rows for a matrix; is it truncated?")
        # The second row, since the first may be a spreadsheet's numbers for the columns.
        fields = table.fields(1)
        while fields and not fields[-1]:
            fields.pop()
        if len(fields) < 2:
            raise table.error("the row is cut short", 1)
        if len(fields) - 1 > MAX_LENGTH:  # one may be a label
            check_length(len(fields), source.name)
        top = [field for field in table.fields(0) if field]
        if len(top) > 2 and all(map(is_number, top[1:])) and _counts(np.array(top[1:], float)):
            table = table.without_first_row()
        matrix = table.matrix(int(fields[0] not in MISSING and not is_number(fields[0])), len(fields))
        if matrix.shape[1] == len(matrix) + 1 and _counts(matrix[:, 0]):
            matrix = matrix[:, 1:]
        if len(matrix) != matrix.shape[1]:
            raise source.error(
                f"{len(matrix)} rows of {matrix.shape[1]} numbers are neither a square matrix "
                "nor a pair list; is it truncated?"
            )
        is_ccmpred = "\n#>META>" in source.text
        protein = from_matrix(matrix, source, options, "couplings" if is_ccmpred else None)
        if ".cut." in source.name and not options.sequence:
            note = "GREMLIN leaves out gapped columns; its .cut file, given as --sequence, puts them back"
            protein = replace(protein, notes=(*protein.notes, note))
        return [replace(protein, format="CCMpred matrix" if is_ccmpred else "text matrix")]


def _counts(values: np.ndarray) -> bool:
    return bool((np.diff(values) == 1).all() and values[0].is_integer())


def from_array(array: np.ndarray, source: Source, options: LoadOptions, stated: str | None = None) -> Map:
    """From a matrix or a distogram, with any axes of length 1 that a network left on it."""
    if array.dtype.kind not in "biuf":
        raise source.error(f"an array of {array.dtype} is not a map")
    shape, array = array.shape, array.squeeze()
    if array.ndim == 3 and array.shape[0] != array.shape[1] == array.shape[2]:
        array = np.moveaxis(array, 0, -1)
    if array.ndim not in (2, 3) or array.shape[0] != array.shape[1] or not array.size:
        between = "; a map between two chains cannot be searched" if array.ndim == 2 else ""
        raise source.error(f"an array of shape {shape} is not L by L, or L by L by bins{between}")
    if array.ndim == 3:
        return from_distogram(array, source, options)
    return from_matrix(array, source, options, stated)


def _is_aligned_error(matrix: np.ndarray, source: Source) -> bool:
    """PAE grows with separation as distances do. But it starts lower, stops at 32 Å, and is not symmetric."""
    if len(matrix) <= LONG_RANGE or not (matrix.min() >= 0 and 1 < matrix.max() <= _MOST_PAE):
        return False
    if re.search(r"(?i)(^|[._-])pae([._-]|$)", source.id) and np.median(matrix.diagonal(1)) < _LEAST_STEP:
        return True
    matrix = matrix.astype(float)
    near, far = (np.r_[matrix.diagonal(k), matrix.diagonal(-k)] for k in (1, LONG_RANGE))
    is_filled = matrix.diagonal(LONG_RANGE).any() and matrix.diagonal(-LONG_RANGE).any()
    is_lopsided = is_filled and np.abs(matrix - matrix.T).mean() > 0.02 * matrix.mean()
    return bool(
        is_lopsided and 0 < np.median(near) < _LEAST_STEP and near.mean() < far.mean() and far.mean() > 1
    )


def from_matrix(matrix: np.ndarray, source: Source, options: LoadOptions, stated: str | None = None) -> Map:
    """Either triangle may be left empty. Where both are filled, each pair has their mean."""
    check_length(len(matrix), source.name)
    if not (options.kind or stated) and _is_aligned_error(matrix, source):
        raise source.error(
            "a predicted aligned error (PAE), which is an error estimate and not contacts; "
            "use the model's structure file, or say what the numbers are with --kind"
        )
    values, has_infinity, has_nan, notes = _one_triangle(matrix, source, options)
    i, j = (positions.astype(np.int16) for positions in np.triu_indices(len(matrix)))
    known = np.isfinite(values)
    if not (known & (i < j)).any():
        raise source.error("the matrix has no finite values off its diagonal")
    unknown = np.sum(~known & (i < j))
    i, j, values = i[known], j[known], values[known]
    protein = map_of(Pairs(len(matrix), i, j, values), source, options, stated)
    if protein.kind != "distances":
        if has_infinity and options.kind != "logits":
            raise source.error(f"{protein.kind} cannot be infinite")
        if has_nan:
            notes += (f"{unknown} pairs are NaN, and count as not in contact",)
    return replace(protein, notes=protein.notes + notes)


def _one_triangle(
    matrix: np.ndarray, source: Source, options: LoadOptions
) -> tuple[np.ndarray, bool, bool, tuple[str, ...]]:
    """The pairs i <= j, row by row. Then whether any was infinite, whether NaN, and notes."""
    inside = ~np.tri(len(matrix), k=-1, dtype=bool)
    off = ~np.eye(len(matrix), dtype=bool)[inside]
    upper, lower = matrix[inside].astype(float), matrix.T[inside].astype(float)
    has_infinity = bool(((np.isinf(upper) | np.isinf(lower)) & off).any())
    has_nan = all((np.isnan(half) & off).any() for half in (upper, lower))
    filled = [(np.isfinite(half) & (half != 0) & off).any() for half in (upper, lower)]
    if not all(filled) or np.array_equal(upper, lower):
        return lower if filled[1] else upper, has_infinity, has_nan, ()
    np.copyto(upper, lower, where=~np.isfinite(upper))
    np.copyto(lower, upper, where=~np.isfinite(lower))
    with np.errstate(all="ignore"):
        values = (upper + lower) / 2
        known = np.isfinite(values) & off
        upper -= lower
        disagreement = np.std(upper, where=known) / (2 * np.std(values, where=known) or 1)
    if disagreement > 0.7 and not options.kind:
        raise source.error("its two triangles disagree, so it is not one map; with --kind they are averaged")
    notes = ["the matrix is not symmetric; each pair has the mean of its two values"] * bool(
        disagreement > 0.01
    )
    return values, has_infinity, has_nan, tuple(notes)
