"""What a search finds, how far it can be trusted and what it costs, through the command as a user runs it.

It needs only the library. Each column is one search with `--top all`, from start to exit.
"""

from collections import defaultdict
from itertools import pairwise, product

import numpy as np

from tests.benchmarks.scope import (
    CONVINCING,
    FOLD,
    MODES,
    SUPERFAMILY,
    Scope,
    add_release,
    fold_group,
    level,
    means,
    parser_of,
    print_header,
    print_row,
    rows,
    sensitivity,
    tmalign_seconds,
)

SETS = {"300": "structures", "unseen": "unseen"}
LARGE_LIBRARY = 50_000_000


def bands(judged):
    """For each band of `prob`: its mean, the share that is of the query's superfamily, and the hits."""
    claimed, related = judged.confidences()
    for low, high in pairwise((0.1, 0.5, 0.9, np.inf)):
        if (band := (claimed >= low) & (claimed < high)).any():
            yield claimed[band].mean(), related[band].mean(), band.sum()


def figures(scope, labels, table):
    rankings, has_prob = defaultdict(dict), "prob" in table[0]
    for row in table:
        value = float(row["prob"] or 0) if has_prob else -float(row["evalue"])
        ranking = rankings[row["query"]]  # several domains may hit one template
        ranking[row["template"]] = max(value, ranking.get(row["template"], value))
    judged = scope.judge(labels, rankings)
    found = {"Family / superfamily / fold": sensitivity(judged)}
    for name, lenient in (("Strict", False), ("Lenient", True)):
        coverages = (judged.coverage(errors, lenient=lenient) for errors in (0.1, 1, 10))
        found[f"{name}, at 0.1 / 1 / 10 errors"] = means(coverages)
    found["Pooled by"] = "prob" if has_prob else "evalue"
    if has_prob:
        claims = ("{:.2f}: {:.2f} of {:,}".format(*band) for band in bands(judged))
        found["`prob`: the observed share"] = "; ".join(claims)

    def share(evalue, test):
        sure = (row for row in table if float(row["evalue"]) <= evalue and row["query"] != row["template"])
        queries = {row["query"] for row in sure if test(labels[row["query"]], row["label"])}
        return f"{len(queries) / len(labels):.1%}"

    return found | {
        "A relative is convincing among 50 million": share(
            CONVINCING * len(scope.library) / LARGE_LIBRARY,
            lambda a, b: level(a, SUPERFAMILY) == level(b, SUPERFAMILY),
        ),
        "Another fold is convincing": share(CONVINCING, lambda a, b: level(a, FOLD) != level(b, FOLD)),
        "An unrelated fold is convincing": share(CONVINCING, lambda a, b: fold_group(a) != fold_group(b)),
        "Rows a query": len(table) // len(labels),
    }


def main():
    parser = parser_of(__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=["default"])
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth query")
    parser.add_argument("--tmalign", action="store_true", help="time TM-align on 600 of the same pairs")
    add_release(parser)
    arguments = parser.parse_args()
    scope, programs, columns = Scope(arguments), {"": {}}, {}
    if arguments.release:
        programs[", release"] = dict(zip(("program", "library"), arguments.release, strict=True))
    tmalign = arguments.tmalign and tmalign_seconds(scope) * len(scope.library)
    for name, mode, (suffix, program) in product(arguments.sets, arguments.modes, programs.items()):
        files = scope.query_files(SETS[name])[:: arguments.every]
        table = scope.scratch / f"hits_{name}_{mode}{'_release' * bool(program)}.tsv"
        options = (
            *[f"--{mode}"] * (mode != "default"),
            "--top",
            "all",
            "--no-db",
            "--threads",
            arguments.threads,
        )
        scope.run_search(files[:3], table, *options, **program)  # compiles whatever is not cached
        usage = scope.run_search(files, table, *options, **program)
        column = figures(scope, {file.stem: scope.label_of[file.stem] for file in files}, rows(table))
        column |= {"CPU s": f"{usage.cpu_seconds:.1f}", "Peak MB": round(usage.megabytes)}
        if tmalign:
            column["TM-align's time over ours"] = f"{tmalign * len(files) / usage.cpu_seconds:,.0f}"
        columns[f"The {name}, {mode}{suffix}"] = column
    print_header("", *columns)
    for measure in max(columns.values(), key=len):
        print_row(measure, *(column.get(measure, "") for column in columns.values()))


if __name__ == "__main__":
    main()
