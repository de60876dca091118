"""Alignments made elsewhere: aligned FASTA, the output of TM-align, US-align or map_align, or pairs."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ccframe.model import Alignment, InputError, Map, pairwise
from ccframe.plugin.toolkit import pairs_of_rows

_TM_ALIGN = re.compile(r'^\(":" denotes.*\n(\S+)[ \t]*\n.*\n(\S+)', re.MULTILINE)
_MAP_ALIGN = re.compile(r"^MAX\s.*", re.MULTILINE)
_NUMBER = re.compile(r"\d{1,9}(\.\d*)?(e\+?\d\d?)?", re.ASCII | re.IGNORECASE)  # NumPy saves 1 as 1.0e+00
_FORMATS = "aligned FASTA, the output of TM-align, US-align or map_align, or two positions a line"


def read_alignment(path: str | os.PathLike[str], query: Map, template: Map) -> Alignment:
    """The alignment of these two maps that a file holds. It has no score of its own."""
    try:
        text = Path(path).read_text("utf-8-sig")
        alignment = Alignment(_pairs(text, query, template), score=np.nan)
        if not len(alignment):
            raise InputError(f"it aligns no residues; an alignment is {_FORMATS}")
        alignment.check(len(query), len(template))
    except UnicodeDecodeError:
        raise InputError(f"{path}: an alignment must be UTF-8 text") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return alignment


def _pairs(text: str, query: Map, template: Map) -> np.ndarray:
    if found := _TM_ALIGN.findall(text) or _MAP_ALIGN.findall(text):
        if len(found) > 1:
            raise InputError(f"it holds {len(found)} alignments, where one is needed")
        if isinstance(found[0], tuple):
            return _place_rows(found[0], query, template)
        return np.array(re.findall(r"(?<=\s)(\d{1,9}):(\d{1,9})(?!\S)", found[0], re.ASCII), np.int64)
    lines = [(n, line.strip()) for n, line in enumerate(text.splitlines(), 1)]
    lines = [(n, line) for n, line in lines if line.strip(',;"') and not line.startswith(("#", "$$$$"))]
    if lines and lines[0][1].startswith(">"):
        return _place_rows(_fasta_rows([line for _, line in lines], query, template), query, template)
    return _listed_pairs(lines, query, template)


def _fasta_rows(lines: Sequence[str], query: Map, template: Map) -> list[str]:
    """The records that are named after the maps, or else the only two."""
    names, rows = [], []
    for line in lines:
        if line.startswith(">"):
            names.append(next(iter(line[1:].split()), ""))
            rows.append("")
        else:
            rows[-1] += "".join(line.split()).replace(".", "-").upper()
    if query.id != template.id and query.id in names and template.id in names:
        return [rows[names.index(query.id)], rows[names.index(template.id)]]
    if len(rows) != 2:
        raise InputError(f"it has {len(rows)} sequences; keep two, or call them {query.id} and {template.id}")
    return rows


def _place_rows(rows: Sequence[str], query: Map, template: Map) -> np.ndarray:
    pairs = pairs_of_rows(*rows)
    return pairs + np.array([_start(row, each) for row, each in zip(rows, (query, template), strict=True)])


def _start(row: str, protein: Map) -> int:
    """Where a row's letters begin in the protein: a local alignment leaves out the ends."""
    letters = np.frombuffer(row.replace("-", "").encode("ascii", "replace"), "S1")
    sequence = np.frombuffer(pairwise.letters(protein).encode("ascii", "replace"), "S1")
    starts = [
        start
        for start in range(len(sequence) - len(letters) + 1)
        for window in [sequence[start : start + len(letters)]]
        if ((window == letters) | (window == b"X") | (letters == b"X")).all()
    ]
    if not starts and len(letters) <= len(sequence) and letters.tobytes() in 2 * sequence.tobytes():
        raise InputError(f"{protein.id} is circularly permuted in it, and a given alignment must be in order")
    if not starts:
        raise InputError(
            f"its row of {len(letters)} residues is not in the sequence of {protein.id}, which has "
            f"{len(protein)}; are the two in the other order?"
        )
    if len(starts) > 1:
        raise InputError(
            f"its row of {len(letters)} residues could start in several places of {protein.id}; "
            f"give all {len(protein)} residues"
        )
    return starts[0]


def _listed_pairs(lines: Sequence[tuple[int, str]], query: Map, template: Map) -> np.ndarray:
    pairs, swapped = [(0, 0)], False
    for number, line in lines:
        fields = re.findall(r'[^\s,;:"]+', line)
        if len(pairs) == 1 and not any(map(_NUMBER.fullmatch, fields)):  # a title, or the names of columns
            swapped = [name.lower() for name in fields] == ["template", "query"]
            continue
        if len(fields) != 2 or not all(_NUMBER.fullmatch(x) and float(x).is_integer() for x in fields):
            raise InputError(f"line {number} cannot be read; an alignment is {_FORMATS}")
        i, k = (int(float(x)) for x in (fields[::-1] if swapped else fields))
        if not (0 < i <= len(query) and 0 < k <= len(template)):
            raise InputError(
                f"line {number}: {i} {k} is out of range; positions count from 1, "
                f"in maps of {len(query)} and {len(template)} residues"
            )
        if i <= pairs[-1][0] or k <= pairs[-1][1]:
            raise InputError(f"line {number}: the alignment is not increasing at {i} {k}")
        pairs.append((i, k))
    return np.array(pairs)[1:] - 1
