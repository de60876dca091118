"""How near `annotate`'s highest TM-score comes to the best of an exhaustive TM-align, in a small library.

The templates are drawn from SCOPe40, so that many queries lack their fold, as a novel design does.
The queries are those of the 300 that have a design's size. TM-align's scores are kept in the scratch folder.
"""

import json

import numpy as np
from tmtools import tm_align

import ccframe
from tests.benchmarks.scope import Scope, parser_of, print_header, print_row

SIZES = range(50, 151)
SAME_FOLD = 0.5
WAYS = {
    "The best hit": ({}, "qtmscore"),
    "The closest": ({}, "closest_qtmscore"),
    "`--sort qtmscore`": ({"sort": "qtmscore"}, "closest_qtmscore"),
    "`--sort qtmscore --sensitive`": ({"sort": "qtmscore", "mode": "sensitive"}, "closest_qtmscore"),
}


def best_by_tm_align(query, templates, folder):
    """By the query's length."""
    if not (kept := folder / f"{query.id}.json").exists():
        ours = query.ca.astype(float)
        found = (tm_align(ours, x.ca.astype(float), "A" * len(ours), "A" * len(x)) for x in templates)
        kept.write_text(json.dumps([each.tm_norm_chain1 for each in found]))
    return max(json.loads(kept.read_text()))


def main():
    parser = parser_of(__doc__)
    parser.add_argument("--templates", type=int, default=500)
    parser.add_argument("--queries", type=int, default=30)
    arguments = parser.parse_args()
    scope = Scope(arguments)
    queries = [query for query, _ in scope.queries("structures") if len(query) in SIZES][: arguments.queries]
    others = sorted(set(scope.library.ids) - scope.query_labels("structures").keys())
    ids = np.random.default_rng(0).choice(others, arguments.templates, replace=False).tolist()
    templates = [scope.library[id] for id in ids]
    (folder := scope.scratch / f"closest_{len(ids)}").mkdir(exist_ok=True)
    theirs = np.array([best_by_tm_align(query, templates, folder) for query in queries])
    (folder / "library.h5").unlink(missing_ok=True)
    library = ccframe.build_library(templates, folder / "library.h5", threads=arguments.threads)

    print(f"TM-align's best is {theirs.mean():.3f} on average, for {len(queries)} queries.")
    print_header("", "Mean shortfall", "Greatest", "Within 0.05", f"Under {SAME_FOLD} where TM-align is not")
    for name, (choices, column) in WAYS.items():
        rows = ccframe.annotate(queries, library, split=False, threads=arguments.threads, **choices)
        ours = np.array([getattr(row, column) for row in rows])
        short, is_known = theirs - ours, theirs >= SAME_FOLD
        missed = f"{np.sum(ours[is_known] < SAME_FOLD)} of {is_known.sum()}"
        print_row(name, f"{short.mean():.3f}", f"{short.max():.3f}", f"{np.mean(short <= 0.05):.0%}", missed)


if __name__ == "__main__":
    main()
