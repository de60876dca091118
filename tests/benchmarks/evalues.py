"""The E-values' tail: how often templates of unrelated folds reach each.

The queries are domains that no fit has seen: the 300, and all those of the unseen superfamilies.
"""

import numpy as np

import ccframe
from tests.benchmarks.scope import Scope, fold_group, parser_of, print_header, print_row

EVALUES = (10, 1, 0.1, 0.01, 1e-3, 1e-4, 1e-5)


def main():
    parser = parser_of(__doc__)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth query")
    arguments = parser.parse_args()
    scope = Scope(arguments)
    ids = list(scope.held_out())[:: arguments.every]
    own = {id: scope.ids[scope.groups == fold_group(scope.label_of[id])].tolist() for id in ids}
    queries, counts, pairs, surest = (scope.library[id] for id in ids), [], 0, []
    choices = {"exclude": own, "evalue": EVALUES[0], "split": False, "threads": arguments.threads}
    for hits in ccframe.search_many(queries, scope.library, **choices):
        counts.append((hits.columns["evalue"][:, None] <= EVALUES).sum(axis=0))
        pairs += hits.info.searched
        surest += [(hit.evalue, scope.label_of[hit.query], hit.label) for hit in hits[:1]]
    print_header(f"{len(ids):,} queries, {pairs:,} pairs: E up to", *(f"{each:g}" for each in EVALUES))
    print_row("Unrelated hits a query", *(f"{each:.2g}" for each in np.mean(counts, axis=0)))
    print_row("Share of queries with any", *(f"{each:.2g}" for each in np.mean(np.array(counts) > 0, axis=0)))
    print("\nThe surest:", "; ".join("{1} and {2} at {0:.0e}".format(*each) for each in sorted(surest)[:12]))


if __name__ == "__main__":
    main()
