"""Lists of residue pairs: CASP RR and its look-alikes, coupling tables, and spreadsheets."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from ccframe.loaders.distograms import RMODE_2_EDGES, likely_distances
from ccframe.loaders.kinds import Pairs, map_of
from ccframe.loaders.pair_columns import Columns, columns_of
from ccframe.loaders.pairs import place, whole_numbers
from ccframe.loaders.table import CASP_RECORD, Table, is_number
from ccframe.model import InputError, Map
from ccframe.model.map import check_length
from ccframe.model.numbering import numbering_of
from ccframe.model.representation import CONTACT_DISTANCE
from ccframe.plugin import LoadOptions, Source

_CASP_RR = re.compile(r"PFRMAT\W+RR")
_SEQUENCE = re.compile(r"([A-Z]+|[a-z]+|([A-Z]{10} )+[A-Z]{1,10})\*?")
_WIDEST_ROW = 13  # of a list without a header
_MOST_UNSCORED = 0.5


class PairListLoader:
    name = "pairs"

    def recognise(self, source: Source) -> int:
        if _CASP_RR.search(source.head):
            return 80
        table = Table.peek(source)
        if table.header and {"i", "j"} <= set(table.header):
            return 30
        return 20 if any(_is_pair(table, row) for row in range(len(table.rows))) else 0

    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        table = Table.read(source)
        if not table.rows:
            raise source.error("it lists no pairs, so there are no contacts")
        is_casp = bool(_CASP_RR.search(source.head))
        notes: tuple[str, ...] = ()
        if is_casp and not table.ended:
            if not source.text.endswith("\n"):
                raise table.error(
                    "the file is truncated: it stops within a row, without END", len(table.rows) - 1
                )
            notes = ("there is no END record, so the file may be truncated",)
        elif not table.ended and not source.text.endswith("\n"):
            notes = ("its last row has no line end, so the file may be truncated",)
        columns = columns_of(table, options.column)
        if is_casp:
            name = "CASP RR, RMODE 2" if columns.bins else "CASP RR"
            columns = replace(columns, format=name, base=1, is_rr=True)
        scores = [] if columns.score is None else [columns.score]
        rows = _Rows(table, columns, table.columns(columns.numeric, scores), np.arange(len(table.rows)))
        if scores and (unscored := np.isnan(rows.cells[scores[0]])).any():
            if unscored.mean() > _MOST_UNSCORED:
                raise rows.fault(
                    "most rows have no score; --column chooses the scores", int(unscored.argmax())
                )
            notes += (f"{unscored.sum()} pairs have no score, and are left out",)
            rows = rows.where(~unscored)
        chains = rows.by_chain()
        maps = []
        for chain, own in chains.items():
            protein = _map_of(own, chain, options)
            id = f"{source.id}_{chain}" if len(chains) > 1 else source.id
            maps.append(replace(protein, id=id, format=columns.format, notes=protein.notes + notes))
        return maps


def _is_pair(table: Table, row: int) -> bool:
    fields = table.fields(row)
    while fields and not fields[-1]:
        fields.pop()
    if not fields or len(fields) > _WIDEST_ROW or not (table.header or is_number(fields[0])):
        return False
    whole = [float(field) for field in fields if is_number(field) and float(field).is_integer()]
    leading = [float(field) for field in fields if is_number(field)][:2]
    return len(whole) >= 2 and (table.header is not None or whole[:2] == leading) and max(whole) > 1


@dataclass(frozen=True)
class _Rows:
    """Some rows of a parsed table."""

    table: Table
    columns: Columns
    cells: list[np.ndarray]
    chosen: np.ndarray

    def __getitem__(self, columns: tuple[int, ...]) -> np.ndarray:
        return np.array([self.cells[column][self.chosen] for column in columns])

    def where(self, kept: np.ndarray) -> _Rows:
        return replace(self, chosen=self.chosen[kept])

    def fault(self, cause: str, row: int) -> InputError:
        return self.table.error(cause, self.chosen[row])

    def by_chain(self) -> dict[str, _Rows]:
        """The pairs within each chain of a complex."""
        if not self.columns.chains:
            return {"": self}
        first, second = np.strings.strip(self[self.columns.chains])
        within = (first == second) & (first != "AB")  # GREMLIN's name for a pair across its two genes
        if not within.any():
            raise self.table.source.error("it has only pairs between chains, and none within one")
        return {name: self.where(within & (first == name)) for name in dict.fromkeys(first[within].tolist())}


def _map_of(rows: _Rows, chain: str, options: LoadOptions) -> Map:
    source, columns = rows.table.source, rows.columns
    rows, values, stated, notes = _values(rows, options)
    indices = whole_numbers(rows[columns.indices], rows.fault)
    sequence = _own_sequence(rows.table) or options.sequence
    check_length(len(sequence or ""), source.name)
    letters = _letters(rows)

    base = columns.base if options.index_base is None else options.index_base
    if columns.is_region and options.index_base is None:
        base = _region_start(indices, letters, sequence)
    elif base is None:
        base = int(indices.min() > 0)
        if not base or not columns.is_rr:
            notes += (f"residues are taken to count from {base}; --index-base overrides",)
    pairs, repeats = place(indices, values, base, len(sequence) if sequence else None, rows.fault)

    protein = map_of(pairs, source, options, stated, usual=columns.is_rr)
    if columns.bins and protein.kind == "probabilities":
        distances = likely_distances(rows[columns.bins].T, RMODE_2_EDGES)
        protein = replace(protein, distances=_distance_matrix(pairs, indices - base, distances))
    if letters is not None:
        sequence = _spelled(indices - base, letters, sequence or "X" * pairs.length, rows)
    if set(sequence or "") == {"X"}:
        sequence = None
    numbering = None
    if base not in (0, 1) or chain:
        numbering = numbering_of(np.arange(pairs.length) + (base or 1), chain.encode())
    return replace(protein, sequence=sequence, numbering=numbering, notes=protein.notes + notes + repeats)


def _values(rows: _Rows, options: LoadOptions) -> tuple[_Rows, np.ndarray, str | None, tuple[str, ...]]:
    """The rows that count, a number for each, its kind if the layout tells it, and notes."""
    columns = rows.columns
    if columns.score is None:
        return (
            rows,
            np.ones(len(rows.chosen)),
            "probabilities",
            ("it has no scores, so every pair is a contact",),
        )
    (scores,) = rows[(columns.score,)]
    if not columns.bounds:
        return rows, scores, columns.kind, ()

    lower, upper = bounds = rows[columns.bounds]
    if not (sound := np.isfinite(bounds).all(axis=0) & (lower >= 0) & (lower <= upper)).all():
        raise rows.fault(
            "not `i j d1 d2 p`, with d1 at most d2; name the scores with --column", int(sound.argmin())
        )
    contact = (lower == 0) & (upper == CONTACT_DISTANCE)
    if contact.all():
        return rows, scores, columns.kind, ()
    if (lower == lower[0]).all() and (upper == upper[0]).all():
        span = f"{lower[0]:g} to {upper[0]:g} Å"
        if not options.kind and (upper[0] < 4.5 or lower[0] > 4):
            raise rows.fault(f"pairs at {span} are not a contact map; --kind reads them regardless", 0)
        return rows, scores, columns.kind, (f"its contacts are pairs at {span}, not the usual 0 to 8",)
    if contact.mean() > 0.9 or (contact.any() and len(np.unique(upper)) <= 12 and not lower.any()):
        note = f"only the rows for 0 to 8 Å were read, and {np.sum(~contact)} others left out"
        return rows.where(contact), scores[contact], columns.kind, (note,)
    if options.kind not in (None, "distances"):
        return rows, scores, None, ()
    listed = np.sort(rows[columns.indices], axis=0)
    if np.unique(listed, axis=1).shape[1] < 0.5 * len(scores):
        raise rows.fault("its pairs have a row for each of several distance bins; keep one row a pair", 0)
    note = "read as distances, from the bounds in columns 3 and 4; --kind probabilities reads column 5"
    return rows, np.where(lower > 0, (lower + upper) / 2, upper), "distances", () if options.kind else (note,)


def _own_sequence(table: Table) -> str:
    parts = []
    for line, text in enumerate(table.preamble, 1):
        if CASP_RECORD.match(text):
            continue
        if _SEQUENCE.fullmatch(text):
            parts.append(text)
        elif re.match(r"[-+]?\d+\b[\s,;]+\S*\d", text):
            raise table.source.error(f"cannot read the row {text[:40]!r}", line)
    return "" if table.header else re.sub(r"[ *]", "", "".join(parts)).upper()


def _letters(rows: _Rows) -> np.ndarray | None:
    """The two residues of each row, from fields such as C, 179_C and C179. X where there is no one letter."""
    if not rows.columns.letters:
        return None
    letters = np.strings.strip(rows[rows.columns.letters], "0123456789_ ")
    codes = np.where(np.strings.str_len(letters) == 1, letters.astype("U1").view(np.uint32), 0)
    known = (codes >= ord("A")) & (codes <= ord("Z"))
    return np.where(known, codes, ord("X")).astype(np.uint8) if known.any() else None


def _region_start(indices: np.ndarray, letters: np.ndarray | None, sequence: str | None) -> int:
    """The number of the first residue: the lowest listed, unless the sequence starts before it."""
    first, span = int(indices.min()), int(np.ptp(indices)) + 1
    if sequence is None or span > len(sequence):
        return first
    if letters is None:
        return 1 if indices.max() <= len(sequence) else first
    pattern = np.full(span, ord("X"), np.uint8)
    pattern[indices - first] = letters
    region = re.compile(pattern.tobytes().decode().replace("X", "."))
    found = (first >= 1 and region.match(sequence, first - 1)) or region.search(sequence)
    return first - found.start() if found else first


def _spelled(positions: np.ndarray, letters: np.ndarray, sequence: str, rows: _Rows) -> str:
    """The sequence with the rows' letters, which must agree with it and with each other."""
    given = np.frombuffer(sequence.encode(), np.uint8)
    spelled, known = given.copy(), letters != ord("X")
    spelled[positions[known]] = letters[known]
    spelled = np.where(given == ord("X"), spelled, given)
    if (differs := known & (spelled[positions] != letters)).any():
        row, side = np.argwhere(differs.T)[0]
        position = positions[side, row]
        other = "another row" if given[position] == ord("X") else "the sequence"
        raise rows.fault(f"it has {chr(letters[side, row])} where {other} has {chr(spelled[position])}", row)
    return spelled.tobytes().decode()


def _distance_matrix(pairs: Pairs, positions: np.ndarray, distances: np.ndarray) -> np.ndarray:
    matrix = Pairs(pairs.length, positions[0], positions[1], distances).matrix(distances, np.nan)
    np.fill_diagonal(matrix, 0)
    return np.fmin(matrix, matrix.T)
