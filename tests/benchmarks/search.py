"""Sensitivity and CPU time of each mode on SCOPe40, through the command as a user runs it.

    python -m tests.benchmarks.search

The hit tables stay in work/search, where tests.benchmarks.evalues reads them.
"""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ccframe.aligners.prefilter import SHORTLISTS
from ccframe.evaluate import Benchmark, estimate
from tests.benchmarks.scope import (
    DATA,
    LIBRARY,
    ROOT,
    Scope,
    is_tuning,
    print_header,
    print_row,
    query_files,
    query_labels,
    rows,
    tmalign_seconds,
)

WORK = ROOT / "work" / "search"
MODES = ("fast", "default", "sensitive")
SETS = ("structures", "rbo", "gremlin")


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def run_search(files, output, *options, environment=None):
    command = [Path(sys.executable).with_name("ccframe"), "search", *files, "-l", LIBRARY, *map(str, options)]
    WORK.mkdir(exist_ok=True)
    with output.open("w") as hits, (WORK / "messages.txt").open("w") as messages:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=hits, stderr=messages, cwd=WORK, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((WORK / "messages.txt").read_text())
    return Usage(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def mode_options(mode):
    """All that the mode aligns is reported. A larger --top would make it align more."""
    return [*([] if mode == "default" else [f"--{mode}"]), "--top", SHORTLISTS[mode][-1], "--no-db"]


def measures(scope, name, path, column=None):
    """A row for each measure, by query. `column` ranks the same hits again."""
    hits = defaultdict(dict)
    for row in sorted(rows(path), key=lambda row: -float(row[column]) if column else 0):
        hits[row["query"]].setdefault(row["template"])
    labels = query_labels(name)
    judged = Benchmark(labels, scope.library).judge({query: list(hits[query]) for query in labels})
    if name == "structures":
        return np.array([judged.sensitivity(level) for level in ("family", "superfamily", "fold")])
    return np.array([judged.top(1, without=level) for level in ("family", "superfamily")])


def check_with_judge(name, path, values):
    table = DATA / ("structure_queries.tsv" if name == "structures" else f"predicted/{name}.tsv")
    command = [
        sys.executable,
        DATA.parent / "tools/judge.py",
        "structures" if name == "structures" else "predicted",
    ]
    report = json.loads(subprocess.check_output([*command, table, path]))
    theirs = [
        value["top1"] if isinstance(value, dict) else value
        for key, value in report.items()
        if key != "queries"
    ]
    np.testing.assert_allclose(np.nanmean(values, axis=1), theirs, atol=6e-4)


def means(values):
    return " / ".join(f"{value:.3f}" for value in np.nanmean(values, axis=1))


def gains(differences):
    return " / ".join("{1:+.2f} ({2:+.2f}, {3:+.2f})".format(*estimate(row)) for row in differences)


def main():
    scope, values, usages = Scope(), {}, {}
    run_search(query_files("rbo")[:1], WORK / "warm-up.tsv", "--no-db")
    for mode in MODES:
        for name in SETS:
            path = WORK / f"{name}-{mode}.tsv"
            usages[mode, name] = run_search(query_files(name), path, *mode_options(mode))
            values[mode, name] = measures(scope, name, path)
            check_with_judge(name, path, values[mode, name])
    for name in SETS:
        values["default, by r_c", name] = measures(scope, name, WORK / f"{name}-default.tsv", "rc")
    pair = tmalign_seconds(scope)
    print(f"TM-align: {1000 * pair:.1f} ms a pair, {pair * len(scope.library):.0f} s a query")

    print_header("Mode", *SETS, "CPU s a query", "Times less than TM-align", "Peak MB")
    for mode in MODES:
        usage = usages[mode, "structures"]
        cpu = usage.cpu_seconds / len(query_labels("structures"))
        figures = f"{cpu:.3f}", f"{pair * len(scope.library) / cpu:,.0f}", round(usage.megabytes)
        print_row(mode, *(means(values[mode, name]) for name in SETS), *figures)

    tuning = {name: np.array([is_tuning(label) for label in query_labels(name).values()]) for name in SETS}
    halves = {"tuning": tuning, "held out": {name: ~chosen for name, chosen in tuning.items()}}
    print_header("Mode", "Half", *SETS)
    for mode in (*MODES, "default, by r_c"):
        for half, chosen in halves.items():
            print_row(mode, half, *(means(values[mode, name][:, chosen[name]]) for name in SETS))
    print_header("Less the default", "Half", *SETS[:2])
    for mode in ("fast", "sensitive", "default, by r_c"):
        for half, chosen in halves.items():
            differences = (
                (values[mode, name] - values["default", name])[:, chosen[name]] for name in SETS[:2]
            )
            print_row(mode, half, *map(gains, differences))


if __name__ == "__main__":
    main()
