"""What TM-scores and lDDT on every row add to a search, and how the TM-scores compare with TM-align's.

make bench BENCH=superposition
"""

import time

import numpy as np
import tmtools

import ccframe
from ccframe.report import tm_score
from tests.benchmarks.scope import Scope, parser_of

COLUMNS = ("qtmscore", "ttmscore", "lddt")


def cost(queries, library):
    start = time.process_time()
    found = list(ccframe.search_many(queries, library, top=None, threads=1))
    searched = time.process_time()
    rows = sum(len(hits.values(name)) for hits in found for name in COLUMNS) // len(COLUMNS)
    return found, rows, searched - start, time.process_time() - searched


def excess_over_tm_align(a, b):
    """On TM-align's own alignment."""
    result = tmtools.tm_align(a.ca, b.ca, a.sequence, b.sequence)
    x, y = (np.array(list(row)) != "-" for row in (result.seqxA, result.seqyA))
    return tm_score(a, b, np.column_stack([x.cumsum() - 1, y.cumsum() - 1])[x & y]) - result.tm_norm_chain1


if __name__ == "__main__":
    scope = Scope(parser_of(__doc__).parse_args())
    structures = [query for query, _ in scope.queries("structures")]
    cost(structures[:2], scope.library)  # compiles
    answers, count, search, more = cost(structures, scope.library)
    print(
        f"{count} rows: {1e3 * more / count:.3f} ms each, or {1 + more / search:.2f} times the search alone"
    )
    excess = [excess_over_tm_align(hits.query, hits[len(hits) // 4].template_map) for hits in answers]
    print(f"Above TM-align's score by {min(excess):.4f} to {max(excess):.4f}; mean {np.mean(excess):.4f}")
