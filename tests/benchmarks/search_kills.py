"""Kill a search at random moments: the index must hold whole queries, and the same command must go on.

python -m tests.benchmarks.search_kills [--kills 36]
"""

import argparse
import os
import random
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import ccframe
from ccframe import examples
from tests.search.fixtures import COMMAND, whole_queries


def start(command, db):
    """Returns once the search has made its index: a kill during Python's start-up would show nothing."""
    for file in db.parent.glob(f"{db.name}*"):
        file.unlink()
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    while process.poll() is None and not db.exists():
        time.sleep(0.001)
    return process, time.perf_counter()


def run(folder, kills):
    library, db, output = folder / "library.h5", folder / "results.db", folder / "hits.tsv"
    ccframe.build_library(examples.STRUCTURES, library, examples.LABELS)
    command = [*COMMAND, "search", examples.STRUCTURES, "-l", library, "--db", db, "-o", output]
    subprocess.run(command, check=True, capture_output=True)  # compiles
    process, began = start(command, db)
    process.communicate()
    duration, expected, answers = time.perf_counter() - began, output.read_text(), whole_queries(db)

    rng, counts, slowest = random.Random(0), Counter(), 0.0
    while counts["SIGKILL"] + counts["SIGINT"] < kills:
        stop = rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT])
        process, _ = start(command, db)
        time.sleep(rng.uniform(0, duration))
        sent = time.perf_counter()
        if process.poll() is None:
            os.killpg(process.pid, stop)
        _, stderr = process.communicate(timeout=60)
        if process.returncode == 0:
            continue  # too late
        counts[stop.name] += 1
        counts["in mid-transaction"] += Path(f"{db}-journal").exists()
        if stop == signal.SIGINT:
            slowest = max(slowest, time.perf_counter() - sent)
            assert "Traceback" not in stderr, stderr
        stored = whole_queries(db)
        assert stored.items() <= answers.items()

        resumed = subprocess.run(command, check=True, capture_output=True, text=True)
        told = re.search(r"(\d+) of \d+ queries answered from the index", resumed.stderr)
        assert (int(told[1]) if told else 0) == len(stored)
        assert (output.read_text(), whole_queries(db)) == (expected, answers)
    print(*(f"{name}: {count}" for name, count in counts.items()), sep="\n")
    print(f"slowest answer to Ctrl-C: {slowest:.2f} s")
    print("every index held whole queries only, and every search went on to the same output")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=36)
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch), parser.parse_args().kills)
