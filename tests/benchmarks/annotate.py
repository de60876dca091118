"""How often `annotate` names a superfamily, once the query's own superfamily or family is removed.

It needs only the library. SCOPe's family 0 means "not assigned", so it goes along with the query's family,
and a query that is then left without a relative does not count.
"""

from collections import defaultdict

import numpy as np

import ccframe
from tests.benchmarks.scope import FAMILY, SUPERFAMILY, Scope, level, parser_of, print_header, print_row
from tests.benchmarks.search import SETS


def removed(scope, label, what):
    superfamily = scope.relatives(label, SUPERFAMILY)
    if what == "superfamily" or label.endswith(".0"):
        return superfamily
    return scope.relatives(label, FAMILY) | {id for id in superfamily if scope.label_of[id].endswith(".0")}


def figures(scope, queries, what, **choices):
    exclude = {query.id: removed(scope, label, what) for query, label in queries}
    if what == "family":
        queries = [(each, x) for each, x in queries if scope.relatives(x, SUPERFAMILY) - exclude[each.id]]
    named, probable = defaultdict(set), defaultdict(set)
    for row in ccframe.annotate([query for query, _ in queries], scope.library, exclude=exclude, **choices):
        named[row.query] |= {row.superfamily} - {None}
        if (row.superfamily_prob or 0) >= 0.5:
            probable[row.query].add(level(row.template_family, SUPERFAMILY))
    return len(queries), *shares(named, queries), *shares(probable, queries)


def shares(named, queries):
    """Of the queries with their own superfamily, and with another."""
    sets = [(named[query.id], {level(label, SUPERFAMILY)}) for query, label in queries]
    return map(
        "{:.1%}".format, np.mean([(bool(found & own), bool(found - own)) for found, own in sets], axis=0)
    )


def main():
    parser = parser_of(__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=["300"])
    parser.add_argument("--without", nargs="+", choices=(both := ("superfamily", "family")), default=both)
    parser.add_argument("--mode", default="default")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth query")
    arguments = parser.parse_args()
    scope, choices = Scope(arguments), {"mode": arguments.mode, "threads": arguments.threads}
    print_header("Set", "Removed", "Queries", "Named: right", "Another", "From 0.5: right", "Another")
    for name in arguments.sets:
        queries = scope.queries(SETS[name])[:: arguments.every]
        for what in arguments.without:
            print_row(f"The {name}", what, *figures(scope, queries, what, **choices))


if __name__ == "__main__":
    main()
