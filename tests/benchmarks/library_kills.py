"""Kill `library build --force` and `library add` at random moments: the library must stay whole.

python -m tests.benchmarks.library_kills [--kills 60]
"""

import argparse
import gzip
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from ccframe import Library, StoreError, examples

CCFRAME = [sys.executable, "-m", "ccframe"]


def contents(path):
    """All that a library holds. Its bytes would not do, since older h5py stamps the time on it."""
    library = Library(path)
    return library.content_hash, {name: library.file.array(name).tobytes() for name in library.file.sizes}


def outcome(path, old_bytes, new):
    if path.read_bytes() == old_bytes:
        return "old library"
    try:
        return "new library" if contents(path) == new else "BROKEN"
    except StoreError:
        return "BROKEN"


def wait_for_draft(process, folder):
    """The clock starts here: a kill during Python's start-up would show nothing."""
    while process.poll() is None and not any(folder.glob(".*.partial/lock")):
        time.sleep(0.002)


def interrupt(command, folder, delay, signal_number):
    """Run the command until `delay` seconds into its work. Returns how long it then took to end."""
    for left in folder.glob(".*.partial/lock"):
        left.unlink()
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    wait_for_draft(process, folder)
    start = time.perf_counter()
    try:
        stderr = process.communicate(timeout=delay)[1]
        assert process.returncode == 0, stderr
    except subprocess.TimeoutExpired:
        start, was_drafting = time.perf_counter(), any(folder.glob(".*.partial/*.npz"))
        # Ctrl-C reaches the workers too. A kill hits the parent alone, and they have to notice.
        (os.killpg if signal_number == signal.SIGINT else os.kill)(process.pid, signal_number)
        stderr = process.communicate(timeout=60)[1]  # returns only once no worker holds the pipe
        assert process.returncode or not was_drafting, f"the signal was lost: {stderr}"
    return time.perf_counter() - start, stderr


def run(folder, kills, copies, threads, seed=0):
    """Outcomes by command, signal and what was left; and the slowest answer to Ctrl-C."""
    sources, library = folder / "sources", folder / "library.h5"
    sources.mkdir()
    for file in examples.STRUCTURES.iterdir():
        for copy in range(copies):
            (sources / f"{copy}_{file.stem}").write_bytes(gzip.decompress(file.read_bytes()))
    subprocess.run([*CCFRAME, "library", "build", examples.STRUCTURES, "-o", library], check=True)
    old = library.read_bytes()
    commands = {
        "build": [*CCFRAME, "library", "build", sources, "-o", library, "--force", f"--threads={threads}"],
        "add": [*CCFRAME, "library", "add", library, sources, f"--threads={threads}"],
    }
    rng, outcomes, slowest = random.Random(seed), Counter(), 0.0
    for name, command in commands.items():
        library.write_bytes(old)
        duration, _ = interrupt(command, folder, None, None)
        new = contents(library)
        for trial in range(kills // 2):
            library.write_bytes(old)
            signal_number = signal.SIGINT if trial % 3 == 1 else signal.SIGKILL
            seconds, stderr = interrupt(command, folder, rng.uniform(0, duration), signal_number)
            outcomes[name, signal_number.name, outcome(library, old, new)] += 1
            if signal_number == signal.SIGINT:
                slowest = max(slowest, seconds * ("interrupted" in stderr))  # it may have finished first
                if "Traceback" in stderr:
                    outcomes[name, "SIGINT", "traceback"] += 1
                    print(stderr, file=sys.stderr)
        library.write_bytes(old)
        interrupt(command, folder, None, None)
        assert contents(library) == new, "the same command must succeed afterwards"
        assert sorted(folder.iterdir()) == [library, sources], "and must clear away the drafts"
    shutil.rmtree(sources)
    return outcomes, slowest


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=60)
    with tempfile.TemporaryDirectory() as scratch:
        outcomes, slowest = run(Path(scratch), parser.parse_args().kills, copies=10, threads=2)
    for case, count in sorted(outcomes.items()):
        print(*case, count, sep="\t")
    print(f"slowest answer to Ctrl-C: {slowest:.2f} s")
    sys.exit(any(left == "BROKEN" for _, _, left in outcomes))
