"""What may be fitted on: the tuning half of a labelled library, and real predicted maps of its proteins."""

from __future__ import annotations

import csv
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ccframe.inputs import load
from ccframe.model import InputError, Map
from ccframe.store.library import Library

FOLD, SUPERFAMILY, FAMILY = 2, 3, 4  # how many leading fields of their labels two domains share
_ASIDE = 6  # one superfamily in so many

# Folds that are known to be related, so that a hit from one to another is not counted as false.
_RELATED_FOLDS = {f"c.{n}": "Rossmann" for n in (2, 3, 4, 5, 27, 28, 30, 31)} | {
    f"b.{n}": "propeller" for n in range(66, 71)
}


def level(label: str, depth: int) -> str:
    return ".".join(label.split(".")[:depth])


def fold_group(label: str) -> str:
    return _RELATED_FOLDS.get(level(label, FOLD), level(label, FOLD))


def is_tuning(label: str) -> bool:
    """The other half of the superfamilies is held out, for reporting."""
    return zlib.crc32(level(label, SUPERFAMILY).encode()) % 2 == 0


def is_aside(label: str) -> bool:
    """The descriptors never see these superfamilies, so they show later fits how a new protein fares."""
    return zlib.crc32(level(label, SUPERFAMILY).encode()) // 2 % _ASIDE == 0


class Prediction(NamedTuple):
    map: Map
    label: str
    domain: int | None  # its structure's number in the corpus

    @property
    def group(self) -> str:
        return fold_group(self.label)


class Corpus:
    """Domains are numbered from 0 within the corpus.

    predictions: a folder of maps, at any depth. Each is named after a template, or in its `labels.tsv`.
    never_fit: a file of ids to leave out, one a line.
    """

    def __init__(self, library: Path, predictions: Path | None, never_fit: Path | None) -> None:
        self.library, self._predictions = Library(library), predictions
        banned, labels = (
            set(never_fit.read_text().split() if never_fit else ()),
            self.library.classification.labels,
        )
        self.ids = [
            id for id in self.library.ids if id in labels and is_tuning(labels[id]) and id not in banned
        ]
        self.labels = [labels[id] for id in self.ids]
        self.structures = [self.library[id] for id in self.ids]
        self.lengths = np.array(list(map(len, self.structures)))
        self.aside = np.array(list(map(is_aside, self.labels)))
        self.groups = np.array(list(map(fold_group, self.labels)))
        self._levels = {depth: np.array([level(x, depth) for x in self.labels]) for depth in (1, 2, 3, 4)}

    def __len__(self) -> int:
        return len(self.ids)

    def kinship(self, label: str) -> np.ndarray:
        """For each domain, how many leading fields of its label are those of this one."""
        return np.sum([names == level(label, depth) for depth, names in self._levels.items()], axis=0)

    @cached_property
    def thinning(self) -> np.ndarray:
        """Each domain's chance to be drawn, which is less in a large superfamily."""
        _, which, sizes = np.unique(self._levels[SUPERFAMILY], return_inverse=True, return_counts=True)
        return sizes[which] ** -0.5 / (sizes[which] ** -0.5).sum()

    @cached_property
    def predictions(self) -> list[Prediction]:
        return list(self._read_predictions(self._predictions)) if self._predictions else []

    def _read_predictions(self, folder: Path) -> Iterator[Prediction]:
        numbers, table = {id: number for number, id in enumerate(self.ids)}, folder / "labels.tsv"
        labels = dict(zip(self.ids, self.labels, strict=True))
        if table.exists():
            labels |= {row[0]: row[1] for row in csv.reader(table.read_text().splitlines(), delimiter="\t")}
        for path in sorted(folder.rglob("*.*")):
            name = path.name.partition(".")[0]
            if name in labels and is_tuning(labels[name]):
                with suppress(InputError):  # the faintest maps do not say what their numbers are
                    yield Prediction(load(path), labels[name], numbers.get(name))

    def describe(self) -> dict[str, Any]:
        """For the record in each fitted file."""
        return {
            "library": self.library.content_hash,
            "domains": len(self),
            "domains_set_aside": int(self.aside.sum()),
            "predicted_maps": len(self.predictions),
        }
