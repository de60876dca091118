"""The `chain` and `range` options."""

from __future__ import annotations

import logging
from dataclasses import replace

import numpy as np

from ccframe.model import InputError, Map
from ccframe.model.numbering import segments_of
from ccframe.plugin import LoadOptions


def select(maps: list[Map], options: LoadOptions, name: str) -> list[Map]:
    if options.chain is not None:
        maps = _chains(maps, options.chain.replace(" ", "").split(","), name)
    if options.range is None:
        return maps
    return [
        replace(protein, numbering=protein.own_numbering()).take(positions)
        for protein, positions in in_range(maps, options.range)
    ]


def in_range(maps: list[Map], text: str) -> list[tuple[Map, np.ndarray]]:
    """Those of one file's maps that a range is about, whole, each with its positions in the range."""
    if all(chains := [segment.chain for segment in segments_of(text)]):
        owned = _owned(maps, chains, maps[0].source or maps[0].id)
        maps = [protein for protein, positions in zip(maps, owned, strict=True) if len(positions)]
    return [(protein, range_positions(protein, text)) for protein in maps]


def range_positions(protein: Map, text: str) -> np.ndarray:
    """The increasing 0-based positions that a range such as 1-80,150-200 or A:5-90 names.

    It is in the file's own residue numbers, which for most maps are the positions counted from 1.
    """
    numbering = protein.own_numbering()
    chains, numbers = set(_chain_names(protein).tolist()), numbering["number"]
    span = f"{numbers.min()} to {numbers.max()}"
    segments = segments_of(text)
    own = [segment for segment in segments if chains == {""} or segment.chain in ("", *chains)]
    chosen = np.zeros(len(protein), bool)
    for segment in own or segments:
        if not (covered := segment.covers(numbering)).any():
            raise InputError(
                f"{protein.source or protein.id}: --range {segment.text} selects nothing of {protein.id}, "
                f"whose residues are numbered {span}"
            )
        chosen |= covered
    positions = np.flatnonzero(chosen)
    if (numbers[positions] != positions + 1).any():
        logging.getLogger("ccframe").warning(
            "%s: --range is in the file's own residue numbers (%s), and selects %d residues",
            *(protein.id, span, len(positions)),
        )
    return positions


def _chains(maps: list[Map], wanted: list[str], name: str) -> list[Map]:
    owned = _owned(maps, wanted, name)
    return [protein.take(positions) for protein, positions in zip(maps, owned, strict=True) if len(positions)]


def _owned(maps: list[Map], wanted: list[str], name: str) -> list[np.ndarray]:
    """Each map's positions in these chains.

    A map that names no chains has them all, so that one option can serve a model and its predicted map.
    """
    owners = [_chain_names(protein) for protein in maps]
    present = list(dict.fromkeys(np.concatenate(owners).tolist()))
    if present == [""]:
        wanted = present
    if missing := [chain for chain in wanted if chain not in present]:
        raise InputError(f"{name}: there is no protein chain {missing[0]!r}; it has {', '.join(present)}")
    return [np.flatnonzero(np.isin(chains, wanted)) for chains in owners]


def _chain_names(protein: Map) -> np.ndarray:
    return np.strings.decode(protein.own_numbering()["chain"], errors="replace")
