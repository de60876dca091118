"""How good each mode's alignments are: against TM-align's on SCOPe40, and against map_align's on the panel.

python -m tests.benchmarks.alignments
"""

import tempfile
from pathlib import Path

import numpy as np
from tmtools import tm_align

import ccframe
from ccframe.evaluate import Benchmark
from ccframe.report import tm_score
from tests.benchmarks.aligners import PROGRAMS, TMALIGN_MS, panel_task
from tests.benchmarks.scope import (
    FOLD,
    SUPERFAMILY,
    Scope,
    is_tuning,
    level,
    print_header,
    print_row,
    tmalign_seconds,
)
from tests.benchmarks.search import MODES

PAIRS = 300


def reference_pairs(scope):
    """Held-out domains of one superfamily and two families, with TM-align's residue pairs."""
    random = np.random.default_rng(0)
    for index in random.permutation(len(scope.labels)).tolist():
        relatives = np.flatnonzero(scope.kinship(scope.labels[index]) == SUPERFAMILY)
        if is_tuning(scope.labels[index]) or not len(relatives):
            continue
        a, b = scope.library[index], scope.library[int(random.choice(relatives))]
        if np.isfinite(a.ca).all() and np.isfinite(b.ca).all():
            result = tm_align(a.ca.astype(float), b.ca.astype(float), "A" * len(a), "A" * len(b))
            present = np.array([list(result.seqxA), list(result.seqyA)]) != "-"
            yield a, b, (present.cumsum(axis=1) - 1).T[present.all(axis=0)]


def agreement(a, b, theirs, ours):
    partner = np.full(len(a), np.inf)
    partner[ours[:, 0]] = ours[:, 1]
    shifts = abs(partner[theirs[:, 0]] - theirs[:, 1])
    return np.mean(shifts == 0), np.mean(shifts <= 4), tm_score(a, b, ours)


def on_the_panel(task, library, mode):
    """The mean r_c of same-fold pairs, the mean average precision by r_c, and CPU ms a pair."""
    choices = {"mode": mode, "scorer": "rc", "exhaustive": True, "split": False, "top": None, "threads": 1}
    results = list(ccframe.search_many(task.queries, library, exclude=task.excluded, **choices))
    fold = {name: level(label, FOLD) for name, label in task.labels.items()}
    related = [hit.rc for hits in results for hit in hits if fold[hit.query] == fold[hit.template]]
    labels = ({each.id: task.labels[each.id] for each in maps} for maps in (task.queries, task.templates))
    precision = Benchmark(*labels, exclude=task.excluded).judge(results).average_precision()
    milliseconds = 1000 * sum(hits.info["cpu_seconds"] for hits in results) / sum(map(len, results))
    return np.mean(related), np.nanmean(precision), milliseconds


def main():
    scope = Scope()
    pairs = [pair for pair, _ in zip(reference_pairs(scope), range(PAIRS), strict=False)]
    print_header("Aligner", "Exactly", "Within 4", "TM-score")
    for mode in MODES:
        found = [
            agreement(a, b, theirs, ccframe.compare(a, b, mode=mode, stats=[]).alignment.pairs)
            for a, b, theirs in pairs
        ]
        print_row(mode, *np.mean(found, axis=0).round(3))
    print_row("TM-align", 1, 1, np.mean([tm_score(*pair) for pair in pairs]).round(3))

    task = panel_task("annealed", scope)
    map_align_ms = PROGRAMS["map_align"][1] * 1000 * tmalign_seconds(scope) / TMALIGN_MS
    print_header("Mode", "Mean r_c", "Precision", "CPU ms a pair", "Times less than map_align")
    with tempfile.TemporaryDirectory() as folder:
        library = ccframe.build_library(task.templates, Path(folder, "panel.h5"))
        for mode in MODES:
            rc, precision, ms = on_the_panel(task, library, mode)
            print_row(mode, f"{rc:.4f}", f"{precision:.4f}", f"{ms:.2f}", round(map_align_ms / ms))


if __name__ == "__main__":
    main()
