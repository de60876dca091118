"""`ccframe calibrate` for three other methods: how many other queries get a convincing hit of another fold.

    make bench BENCH=calibration ARGS="[METHOD...]"

Each is calibrated on half of the superfamilies, and judged on the 300, which are of the other half.
"""

import shutil

import numpy as np

import ccframe
from tests.benchmarks.scope import FOLD, Scope, level, parser_of, print_header, print_row

# With the number of queries to fit on and to judge by, since map_align takes a second for each.
METHODS = {
    "rc": ({"scorer": "rc"}, 300),
    "example": ({"scorer": "jaccard"}, 300),
    "map_align": ({"aligner": "map_align"}, 60),
}


def main():
    parser = parser_of(__doc__)
    parser.add_argument("methods", nargs="*", default=METHODS)
    arguments = parser.parse_args()
    scope = Scope(arguments)
    library, held_out = (
        shutil.copy(scope.library.path, scope.scratch / "calibrated.h5"),
        scope.queries("structures"),
    )
    banned = scope.query_labels("structures")
    # One domain of each family, as a library's large families would otherwise be most of the queries.
    usable = {scope.labels[i]: i for i in scope.tuning.tolist() if scope.library.ids[i] not in banned}
    fitted_on = np.random.default_rng(0).permutation(list(usable.values())).tolist()
    print_header("Method", "Queries", "Convincing, of another fold", "Of their own, besides themselves")
    for name in arguments.methods:
        choices, count = METHODS[name]
        choices = choices | {"mode": "fast", "threads": arguments.threads}
        ccframe.calibrate(library, [scope.library[index] for index in fitted_on[:count]], **choices)
        judged, wrong, right = held_out[:: len(held_out) // count], 0, 0
        found = ccframe.search_many([query for query, _ in judged], library, evalue=0.01, top=None, **choices)
        for hits, (query, label) in zip(found, judged, strict=True):
            folds = {hit.fold for hit in hits if hit.template != query.id}
            wrong, right = wrong + bool(folds - {level(label, FOLD)}), right + (level(label, FOLD) in folds)
        print_row(name, len(judged), f"{wrong / len(judged):.1%}", f"{right / len(judged):.1%}")


if __name__ == "__main__":
    main()
