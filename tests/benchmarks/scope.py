"""The SCOPe40 benchmark's queries and labels, and their split into a tuning and a held-out half."""

import csv
import logging
import time
import zlib
from pathlib import Path

import numpy as np
from tmtools import tm_align

import ccframe

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared" / "data"
LIBRARY = ROOT / "work" / "scope40.h5"

logging.getLogger("ccframe").setLevel(logging.ERROR)  # else every map says how it was read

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


def query_labels(name):
    """By query, for the set `structures`, `rbo` or `gremlin`."""
    table = "structure_queries.tsv" if name == "structures" else f"predicted/{name}.tsv"
    return {row["query"]: row["label"] for row in rows(DATA / table)}


def query_files(name):
    if name == "structures":
        return [ROOT / "work" / "scope40" / "pdb" / f"{query}.ent" for query in query_labels(name)]
    return [next((DATA / "predicted" / name).glob(f"{query}.*")) for query in query_labels(name)]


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
        """(map, label) for each query of a set."""
        labels = query_labels(name)
        maps = (
            map(self.library.__getitem__, labels)
            if name == "structures"
            else map(ccframe.load, query_files(name))
        )
        return list(zip(maps, labels.values(), strict=True))


def tmalign_seconds(scope, pairs=1000):
    """For one pair of a structure query and a template, on average."""
    random, queries = np.random.default_rng(0), scope.queries("structures")
    chosen = [
        (queries[number % len(queries)][0].ca, scope.library[int(index)].ca)
        for number, index in enumerate(random.integers(len(scope.library), size=pairs))
    ]
    start = time.process_time()
    for a, b in chosen:
        tm_align(a.astype(float), b.astype(float), "A" * len(a), "A" * len(b))
    return (time.process_time() - start) / pairs


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")
