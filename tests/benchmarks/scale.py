"""Time and memory of builds and searches, on SCOPe40 and on a library ten times its size.

    python -m tests.benchmarks.scale [build] [grow] [queries]

It needs work/scope40 and work/scope40.h5, and about 10 GB of scratch space under work/.
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import ccframe
from tests.benchmarks.library_kills import CCFRAME
from tests.benchmarks.scope import LIBRARY

UNPACKED = LIBRARY.with_suffix("")


def measure(title, command, exit_code=0):
    """Prints CPU time with the workers', and the peak resident memory of the largest process."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        assert process.returncode == exit_code, stderr.read()
        cpu, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
        print(f"{title:<44}{cpu:8.1f} CPU s{seconds:8.1f} s{megabytes:8.0f} MB", flush=True)
        return list(csv.DictReader(stdout, delimiter="\t"))


def build_perturbed(times, out):
    """Each domain `times` times over, every residue moved by 0.5 Å (sd) along each axis."""
    library, rng = ccframe.Library(LIBRARY), np.random.default_rng(0)

    def perturbed(template, copy):
        noise = rng.normal(0, 0.5, template.ca.shape)
        return replace(template, id=f"{template.id}~{copy}", ca=template.ca + noise, cb=template.cb + noise)

    ccframe.build_library((perturbed(template, copy) for copy in range(times) for template in library), out)


def some_queries(count):
    return random.Random(0).sample(sorted((UNPACKED / "pdb").iterdir()), count)


def search(queries, library, *options):
    return [*CCFRAME, "search", *queries, "-l", library, "--format", "tsv", *options]


def long_query(path, length):
    """A contact list of real domains end to end, the last cut to fit. Returns the ids of the whole ones."""
    lines, ids, start = [], [], 0
    for file in some_queries(100):
        domain = ccframe.load(file)
        pairs = np.argwhere(np.triu(domain.to_dense("binary"))) + start + 1
        lines += [f"{i} {j} 0 8 0.9\n" for i, j in pairs if j <= length]
        if (start := start + len(domain)) >= length:
            break
        ids.append(domain.id)
    path.write_text("".join(["PFRMAT RR\nMODEL 1\n", "A" * length, "\n", *lines, "END\n"]))
    return ids


def build(scratch):
    out = scratch / "scope40.h5"
    sources = [UNPACKED / "pdb", "--labels", UNPACKED / "dir.cla.txt"]
    measure("build SCOPe40 from its PDB files", [*CCFRAME, "library", "build", *sources, "-o", out])
    print(f"  {out.stat().st_size / 1e6:.0f} MB on disk")
    out.unlink()


def grow(scratch):
    queries, long = some_queries(10), scratch / "long.rr"
    domains = long_query(long, 2000)
    subprocess.run(search(queries[:1], LIBRARY, "--no-db"), check=True, capture_output=True)  # compiles
    for times in (1, 10):
        out = scratch / f"{times}.h5"
        code = f"from tests.benchmarks.scale import build_perturbed; build_perturbed({times}, {str(out)!r})"
        measure(f"{times}x: build from maps", [sys.executable, "-c", code])
        print(f"  {len(ccframe.Library(out)):,} templates, {out.stat().st_size / 1e6:.0f} MB on disk")
        measure(f"{times}x: one query", search(queries[:1], out, "--no-db"))
        hits = measure(f"{times}x: ten queries", search(queries, out, "--no-db"))
        found = sum(hit["rank"] == "1" and hit["template"].startswith(hit["query"]) for hit in hits)
        print(f"  {found} of 10 find a copy of themselves first")
        hits = measure(f"{times}x: a query of 2,000 residues", search([long], out, "--no-db"))
        found = len({hit["template"].split("~")[0] for hit in hits} & set(domains))
        print(f"  {found} of its {len(domains)} whole domains are among the hits")
        out.unlink()


def queries(scratch):
    # The same few files under new names, so that no longer query comes along to raise the peak.
    files = some_queries(25)
    for count in (100, 1000):
        (folder := scratch / f"{count}-queries").mkdir()
        for number in range(count):
            # A moved first atom makes it new to the index.
            text = files[number % len(files)].read_text()
            x = text.index("ATOM  ") + 30
            moved = f"{float(text[x : x + 8]) + number / 1000:8.3f}"
            (folder / f"{number}.pdb").write_text(text[:x] + moved + text[x + 8 :])
        command = search([folder], LIBRARY, "--fast", "--db", scratch / f"{count}.db")
        measure(f"{count} queries in one call, --fast", command)
    long_query(scratch / "too_long.rr", 5001)
    measure("a query of 5,001 residues is refused", search([scratch / "too_long.rr"], LIBRARY, "--no-db"), 1)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (build, grow, queries)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    with tempfile.TemporaryDirectory(dir=LIBRARY.parent) as scratch:
        for name in parser.parse_args().parts:
            parts[name](Path(scratch))
