"""Flip single bits of a results index: each way of reading it must give the same, or refuse the file.

python -m tests.benchmarks.index_damage INDEX [--flips 5000]
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from ccframe import CcframeError, Results
from ccframe.store.index_codec import answer_row, hit_values, query_row


def all_hits(results):
    return [
        (hit_values(hits), answer_row(hits), query_row(hits.query), hits.query.content_hash(),
         [each.tobytes() for each in results.scores(run.id, hits).values()])
        for run in results.runs()
        for hits in results.hits(run.id)
    ]  # fmt: skip


def merged(results):
    (copy := results.path.with_name("merged.db")).unlink(missing_ok=True)
    with Results(copy, create=True) as other:
        other.merge(results.path)
        return all_hits(other), other.skipped()


READINGS = (
    all_hits,
    lambda results: (results.runs(), results.queries(), results.skipped(), results.files()),
    lambda results: results.find(top=1),
    merged,
)


def read(path, reading):
    with Results(path) as results:
        return repr(reading(results))


def run(index, folder, flips):
    """How often each outcome was the worst of a flip. Empty space is not flipped."""
    whole, random, outcomes = np.fromfile(index, np.uint8), np.random.default_rng(0), Counter()
    whole.tofile(path := folder / "damaged.db")
    expected = [read(path, reading) for reading in READINGS]
    for place in random.choice(np.flatnonzero(np.convolve(whole, np.ones(9), "same")), flips):
        damaged, seen = whole.copy(), set()
        damaged[place] ^= 1 << int(random.integers(8))
        damaged.tofile(path)
        for reading, right in zip(READINGS, expected, strict=True):
            try:
                seen.add("same" if read(path, reading) == right else f"changed in silence, at byte {place}")
            except CcframeError:
                seen.add("refused")
            except Exception as error:
                seen.add(f"traceback, at byte {place}: {error!r}")
        outcomes[min(seen - {"same", "refused"} or seen)] += 1
    return outcomes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index")
    parser.add_argument("--flips", type=int, default=5000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for outcome, count in run(arguments.index, Path(scratch), arguments.flips).most_common():
            print(count, outcome)
