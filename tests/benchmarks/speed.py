"""The CPU time of each job on one thread, beside another installation's. It needs a quiet machine.

    make bench BENCH=speed ARGS="[PART...] [--every N] [--release CCFRAME LIBRARY]"

search, fast: the test queries. columns: the same with TM-scores and lDDT on every row, against without.
models: `annotate` on WORK/models/pdb. lambda: on DATA/cases/lambda.faa, without a cache of predictions.
build, cluster: SCOPe40, from WORK/scope40/pdb. A sample of it has every Nth superfamily, whole.
threads: the test queries and the models on two threads against one, by the clock.
first: one query just after installing. commands: the others, on a small and a large input.
python: the functions behind those commands, and `search` in a loop.

`commands` and `python` run only when named. A command inherits this script's peak of memory, about 200 MB.
"""

import os
import shutil
import tempfile
import time
from functools import partial

import numpy as np

import ccframe
from ccframe.analysis.matrix import all_against_all
from ccframe.cli.running import SOME_SKIPPED
from ccframe.report import write_report
from tests.benchmarks.clusters import DEPTHS, agreement
from tests.benchmarks.scope import (
    SUPERFAMILY,
    Scope,
    add_release,
    level,
    parser_of,
    print_header,
    print_row,
    run_command,
)

ALL_ROWS = "--top", "all", "--no-db"
USUAL, LONG = 150, 900  # residues


class Installation:
    """Each public method is a part, and yields the names of jobs with their `Usage` and any remark."""

    def __init__(self, scope, every, program=None, library=None):
        self.scope, self.every, self.library = scope, every, library or scope.library.path
        self.folder = scope.scratch / ("speed_release" if program else "speed")
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        self.run = partial(run_command, program=program, codes=(0, SOME_SKIPPED), cwd=self.folder)
        self.queries = scope.query_files("structures")[::every]

    def search(self):
        yield f"{len(self.queries)} queries", self._searched("search", self.queries, *ALL_ROWS), ""

    def fast(self):
        yield "`--fast`", self._searched("search", self.queries, "--fast", *ALL_ROWS), ""

    def columns(self):
        names = "query,template,qtmscore,ttmscore" + ",lddt" * (self.library == self.scope.library.path)
        plain, usage = (
            self._searched("search", self.queries, *ALL_ROWS, *more)
            for more in ((), ("--format-output", names))
        )
        yield "TM-scores on every row", usage, f"{usage.cpu_seconds / plain.cpu_seconds:.2f} times the search"

    def models(self):
        files = self._models()
        yield f"`annotate`, {len(files):,} models", self._searched("annotate", files, "--no-db"), ""

    def lambda_(self):
        records = (self.scope.data / "cases" / "lambda.faa").read_text().split(">")[1 :: self.every]
        fasta = self.folder / "lambda.faa"
        words = "annotate", fasta, "-l", self.library, "--no-db", "--threads", 1
        hub = os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface")  # noqa: PTH111
        for chosen in (records[:1], records):
            fasta.write_text(">" + ">".join(chosen))
            with tempfile.TemporaryDirectory() as cache:
                usage = self.run(*words, env={**os.environ, "XDG_CACHE_HOME": cache, "HF_HOME": hub})
        yield f"`annotate`, {len(records)} sequences", usage, ""

    def build(self):
        (files := self.folder / "domains").mkdir()
        for id in self._sample():
            (files / f"{id}.ent").symlink_to(self.scope.work / "scope40" / "pdb" / f"{id}.ent")
        for source in (self.queries[0], files):
            usage = self.run("library", "build", source, "-o", "built.h5", "--force", "--threads", 1)
        yield f"`library build`, {len(self._sample()):,} domains", usage, ""

    def cluster(self):
        if self.every > 1 and not (self.folder / "built.h5").exists():
            next(self.build())
        self.run("cluster", *self.queries[:3])
        source, labels = "built.h5" if self.every > 1 else self.library, self._sample()
        usage = self.run("cluster", source, "-o", "clusters.tsv", "--threads", 1)
        homes = dict(
            line.split("\t")[::-1] for line in (self.folder / "clusters.tsv").read_text().splitlines()
        )
        remark = "recall {:.3f}, precision {:.3f}".format(*agreement(homes, labels, DEPTHS["superfamily"]))
        yield f"`cluster`, {len(labels):,} domains", usage, remark

    def threads(self):
        for command, files in (("search", self.queries), ("annotate", self._models())):
            one, two = (
                self._searched(command, files, "--no-db", "-o", f"{count}.tsv", threads=count)
                for count in (1, 2)
            )
            assert (self.folder / "1.tsv").read_bytes() == (self.folder / "2.tsv").read_bytes()
            yield f"`{command}`, two threads", two, f"{one.seconds / two.seconds:.2f} times as fast as one"

    def first(self):
        with tempfile.TemporaryDirectory() as cache:
            words = "search", self._of_length(USUAL)[0], "-l", self.library, "--no-db", "--threads", 1
            yield "The first search", self.run(*words, env={**os.environ, "NUMBA_CACHE_DIR": cache}), ""

    def commands(self):
        small, large = self._of_length(USUAL), self._of_length(LONG)
        searching, many = ("-l", self.library, "--threads", 1), self.queries
        write_dense_map(self.folder / "dense.npy")
        self.run("search", *many, *searching, "--db", "large.db", "--top", 100)
        self.run("search", small[0], *searching, "--db", "small.db")
        jobs = {
            "`--version`": ["--version"],
            "`search`, one structure": ["search", small[0], *searching, "--no-db"],
            "`search`, a dense map of 5,000 residues": ["search", "dense.npy", *searching, "--no-db"],
            f"`compare`, {USUAL} residues": ["compare", *small],
            f"`compare`, {LONG} residues": ["compare", *large],
            "`split`, one": ["split", small[0]],
            f"`split`, {len(many)}": ["split", *many],
            "`matrix`, two": ["matrix", *small, "--threads", 1],
            f"`matrix`, {len(many[:100])}": ["matrix", *many[:100], "--threads", 1],
        }
        for size, count in (("small", "one query"), ("large", f"{len(many)} queries")):
            db = "--db", f"{size}.db"
            jobs[f"`report`, {count}"] = ["report", *db, "-o", "report.html"]
            jobs[f"`results show`, {count}"] = ["results", "show", *db]
            jobs[f"`results find`, {count}"] = ["results", "find", *db, "--fold", "b.40"]
        for name, words in jobs.items():
            yield name, min(self.run(*words) for _ in range(2)), ""

    def _searched(self, command, files, *options, threads=1):
        words = "-l", self.library, "--threads", threads, *options
        self.run(command, *files[:3], *words)  # compiles whatever is not cached
        return self.run(command, *files, *words)

    def _models(self):
        return sorted((self.scope.work / "models" / "pdb").iterdir())[:: self.every]

    def _sample(self):
        labels = self.scope.label_of
        kept = set(sorted({level(label, SUPERFAMILY) for label in labels.values()})[:: self.every])
        return {id: labels[id] for id in self.scope.library.ids if level(labels[id], SUPERFAMILY) in kept}

    def _of_length(self, length):
        nearest = np.argsort(abs(self.scope.library.maps.lengths - length), kind="stable")[:2]
        return [self.scope.work / "scope40" / "pdb" / f"{id}.ent" for id in self.scope.ids[nearest]]


def write_dense_map(path, length=5000):
    """Probabilities, none of them 0, with a random walk's contacts. By row: commands inherit our peak."""
    points = np.random.default_rng(0).normal(0, 2.2, (length, 3)).cumsum(axis=0)
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (length, length)}
        np.lib.format.write_array_header_1_0(file, header)
        for point in points:
            distances = np.linalg.norm(points - point, axis=1).clip(max=30)
            file.write((0.01 + 0.98 / (1 + np.exp(distances - 8))).astype("<f4").tobytes())


def python(scope, every):
    """On maps in memory and an open library, once all is loaded."""
    maps = [query for query, _ in scope.queries("structures")][::every]
    (db := scope.scratch / "speed.db").unlink(missing_ok=True)
    answers = list(ccframe.search_many(maps, scope.library, db=db, top=100, threads=1))
    jobs = {
        "`search_many`": lambda some: list(ccframe.search_many(some, scope.library, threads=1)),
        "`search` in a loop": lambda some: [ccframe.search(each, scope.library, threads=1) for each in some],
        "`compare`": lambda some: [ccframe.compare(each, maps[0]) for each in some],
        "`split`": lambda some: [ccframe.split(each) for each in some],
        "`all_against_all`": lambda some: all_against_all(some, threads=1),
        "`write_report`": lambda some: write_report(answers[: len(some)], scope.scratch / "speed.html"),
        "`Results.hits`": lambda _: list(ccframe.Results(db).hits()),
        "`Results.find`": lambda _: ccframe.Results(db).find(fold="b.40"),
    }
    print_header(f"In Python, on {len(maps)} queries", "CPU ms for each")
    for name, job in jobs.items():
        job(maps[:2])
        fresh, start = [scope.library[each.id] for each in maps], time.process_time()  # with nothing cached
        job(fresh)
        print_row(name, f"{1e3 * (time.process_time() - start) / len(maps):.2f}")


def cell(usage, remark):
    return f"{usage.cpu_seconds:.2f} s, {usage.megabytes:,.0f} MB" + f"; {remark}" * bool(remark)


def main():
    parts = {name.rstrip("_"): each for name, each in vars(Installation).items() if name[0] != "_"}
    parser = parser_of(__doc__)
    parser.add_argument("parts", nargs="*", default=[name for name in parts if name != "commands"])
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth input")
    add_release(parser)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {*parts, "python"}:
        parser.error(f"there is no part {min(unknown)}")
    scope = Scope(arguments)
    programs = [(), arguments.release] if arguments.release else [()]
    installations = [Installation(scope, arguments.every, *each) for each in programs]
    print_header("Job", "CPU time, peak memory", *["The release", "Times faster"] * bool(arguments.release))
    for part in filter(parts.get, arguments.parts):
        for (name, usage, remark), *others in zip(*map(parts[part], installations), strict=True):
            cells = [cell(usage, remark)]
            for _, theirs, their_remark in others:
                cells += cell(theirs, their_remark), f"{theirs.cpu_seconds / usage.cpu_seconds:.2f}"
            print_row(name, *cells)
    if "python" in arguments.parts:
        python(scope, arguments.every)


if __name__ == "__main__":
    main()
