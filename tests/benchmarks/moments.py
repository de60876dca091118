"""The moments of r_c on real maps.

    make bench BENCH=moments ARGS="{speed,accuracy}"

speed: the exact variance, and its memory.
accuracy: the supplement's section 7.3, up to 300 residues.
"""

import resource
import time
from itertools import product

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
    print_header("Exact variance of", "Maps", "CPU s", "Peak MB")
    # In rising order, because a process's peak never falls.
    for size, representation in product((150, 300, 500), ("binary", "distance")):
        x, y = domain(size, 0, representation), domain(size, 1, representation)
        seconds = timed(stats.alignment_moments, x, y)[1]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print_row(f"{len(x)} by {len(y)}", representation, f"{seconds:.2g}", round(peak))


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
