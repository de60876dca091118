"""The SCOPe40 benchmark's queries and labels, and their split into a tuning and a held-out half."""

import csv
import zlib
from pathlib import Path

import numpy as np

import ccframe

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared" / "data"
LIBRARY = ROOT / "work" / "scope40.h5"

FOLD, SUPERFAMILY, FAMILY = 2, 3, 4
# Folds that are known to be related, and so are not "unrelated" when E-values are judged.
_RELATED_FOLDS = {f"c.{n}": "Rossmann" for n in (2, 3, 4, 5, 27, 28, 30, 31)} | {
    f"b.{n}": "propeller" for n in range(66, 71)
}


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def level(label, depth):
    return ".".join(label.split(".")[:depth])


def fold_group(label):
    return _RELATED_FOLDS.get(level(label, FOLD), level(label, FOLD))


def is_tuning(label):
    """Constants are fitted on these superfamilies alone, as queries and as templates."""
    return zlib.crc32(level(label, SUPERFAMILY).encode()) % 2 == 0


class Scope:
    def __init__(self, path=LIBRARY):
        self.library = ccframe.Library(path)
        self.labels = [self.library.classification.labels[name] for name in self.library.ids]
        self.levels = {depth: np.array([level(x, depth) for x in self.labels]) for depth in (1, 2, 3, 4)}
        self.groups = np.array([fold_group(label) for label in self.labels])
        self.tuning = np.flatnonzero([is_tuning(label) for label in self.labels])

    def kinship(self, label):
        """For each template, how many leading fields of its label are those of this one."""
        return sum(names == level(label, depth) for depth, names in self.levels.items())

    def queries(self, name):
        """(map, label) for `structures`, `rbo` or `gremlin`."""
        if name == "structures":
            return [
                (self.library[row["query"]], row["label"]) for row in rows(DATA / "structure_queries.tsv")
            ]
        folder = DATA / "predicted" / name
        return [
            (ccframe.load(next(folder.glob(f"{row['query']}.*"))), row["label"])
            for row in rows(folder.with_suffix(".tsv"))
        ]
