"""The moments of r_c on real maps.

    python -m tests.benchmarks.moments --data DATA --work WORK {speed,accuracy}

speed: the exact variance against the prototype's, and its memory.
accuracy: the supplement's section 7.3, up to 300 residues.
"""

import resource
import runpy
import time

import numpy as np

from ccframe import stats
from tests.benchmarks.scope import Scope, parser_of, print_header, print_row

PAIRS = 150
LONGEST = 300


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def speed(scope):
    library = scope.library

    def domain(length, number, representation):
        index = np.argsort(abs(library.maps.lengths - length), kind="stable")[number]
        return library[index].to_dense(representation).astype(float)

    small = domain(60, 0, "binary")
    stats.alignment_moments(small, small)  # compiles
    # These come first and in rising order, because a process's peak never falls.
    for size, representation in ((500, "binary"), (500, "distance")):
        x, y = domain(size, 0, representation), domain(size, 1, representation)
        seconds = timed(stats.alignment_moments, x, y)[1]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{len(x)} by {len(y)}, {representation}: {seconds:.1f} CPU s, {peak:.0f} MB in all")

    prototype = runpy.run_path(scope.data.parent / "prototypes" / "exact_moments.py")["exact_moments"]
    prototype(small, small)
    print_header("Sizes", "Maps", "CPU s", "Prototype's", "Times faster", "Relative difference")
    for m, n, representation, repeats in (
        (150, 150, "binary", 4),
        (150, 150, "distance", 1),
        (300, 200, "binary", 2),
    ):
        ours, theirs, errors = [], [], []
        for repeat in range(repeats):
            x, y = domain(m, 2 * repeat, representation), domain(n, 2 * repeat + 1, representation)
            found, seconds = timed(stats.alignment_moments, x, y)
            expected, prototype_seconds = timed(prototype, x, y)
            ours.append(seconds)
            theirs.append(prototype_seconds)
            errors.append(abs(np.divide((found.mean, found.variance), expected) - 1).max())
        times = f"{np.mean(ours):.3f}", f"{np.mean(theirs):.1f}", f"{sum(theirs) / sum(ours):.1f}"
        print_row(f"{m} by {n}", representation, *times, f"{max(errors):.0e}")


def accuracy(scope):
    library = scope.library
    random = np.random.default_rng(0)
    eligible = np.flatnonzero((library.maps.lengths >= 30) & (library.maps.lengths <= LONGEST))
    pairs = [[library[index] for index in pair] for pair in random.choice(eligible, (PAIRS, 2))]
    print_header("Maps", "Estimate", "R", "MAE", "MAPE", "MaxAE", "CPU ms a pair")
    for representation in ("binary", "distance"):
        maps = [[protein.to_dense(representation) for protein in pair] for pair in pairs]
        maps = [(x, y) for x, y in maps if x.any() and y.any()]
        runs = {
            "exact": [timed(stats.alignment_moments, x, y) for x, y in maps],
            "sampled": [timed(stats.sampled_moments, x, y, 10_000, seed) for seed, (x, y) in enumerate(maps)],
            "permutation": [timed(stats.permutation_moments, x, y) for x, y in maps],
        }
        milliseconds = {name: 1000 * np.median([row[1] for row in rows]) for name, rows in runs.items()}
        print_row(f"{representation}, {len(maps)} pairs", "exact", *[""] * 4, f"{milliseconds['exact']:.0f}")
        for method in ("sampled", "permutation"):
            for moment in ("mean", "sd"):
                truth, found = (
                    np.array([getattr(row[0], moment) for row in runs[k]]) for k in ("exact", method)
                )
                error = abs(found - truth)
                errors = f"{error.mean():.1e}", f"{(error / truth).mean():.2%}", f"{error.max():.1e}"
                correlation = f"{np.corrcoef(truth, found)[0, 1]:.4f}"
                print_row("", f"{method} {moment}", correlation, *errors, f"{milliseconds[method]:.0f}")


if __name__ == "__main__":
    parts, parser = {"speed": speed, "accuracy": accuracy}, parser_of(__doc__)
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    parts[arguments.part](Scope(arguments))
