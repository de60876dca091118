"""What the benchmarks share: their arguments, the SCOPe40 library with its held-out queries, and tables.

docs/benchmarks.md says what DATA and WORK hold.
"""

import argparse
import csv
import gzip
import logging
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from Bio.SeqIO.FastaIO import SimpleFastaParser
from tmtools import tm_align

import ccframe
from ccframe.training.corpus import FAMILY, FOLD, SUPERFAMILY, fold_group, is_tuning, level

__all__ = ["FAMILY", "FOLD", "SUPERFAMILY", "fold_group", "is_tuning", "level"]

logging.getLogger("ccframe").setLevel(logging.ERROR)  # else every map says how it was read


def parser_of(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the packed sets and their tables")
    parser.add_argument("--work", type=Path, required=True, help="the sets as files, and scope40.h5")
    parser.add_argument("--library", type=Path, help="instead of WORK/scope40.h5")
    parser.add_argument("--threads", type=int, default=1)
    return parser


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def esm_maps(path):
    """By id. The file has each upper triangle, row by row, as 255 times the root of the probability."""
    packed, start, maps = dict(np.load(path)), 0, {}
    for id, length in zip(packed["ids"].tolist(), packed["lengths"].tolist(), strict=True):
        matrix, stop = np.zeros((length, length), np.float32), start + length * (length - 1) // 2
        matrix[np.triu_indices(length, 1)] = (packed["root"][start:stop] / 255) ** 2
        maps[id], start = ccframe.Map(id, "probabilities", scores=matrix + matrix.T), stop
    return maps


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def run_command(*words, output=subprocess.DEVNULL, **keywords):
    """`ccframe`, from start to exit."""
    start, command = time.perf_counter(), [sys.executable, "-m", "ccframe", *map(str, words)]
    process = subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True, **keywords)
    messages = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(messages)
    return Usage(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


class Scope:
    def __init__(self, arguments):
        self.data, self.work = arguments.data.resolve(), arguments.work.resolve()
        self.scratch = self.work / "scratch"
        self.scratch.mkdir(exist_ok=True)
        self.library = ccframe.Library((arguments.library or self.work / "scope40.h5").resolve())
        self.labels = [self.library.classification.labels[name] for name in self.library.ids]
        self.levels = {depth: np.array([level(x, depth) for x in self.labels]) for depth in (1, 2, 3, 4)}
        self.groups = np.array([fold_group(label) for label in self.labels])
        self.tuning = np.flatnonzero([is_tuning(label) for label in self.labels])

    def kinship(self, label):
        """For each template, how many leading fields of its label are those of this one."""
        return sum(names == level(label, depth) for depth, names in self.levels.items())

    def query_labels(self, name):
        """By held-out query, for the set `structures`, `rbo` or `gremlin`, or an ESM-2 model's size."""
        table = f"predicted/{name}.tsv" if name in ("rbo", "gremlin") else "held_out_queries.tsv"
        return {row["query"]: row["label"] for row in rows(self.data / table) if not is_tuning(row["label"])}

    def query_files(self, name):
        if name == "structures":
            return [self.work / "scope40" / "pdb" / f"{query}.ent" for query in self.query_labels(name)]
        return [
            next((self.data / "predicted" / name).glob(f"{query}.*")) for query in self.query_labels(name)
        ]

    def queries(self, name):
        """(map, label) for each query of a set."""
        labels = self.query_labels(name)
        if name in ("rbo", "gremlin"):
            maps = map(ccframe.load, self.query_files(name))
        else:
            source = (
                self.library if name == "structures" else esm_maps(self.data / f"esm/held_out_{name}.npz")
            )
            maps = (source[id] for id in labels)
        return list(zip(maps, labels.values(), strict=True))

    def sequences(self):
        """By held-out query."""
        with gzip.open(self.data / "scope40.fasta.gz", "rt") as file:
            every = {title.split()[0]: letters.upper() for title, letters in SimpleFastaParser(file)}
        return {query: every[query] for query in self.query_labels("structures")}

    def run_search(self, files, table, *options, environment=None):
        with table.open("w") as output:
            words = "search", *files, "-l", self.library.path, *options
            return run_command(*words, output=output, cwd=self.scratch, env=environment)


def tmalign_seconds(scope, pairs=600):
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
