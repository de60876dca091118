"""Sensitivity and CPU time of each mode on the held-out structures, through the command as a user runs it.

python -m tests.benchmarks.search --data DATA --work WORK [MODE...]
"""

import json
import subprocess
import sys

from tests.benchmarks.scope import Scope, parser_of, print_header, print_row, tmalign_seconds

MODES = ("fast", "default", "sensitive")


def main():
    parser = parser_of(__doc__)
    parser.add_argument("modes", nargs="*", default=MODES)
    arguments = parser.parse_args()
    scope = Scope(arguments)
    files, table = scope.query_files("structures"), scope.scratch / "hits.tsv"
    scope.run_search(files[:3], table, "--no-db")  # compiles whatever is not cached
    tmalign = tmalign_seconds(scope) * len(scope.library)
    print(f"TM-align: {1000 * tmalign / len(scope.library):.1f} ms a pair, {tmalign:.0f} s a query")
    print_header(
        "Mode", "Sensitivity", "Rows a query", "CPU s a query", "Times less than TM-align", "Peak MB"
    )
    for mode in arguments.modes:
        options = [f"--{mode}"] * (mode != "default")
        usage = scope.run_search(files, table, *options, "--top", "all", "--no-db", "--threads", 1)
        judge = [sys.executable, scope.data.parent / "tools/judge.py", "structures"]
        _, *shares = json.loads(
            subprocess.check_output([*judge, scope.data / "held_out_queries.tsv", table])
        ).values()
        cpu, rows = usage.cpu_seconds / len(files), len(table.read_text().splitlines()) // len(files)
        sensitivity = " / ".join(f"{share:.3f}" for share in shares)
        print_row(mode, sensitivity, rows, f"{cpu:.4f}", f"{tmalign / cpu:,.0f}", round(usage.megabytes))


if __name__ == "__main__":
    main()
