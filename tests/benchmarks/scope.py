"""What the benchmarks share: their arguments, the SCOPe40 library with its queries, and tables."""

import argparse
import csv
import gzip
import logging
import os
import subprocess
import sys
import time
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from Bio.SeqIO.FastaIO import SimpleFastaParser

import ccframe
from ccframe.evaluate import Benchmark
from ccframe.evaluate.hierarchy import fold_group
from ccframe.report.models import as_pdb, bare_structure
from ccframe.training.corpus import FAMILY, FOLD, SUPERFAMILY, is_unseen, level

__all__ = ["FAMILY", "FOLD", "SUPERFAMILY", "fold_group", "level"]

IDS = Path(__file__).parent / "ids"
WORK = Path(__file__).resolve().parents[2] / "work"
CONVINCING, PLAUSIBLE = 0.01, 1
MODES = ("fast", "default", "sensitive")


def is_tuning(label):
    """Of the superfamilies whose real predicted maps are fitted on. Those of the others are for reporting."""
    return zlib.crc32(level(label, SUPERFAMILY).encode()) % 2 == 0


def parser_of(description):
    logging.getLogger("ccframe").setLevel(logging.ERROR)  # else every map says how it was read
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=WORK / "data", help="tables and recorded maps")
    parser.add_argument("--work", type=Path, default=WORK / "sets", help="structures, as SET/pdb/ID.ent")
    parser.add_argument("--library", type=Path, help="SCOPe40 with its labels; by default WORK/scope40.h5")
    parser.add_argument("--scratch", type=Path, default=WORK / "bench", help="the only folder written to")
    parser.add_argument("--threads", type=int, default=1)
    return parser


def add_release(parser):
    parser.add_argument(
        "--release",
        nargs=2,
        type=lambda path: Path(path).absolute(),
        metavar=("CCFRAME", "LIBRARY"),
        help="also run another installation's command, on SCOPe40 as that built it",
    )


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


def run_command(*words, output=subprocess.DEVNULL, program=None, codes=(0,), **keywords):
    """`ccframe`, from start to exit."""
    program = [program] if program else [sys.executable, "-m", "ccframe"]
    start, command = time.perf_counter(), list(map(str, [*program, *words]))
    process = subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True, **keywords)
    messages = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in codes:
        sys.exit(messages)
    return Usage(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


class Scope:
    def __init__(self, arguments):
        self.data, self.work = arguments.data.resolve(), arguments.work.resolve()
        self.scratch = arguments.scratch.resolve()
        self.scratch.mkdir(parents=True, exist_ok=True)
        self.library = ccframe.Library((arguments.library or self.work / "scope40.h5").resolve())
        self.ids, self.label_of = np.array(self.library.ids), self.library.classification.labels
        queries = (id for name in ("the_300", "unseen") for id in (IDS / f"{name}.txt").read_text().split())
        if missing := {*self.ids.tolist(), *queries} - self.label_of.keys():
            sys.exit(f"{self.library.path} is not SCOPe40 with its labels: it has none for {min(missing)}")
        self.labels = [self.label_of[name] for name in self.library.ids]
        self.levels = {depth: np.array([level(x, depth) for x in self.labels]) for depth in (1, 2, 3, 4)}
        self.groups = np.array([fold_group(label) for label in self.labels])
        self.tuning = np.flatnonzero([is_tuning(label) for label in self.labels])

    def kinship(self, label):
        """For each template, how many leading fields of its label are those of this one."""
        return sum(names == level(label, depth) for depth, names in self.levels.items())

    def relatives(self, label, depth):
        """The ids of the templates that share so many fields with it."""
        return set(self.ids[self.kinship(label) >= depth].tolist())

    def query_labels(self, name):
        """By query, for the set `unseen`, `rbo` or `gremlin`. `structures` and ESM-2's sizes are the 300."""
        if name in ("rbo", "gremlin"):
            table = rows(self.data / f"predicted/{name}.tsv")
            return {row["query"]: row["label"] for row in table if not is_tuning(row["label"])}
        ids = (IDS / ("unseen.txt" if name == "unseen" else "the_300.txt")).read_text().split()
        return {id: self.label_of[id] for id in ids}

    def held_out(self):
        """The labels of the domains that no fit has seen, by id: the 300 and the unseen superfamilies."""
        queries = self.query_labels("structures")
        labels = zip(self.library.ids, self.labels, strict=True)
        return {id: label for id, label in labels if id in queries or is_unseen(label)}

    def query_files(self, name):
        """Structures are written from the library."""
        if name in ("rbo", "gremlin"):
            folder = self.data / "predicted" / name
            return [next(folder.glob(f"{query}.*")) for query in self.query_labels(name)]
        (folder := self.scratch / "queries").mkdir(exist_ok=True)
        files = [folder / f"{query}.ent" for query in self.query_labels(name)]
        for file in files:
            file.write_text(as_pdb(bare_structure(self.library[file.stem])))
        return files

    def queries(self, name):
        """(map, label) for each query of a set."""
        labels = self.query_labels(name)
        if name in ("rbo", "gremlin"):
            maps = map(ccframe.load, self.query_files(name))
        else:
            is_recorded = name not in ("structures", "unseen")
            source = esm_maps(self.data / f"esm/held_out_{name}.npz") if is_recorded else self.library
            maps = (source[id] for id in labels)
        return list(zip(maps, labels.values(), strict=True))

    def sequences(self):
        """ASTRAL's, of the 300. Unlike the library's, they have the residues without coordinates."""
        with gzip.open(self.data / "scope40.fasta.gz", "rt") as file:
            every = {title.split()[0]: letters.upper() for title, letters in SimpleFastaParser(file)}
        return {query: every[query] for query in self.query_labels("structures")}

    def judge(self, labels, rankings):
        """A query without hits has found nothing."""
        return Benchmark(labels, self.library).judge(dict.fromkeys(labels, ()) | rankings)

    def run_search(self, files, table, *options, environment=None, program=None, library=None):
        with table.open("w") as output:
            words = "search", *files, "-l", library or self.library.path, *options
            return run_command(*words, output=output, program=program, cwd=self.scratch, env=environment)


def means(by_query):
    return " / ".join(f"{np.nanmean(values):.3f}" for values in by_query)


def sensitivity(judged):
    return means(map(judged.sensitivity, ("family", "superfamily", "fold")))


def tmalign_seconds(scope, pairs=600):
    """For one pair of a structure query and a template, on average."""
    from tmtools import tm_align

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
