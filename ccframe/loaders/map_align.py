"""The input files of two map aligners, map_align and AlEigen. Both state a length, and count from 0."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from ccframe.loaders.kinds import map_of
from ccframe.loaders.pairs import Fault, place, whole_numbers
from ccframe.loaders.table import MISSING, Table, is_number, split_lines
from ccframe.model import InputError, Map
from ccframe.model.map import check_length
from ccframe.plugin import LoadOptions, Source

_MAP_ALIGN_START = re.compile(r"(?:\s|#.*\n)*+(LEN|CON)[ \t]+\d")
_ALEIGEN_START = re.compile(r"\s*(\d{1,12})[ \t]*\n\s*\d+[ \t]+\d+([ \t]+1)?[ \t]*(\n|\Z)", re.ASCII)


class MapAlignLoader:
    name = "map_align"

    def recognise(self, source: Source) -> int:
        return 40 if _MAP_ALIGN_START.match(source.head) else 0

    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        length, rows, lines, letters = None, [], [], {}
        unscored = 0
        for line, text in enumerate(split_lines(source), 1):
            match text.split():
                case ["CON", _, _, score] if score in MISSING or score.lower() == "nan":
                    unscored += 1
                case ["CON", i, j, *weight] if len(weight) <= 1:
                    try:
                        rows.append((float(i), float(j), float(weight[0]) if weight else 1))
                    except ValueError:
                        raise source.error(f"{text[:40]!r} has a field that is not a number", line) from None
                    lines.append(line)
                case ["LEN", count] if length is None and re.fullmatch(r"[1-9]\d{0,11}", count):
                    length = int(count)
                case ["PRF", position, letter, *_] if is_number(position) and re.fullmatch("[A-Z]", letter):
                    letters[float(position)] = letter
                case [first, *_] if not first.startswith("#"):
                    raise source.error(
                        f"{text[:40]!r} is not a whole CON or PRF record, or the one LEN", line
                    )
        if length is None:
            raise source.error("there is no LEN record")

        def fault(cause: str, row: int) -> InputError:
            return source.error(cause, lines[row])

        columns = np.array(rows).reshape(-1, 3).T
        protein = _map_of(columns[:2], columns[2], length, "weights", source, options, fault)
        sequence = "".join(letters.get(position, "X") for position in range(len(protein)))
        notes = protein.notes + (f"{unscored} pairs have no score, and are left out",) * (unscored > 0)
        return [replace(protein, format="map_align", sequence=sequence if letters else None, notes=notes)]


class AlEigenLoader:
    name = "aleigen"

    def recognise(self, source: Source) -> int:
        return 40 if _ALEIGEN_START.match(source.head) else 0

    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        if not (start := _ALEIGEN_START.match(source.head)):
            raise source.error("AlEigen's files have the number of residues, and then a pair on each line")
        table = Table.read(source)
        indices = np.array(table.columns([0, 1])[:2])
        ones = np.ones(indices.shape[1])
        protein = _map_of(indices, ones, int(start[1]), "probabilities", source, options, table.error)
        if options.index_base is None and indices.min() > 0:
            note = "residues are taken to count from 0; --index-base overrides"
            protein = replace(protein, notes=(*protein.notes, note))
        return [replace(protein, format="AlEigen")]


def _map_of(
    indices: np.ndarray,
    values: np.ndarray,
    length: int,
    kind: str,
    source: Source,
    options: LoadOptions,
    fault: Fault,
) -> Map:
    check_length(length, source.name)
    indices = whole_numbers(indices, fault)
    base = options.index_base
    # ConKit writes the highest index for the length, and leaves the indices as it found them.
    if indices.size and indices.max() == length:
        if base is None and indices.min() > 0:
            raise fault(
                f"residue {length} of {length}, in a format that counts from 0; "
                "say what the first residue is with --index-base 0 or 1",
                int(indices.max(axis=0).argmax()),
            )
        length += not base
    pairs, notes = place(indices, values, base or 0, length, fault)
    protein = map_of(pairs, source, options, stated=kind)
    return replace(protein, notes=protein.notes + notes)
