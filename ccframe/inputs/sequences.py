"""The `sequence` option: finds a map's letters, and gives them to it."""

from __future__ import annotations

import io
import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from ccframe.inputs.files import iter_sources
from ccframe.model import Map
from ccframe.model.map import check_length
from ccframe.plugin import Source


def find_sequence(option: str | None, id: str) -> str | None:
    """The letters for this id, or None if a file of several has none for it.

    From a GREMLIN .cut file, the residues that the matrix leaves out come in lower case.
    """
    if not option:
        return None
    # No file name is that long, and asking about one is an error.
    if re.fullmatch(r"[A-Za-z\s]+\*?", option) and (len(option) > 255 or not Path(option).exists()):
        return re.sub(r"[\s*]", "", option).upper()
    path = Path(option)
    sequences = _read(path.absolute(), path.stat().st_mtime_ns if path.is_file() else 0)
    # T0866.nebcon is a prediction for T0866.
    names = [id.rsplit(".", cuts)[0] for cuts in range(id.count(".") + 1)]
    for name in (*names, *(name.lower() for name in names), ""):
        if name in sequences:
            return sequences[name]
    return None


@lru_cache(maxsize=2)
def _read(path: Path, _modified: int) -> dict[str, str | None]:
    """Sequences by every name that they answer to; an only one answers to "". None marks a shared name."""
    source = next(iter_sources(path)).read()
    text = source.text.strip()
    if not text.startswith(">"):
        lines = text.split()
        # GREMLIN's .cut file has the whole sequence, and then the same with gaps.
        if len(lines) == 2 and re.fullmatch(
            _letters(lines[1].replace("-", "X"), source).replace("X", "."), lines[0]
        ):
            whole = _letters(lines[0], source)
            return {"": "".join(a.lower() if b == "-" else a for a, b in zip(whole, lines[1], strict=False))}
        return {"": _letters("".join(lines), source)}

    from Bio.SeqIO.FastaIO import SimpleFastaParser

    records = [
        ((title.split() or ["?"])[0], _letters(letters, source))
        for title, letters in SimpleFastaParser(io.StringIO(text))
    ]
    if len(records) == 1:
        return {"": records[0][1]}
    exact: dict[str, str | None] = {}
    loose: dict[str, str | None] = {}
    for name, letters in records:
        exact[name] = letters if exact.get(name, letters) == letters else None
        for alias in filter(None, {name.lower(), *name.lower().split("|")}):
            loose[alias] = letters if loose.get(alias, letters) == letters else None
    return loose | exact


def _letters(text: str, source: Source) -> str:
    letters = re.sub(r"[\s.-]", "", text).rstrip("*").upper()
    if not re.fullmatch(r"[A-Z]+", letters):
        raise source.error("not protein sequences in FASTA format, which --sequence needs")
    return letters


def covered(sequence: str) -> str:
    """The letters of the residues that the file has."""
    return re.sub("[a-z]", "", sequence)


def with_sequence(protein: Map, sequence: str, source: Source) -> Map:
    """The map with these letters. A structure keeps its own, and so does a map that agrees with them."""
    if protein.kind == "coordinates" and protein.sequence:
        return protein
    letters = covered(sequence)
    if len(letters) != len(protein):
        raise source.error(f"the map has {len(protein)} residues, but --sequence has {len(letters)}")
    for position, (own, given) in enumerate(zip(protein.sequence or "", letters, strict=False), 1):
        if own != given and "X" not in (own, given):
            raise source.error(f"residue {position} is {own} in the file, but {given} in --sequence")
    if letters == sequence:
        return replace(protein, sequence=letters)

    check_length(len(sequence), source.name)
    kept = np.flatnonzero([letter.isupper() for letter in sequence])

    def spread(matrix: np.ndarray | None, absent: float) -> np.ndarray | None:
        if matrix is None:
            return None
        full = np.full((len(sequence), len(sequence)), absent, np.float32)
        full[np.ix_(kept, kept)] = matrix
        return full

    return replace(
        protein,
        scores=spread(protein.scores, 0),
        distances=spread(protein.distances, np.nan),
        sequence=sequence.upper(),
        numbering=None,
    )
