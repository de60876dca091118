"""How often `annotate` says "well folded with no match", with the query's fold present and removed.

The query itself is always left out, and is judged by its longest row. Structures need only the library.
"""

import numpy as np

import ccframe
from ccframe.model.reason import Reason
from tests.benchmarks.scope import FOLD, Scope, parser_of, print_header, print_row
from tests.benchmarks.search import SETS


def figures(scope, queries, is_removed, threads):
    exclude = {
        query.id: scope.relatives(label, FOLD) if is_removed else [query.id] for query, label in queries
    }
    rows = ccframe.annotate([query for query, _ in queries], scope.library, exclude=exclude, threads=threads)
    longest = {row.query: row for row in sorted(rows, key=lambda row: row.length)}.values()
    said = np.array([row.reason == Reason.NO_MATCH for row in longest])
    without_fold = said & [row.fold is None for row in longest]
    flawed = [row.reason not in (None, Reason.NO_MATCH) for row in longest]
    return len(longest), *(f"{np.mean(each):.1%}" for each in (said, without_fold, flawed))


def main():
    parser = parser_of(__doc__)
    parser.add_argument("--sets", nargs="+", choices=(sets := SETS | {"150M": "150M"}), default=["300"])
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth query")
    arguments = parser.parse_args()
    scope = Scope(arguments)
    print_header(
        "Set", "Its fold", "Queries", "No match", "No match, and not even plausible", "Another reason"
    )
    for name in arguments.sets:
        queries = scope.queries(sets[name])[:: arguments.every]
        for is_removed in (False, True):
            found = figures(scope, queries, is_removed, arguments.threads)
            print_row(name, "removed" if is_removed else "present", *found)


if __name__ == "__main__":
    main()
