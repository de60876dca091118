"""What a search of complexes finds, how far its E-values hold, and what it costs.

`pairs` needs WORK/complexes/pdb and DATA/complexes.tsv, and `interfaces` needs DATA/databases/interfaces.*.
`decoys` and `capsid` need only the library.
"""

from collections import Counter, defaultdict
from itertools import takewhile
from pathlib import Path

import numpy as np

import ccframe
from ccframe.cli.common import SOME_SKIPPED
from ccframe.report.models import as_mmcif, bare_structure
from ccframe.training.corpus import is_unseen
from ccframe.training.interfaces import cut_out, dimers_of, predicted, redocked
from tests.benchmarks.scope import CONVINCING, Scope, parser_of, print_header, print_row, rows, run_command
from tests.search.assemblies import icosahedral

CUTS = (1, 0.1, 0.01, 0.001)


def all_against_all(scope, source, name):
    library, table = scope.scratch / f"{name}.h5", scope.scratch / f"{name}.tsv"
    run_command("library", "build", source, "-o", library, "--force", "--threads", 1)
    options = "--complex", "--top", "all", "--no-db", "--threads", 1
    with table.open("w") as output:  # an entry whose chains do not touch is skipped
        usage = run_command("search", source, "-l", library, *options, output=output, codes=(0, SOME_SKIPPED))
    return rows(table), usage


def pairs(scope, arguments):
    folder = scope.work / "complexes" / "pdb"
    table, usage = all_against_all(scope, folder, "complexes")
    found, sides = {(row["query"], row["template"]): row for row in table}, ("qtmscore", "ttmscore")
    wanted = [row for row in rows(scope.data / "complexes.tsv") if min(float(row[s]) for s in sides) >= 0.65]
    gains = np.array(
        [
            min(float(found[key][s]) - float(row[s]) for s in sides) if key in found else -np.inf
            for row in wanted
            for key in [(row["query"], row["template"])]
        ]
    )
    print_row(f"Of Foldseek-Multimer's {len(wanted)} pairs: found", f"{np.isfinite(gains).mean():.1%}")
    print_row("With both TM-scores at most 0.02 lower", f"{np.mean(gains >= -0.02):.1%}")
    sure = [
        float(found[key]["evalue"]) for row in wanted if (key := (row["query"], row["template"])) in found
    ]
    print_row("With a convincing interface", f"{np.sum(np.array(sure) <= CONVINCING) / len(wanted):.1%}")
    print_row("The median gain in TM-score", f"{np.median(gains):+.3f}")
    print_row("All against all: CPU s", f"{usage.cpu_seconds:.1f}")
    if arguments.release:
        program, library = map(Path.absolute, arguments.release)
        files, output = scope.query_files("structures"), scope.scratch / "release.tsv"
        for chosen in (files[:3], files):  # the first compiles whatever is not cached
            other = scope.run_search(
                chosen, output, "--no-db", "--threads", 1, program=program, library=library
            )
        print_row(
            "Times the CPU of the release's search of the 300", f"{usage.cpu_seconds / other.cpu_seconds:.2f}"
        )


def interfaces(scope, arguments):
    labels = {row["query"]: row["label"] for row in rows(scope.data / "databases" / "interfaces.tsv")}
    table, usage = all_against_all(scope, scope.data / "databases" / "interfaces.tar.gz", "interfaces")
    hits, sizes = defaultdict(list), Counter(labels.values())
    for query, template in (
        [row[name].rpartition("_")[2] for name in ("query", "template")] for row in table
    ):
        hits[query] += [labels[template]] * (query != template)
    shares = [
        len(list(takewhile(label.__eq__, hits[query]))) / (sizes[label] - 1)
        for query, label in labels.items()
        if sizes[label] > 1
    ]
    print_row(f"{len(shares)} interfaces: their group above the first of another", f"{np.mean(shares):.3f}")
    print_row("All against all: CPU s", f"{usage.cpu_seconds:.1f}")


def decoys(scope, arguments):
    """Domains that touch in one structure, one of them of a superfamily that no fit has seen."""
    random = np.random.default_rng(1)
    dimers = [
        each for each in dimers_of(list(scope.library), random) if any(map(is_unseen, each.superfamilies))
    ]
    asked, folds = dimers[:: arguments.every], {each.assembly.id: each.folds for each in dimers}
    queries = [each.assembly for each in asked]
    whole = [each.assembly for each in dimers] + [redocked(each, random) for each in queries]
    searches = {
        "Structures": (queries, whole),
        "Interfaces alone": (list(map(cut_out, queries)), list(map(cut_out, whole))),
        "Imitated sharp maps": ([predicted(each, random, True) for each in queries], whole),
        "Imitated vague maps": ([predicted(each, random, False) for each in queries], whole),
    }
    columns = [f"Other folds a query, E ≤ {cut}" for cut in CUTS]
    print_header(f"{len(asked)} dimers", *columns, "Convincing: its own structure", "Itself docked anew")
    for name, (own, templates) in searches.items():
        library = ccframe.MapSet.of(chain for each in templates for chain in each.chains())
        answers = ccframe.search_many(
            own, library, complex=True, evalue=1, threads=arguments.threads, on_error=print
        )
        found = [(hit.query, hit.template, hit.evalue) for hits in answers for hit in hits]
        # The library counts the decoys too, and so they are judged by their folds like any other template.
        wrong = np.array([e for q, t, e in found if folds[q] != folds[t.removesuffix("+redocked")]])
        sure = [sum(t == q + end and e <= CONVINCING for q, t, e in found) for end in ("", "+redocked")]
        print_row(
            name,
            *(f"{np.sum(wrong <= cut) / len(own):.3f}" for cut in CUTS),
            *(f"{count / len(own):.1%}" for count in sure),
        )


def capsid(scope, arguments):
    """60 copies of a jelly roll, as near to the centre of an icosahedron as they fit."""
    unit = max(
        (scope.library[id] for id in scope.relatives("b.121.4", 3)),
        key=lambda m: (len(m) < 300, len(m), m.id),
    )
    shell = icosahedral(unit)
    (file := scope.scratch / "capsid.cif").write_text(as_mmcif(bare_structure(shell)))
    run_command("library", "build", file, "-o", library := scope.scratch / "capsid.h5", "--force")
    usage = scope.run_search(
        [file], table := scope.scratch / "capsid.tsv", "--complex", "--no-db", library=library
    )
    (row,) = rows(table)
    chains = f"{row['query_chains'].count(',') + 1} chains paired"
    print_row(
        f"A capsid of {len(shell):,} residues: {chains}, TM-score {row['qtmscore']}; CPU s",
        f"{usage.cpu_seconds:.1f}",
    )


PARTS = {each.__name__: each for each in (pairs, interfaces, capsid, decoys)}


def main():
    parser = parser_of(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--every", type=int, default=1, metavar="N", help="take every Nth query of the decoys"
    )
    parser.add_argument(
        "--release", nargs=2, type=Path, metavar=("CCFRAME", "LIBRARY"), help="time it on the 300"
    )
    arguments = parser.parse_args()
    scope = Scope(arguments)
    print_header("", "")
    for name in arguments.parts:
        PARTS[name](scope, arguments)


if __name__ == "__main__":
    main()
