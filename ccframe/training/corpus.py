"""What may be fitted on: most of a labelled library, and real predicted maps of its proteins."""

from __future__ import annotations

import csv
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from Bio import SeqIO

from ccframe.evaluate.hierarchy import fold_group
from ccframe.inputs import load
from ccframe.model import InputError, Map
from ccframe.store.library import Library

FOLD, SUPERFAMILY, FAMILY = 2, 3, 4  # how many leading fields of their labels two domains share
_UNSEEN = 8  # one superfamily in so many is left for reporting
# Set aside: one in so many of the superfamilies that are small enough to spare, and of the other domains.
_ASIDE_SUPERFAMILIES, _SPARED, _ASIDE_DOMAINS = 8, 40, 12


def level(label: str, depth: int) -> str:
    return ".".join(label.split(".")[:depth])


def is_unseen(label: str) -> bool:
    """No fit may see these superfamilies, so they show how a new one fares."""
    return _hash(level(label, SUPERFAMILY)) % _UNSEEN == 1


def _hash(text: str) -> int:
    return zlib.crc32(text.encode())


class Prediction(NamedTuple):
    map: Map
    label: str
    domain: int | None  # its structure's number in the corpus

    @property
    def group(self) -> str:
        return fold_group(self.label)


class Corpus:
    """Domains are numbered from 0 within the corpus.

    The descriptors never see the domains that are `aside`, which show later fits how a user's protein fares.
    Some of those make up whole superfamilies, and are `novel`.

    predictions: a folder of maps, at any depth. Each is named after a template, or in its `labels.tsv`.
        Its `sequences.fasta` has their letters.
    never_fit: a file of ids to leave out, one a line.
    """

    def __init__(self, library: Path, predictions: Path | None, never_fit: Path | None) -> None:
        self.library, self._predictions = Library(library), predictions
        banned = set(never_fit.read_text().split() if never_fit else ())
        labels = self.library.classification.labels
        allowed = {id for id, label in labels.items() if not is_unseen(label)} - banned
        self.ids = [id for id in self.library.ids if id in allowed]
        self.labels = [labels[id] for id in self.ids]
        self.structures = [self.library[id] for id in self.ids]
        self.lengths = np.array(list(map(len, self.structures)))
        self.groups = np.array(list(map(fold_group, self.labels)))
        self._levels = {depth: np.array([level(x, depth) for x in self.labels]) for depth in (1, 2, 3, 4)}
        names, self.superfamilies, sizes = np.unique(
            self._levels[SUPERFAMILY], return_inverse=True, return_counts=True
        )
        self._sizes = sizes[self.superfamilies]
        chosen = np.array([_hash(name) // _UNSEEN % _ASIDE_SUPERFAMILIES == 0 for name in names])
        self.novel = chosen[self.superfamilies] & (self._sizes <= _SPARED)
        self.aside = self.novel | np.array([_hash(id) % _ASIDE_DOMAINS == 0 for id in self.ids])

    def __len__(self) -> int:
        return len(self.ids)

    def kinship(self, label: str) -> np.ndarray:
        """For each domain, how many leading fields of its label are those of this one."""
        return np.sum([names == level(label, depth) for depth, names in self._levels.items()], axis=0)

    @cached_property
    def thinning(self) -> np.ndarray:
        """Each domain's chance to be drawn, which is less in a large superfamily."""
        return self._sizes**-0.5 / (self._sizes**-0.5).sum()

    @cached_property
    def predictions(self) -> list[Prediction]:
        return list(self._read_predictions(self._predictions)) if self._predictions else []

    def _read_predictions(self, folder: Path) -> Iterator[Prediction]:
        numbers, table = {id: number for number, id in enumerate(self.ids)}, folder / "labels.tsv"
        labels = dict(zip(self.ids, self.labels, strict=True))
        if table.exists():
            labels |= {row[0]: row[1] for row in csv.reader(table.read_text().splitlines(), delimiter="\t")}
        fasta = folder / "sequences.fasta"
        records = SeqIO.parse(fasta, "fasta") if fasta.exists() else ()
        sequences = {record.id: str(record.seq).upper() for record in records}
        for path in sorted(folder.rglob("*.*")):
            name = path.name.partition(".")[0]
            if name in labels and not is_unseen(labels[name]):
                with suppress(InputError):  # the faintest maps do not say what their numbers are
                    protein = load(path)
                    if len(sequences.get(name, "")) == len(protein):
                        protein = replace(protein, sequence=sequences[name])
                    yield Prediction(protein, labels[name], numbers.get(name))

    def origins(self, prediction: Prediction) -> np.ndarray:
        """Each residue's position in its domain's structure, or -1 where that lacks it."""
        assert prediction.domain is not None
        sequences = prediction.map.sequence or "", self.structures[prediction.domain].sequence or ""
        origins = np.full(len(prediction.map), -1)
        for own, other, size in SequenceMatcher(None, *sequences, autojunk=False).get_matching_blocks():
            origins[own : own + size] = other + np.arange(size)
        return origins

    def describe(self) -> dict[str, Any]:
        """For the record in each fitted file."""
        return {
            "library": self.library.content_hash,
            "domains": len(self),
            "domains_set_aside": int(self.aside.sum()),
            "predicted_maps": len(self.predictions),
        }
