"""One query from start to exit, and two threads against one. It needs a quiet machine.

make bench BENCH=speed
"""

import os
import tempfile

from tests.benchmarks.scope import Scope, parser_of

LENGTH = 150


def one_query(scope):
    lengths = [abs(len(query) - LENGTH) for query, _ in scope.queries("structures")]
    file = scope.query_files("structures")[lengths.index(min(lengths))]

    def run(environment=None):
        (scope.scratch / "ccframe.db").unlink(missing_ok=True)
        return scope.run_search([file], scope.scratch / "one.tsv", environment=environment)

    with tempfile.TemporaryDirectory() as cache:
        cold = run({**os.environ, "NUMBA_CACHE_DIR": cache})
    warm = sorted(run() for _ in range(5))[2]
    print(f"{file.name}: cold {cold.seconds:.1f} s; warm {warm.seconds:.2f} s and {warm.megabytes:.0f} MB")


def threads(scope):
    files, tables = scope.query_files("structures"), {n: scope.scratch / f"{n}.tsv" for n in (1, 2)}
    one, two = (scope.run_search(files, tables[n], "--no-db", "--threads", n).seconds for n in tables)
    assert tables[1].read_bytes() == tables[2].read_bytes()
    print(
        f"{len(files)} queries: {one:.1f} s on one thread, {two:.1f} s on two, {one / two:.2f} times faster"
    )


if __name__ == "__main__":
    benchmark = Scope(parser_of(__doc__).parse_args())
    one_query(benchmark)
    threads(benchmark)
