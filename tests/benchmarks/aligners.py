"""Each aligner's own score against r_c, as in the paper's Tables 3 and 5, without the prefilter.

    make bench BENCH=aligners ARGS="[ALIGNER...]"

Map aligners run on the panel, where they are also held to the real programs' results and times.
Structure aligners run on 20 SCOPe40 domains against 200, with the query's own family removed.
The searches are kept in the scratch folder, so a second run aligns nothing again. Empty it to time them anew.
"""

from typing import NamedTuple

import numpy as np

import ccframe
from ccframe.evaluate import Benchmark, estimate, signed_rank_pvalue
from ccframe.evaluate.summary import TOPS
from tests.benchmarks.scope import (
    FAMILY,
    FOLD,
    SUPERFAMILY,
    Scope,
    level,
    parser_of,
    print_header,
    print_row,
    rows,
    tmalign_seconds,
)

ALIGNERS = ("eigenthreader", "map_align", "aleigen", "annealed", "tmalign", "ce")

# The real programs' columns in the panel, and their CPU ms a pair on the machine where TM-align took this.
PROGRAMS = {"map_align": ("map_align_score", 243), "eigenthreader": ("eigenthreader_t", 23)}
TMALIGN_MS = 935_000 / 15_127


class Task(NamedTuple):
    name: str
    queries: list
    templates: list
    labels: dict  # of both
    excluded: dict  # by query
    representation: str


def search(aligner, task, scope):
    """The hits by the aligner's own score, and by r_c. The second search reuses the first's alignments."""
    path = scope.scratch / f"{task.name}.h5"
    library = (
        ccframe.Library(path) if path.exists() else ccframe.build_library(task.templates, path, threads=1)
    )
    choices = {"aligner": aligner, "representation": task.representation, "threads": 1}
    choices |= {"exhaustive": True, "split": False, "top": None}
    ccframe.search(task.queries[0], library, exclude=library.ids[1:], **choices)  # compiles the kernels
    choices |= {"db": scope.scratch / "results.db", "exclude": task.excluded}
    return [
        list(ccframe.search_many(task.queries, library, scorer=scorer, stats=stats, **choices))
        for scorer, stats in (("aligner_score", []), ("rc", ["pvalue"]))
    ]


def print_rates(aligner, task, by_own_score, by_rc):
    """Rows of the table. Returns a note on them."""
    benchmark = Benchmark(
        *({each.id: task.labels[each.id] for each in maps} for maps in (task.queries, task.templates)),
        exclude=task.excluded,
    )
    own, rc = benchmark.judge(by_own_score, "own score"), benchmark.judge(by_rc, "r_c")
    for each in (own, rc, benchmark.judge(by_rc, "significant r_c", significant=True)):
        rates = [
            " / ".join(f"{np.nanmean(each.top(k, name)):.2f}" for name in ("superfamily", "fold"))
            for k in TOPS
        ]
        precision = each.average_precision()
        gain = "" if each is own else str(estimate(precision - own.average_precision()))
        print_row(aligner, each.name, *rates, f"{np.nanmean(precision):.3f}", gain)
    counts = " / ".join(str(estimate(own.top(1, name)).n) for name in ("superfamily", "fold"))
    shifts = np.subtract(*rc.paired_ranks(own))
    return (
        f"{counts} queries with a relative; r_c ranks {(shifts < 0).sum()} relatives higher and "
        f"{(shifts > 0).sum()} lower (Wilcoxon P {signed_rank_pvalue(shifts):.1g})"
    )


def panel_task(aligner, scope):
    pairs = rows(scope.data / "panel" / "pairs.tsv")
    labels = {row[side]: row[f"{side}_label"] for row in pairs for side in ("query", "template")}
    queries, templates = (
        list(ccframe.load_all(scope.data / "panel" / side)) for side in ("queries", "templates")
    )
    excluded = {query.id: {template.id for template in templates} for query in queries}
    for row in pairs:
        excluded[row["query"]].remove(row["template"])
    if aligner == "eigenthreader":  # it reads its templates from coordinates, as the real program did
        structures = [scope.library[template.id] for template in templates]
        return Task("panel-structures", queries, structures, labels, excluded, "binary")
    return Task("panel", queries, templates, labels, excluded, "binary")


def panel_notes(aligner, results, milliseconds, scope):
    recorded = {(row["query"], row["template"]): row for row in rows(scope.data / "panel" / "pairs.tsv")}
    found = [(hit, recorded[hit.query, hit.template]) for hits in results for hit in hits]
    same_fold = [
        ccframe.congruence(
            hit.query_map,
            ccframe.load(scope.data / "panel" / "templates" / f"{hit.template}.map"),
            hit.alignment,
        )
        for hit, row in found
        if level(row["query_label"], FOLD) == level(row["template_label"], FOLD)
    ]
    yield f"mean r_c {np.mean(same_fold):.4f} on {len(same_fold)} same-fold pairs"
    if aligner in PROGRAMS:
        column, program_ms = PROGRAMS[aligner]
        scaled = program_ms * tmalign_ms(scope) / TMALIGN_MS
        yield f"{scaled / milliseconds:.1f} times faster than the program, which would take {scaled:.1f} ms"
        ours, theirs = np.array([(hit.aligner_score, row[column]) for hit, row in found], float).T
        yield (
            f"its score within 1% on {np.isclose(ours, theirs, rtol=0.01, atol=0).sum()} pairs, "
            f"correlation {np.corrcoef(ours, theirs)[0, 1]:.3f}"
        )


def tmalign_ms(scope):
    """What TMALIGN_MS is on this machine. It is kept with the times that it scales."""
    path = scope.scratch / "tmalign-ms.txt"
    if not path.exists():
        path.write_text(f"{1000 * tmalign_seconds(scope):.1f}\n")
    return float(path.read_text())


def structure_task(scope, queries=20, templates=200, longest=300):
    """Queries of different folds, two relatives of each at either level, and other templates at random."""
    random, labels = np.random.default_rng(0), np.array(scope.labels)
    # Family 0 is unassigned, so it could hide members of the query's own.
    usable = (scope.library.maps.lengths <= longest) & ~np.char.endswith(labels, ".0")
    chosen, library = {}, set()
    for index in random.permutation(np.flatnonzero(usable)).tolist():
        kinship = scope.kinship(labels[index])
        relatives = [np.flatnonzero(usable & (kinship == depth)) for depth in (SUPERFAMILY, FOLD)]
        if min(map(len, relatives)) >= 2 and chosen.setdefault(level(labels[index], FOLD), index) == index:
            library.update(np.concatenate([random.choice(group, 2, replace=False) for group in relatives]))
        if len(chosen) == queries:
            break
    others = np.setdiff1d(np.flatnonzero(usable), [*library, *chosen.values()])
    library.update(random.choice(others, templates - len(library), replace=False))
    ids = scope.library.ids
    excluded = {
        ids[index]: {ids[t] for t in library if level(labels[t], FAMILY) == labels[index]}
        for index in chosen.values()
    }
    maps = ([scope.library[int(index)] for index in sorted(group)] for group in (chosen.values(), library))
    return Task("structures", *maps, scope.library.classification.labels, excluded, "distance")


def main():
    parser = parser_of(__doc__)
    parser.add_argument("aligners", nargs="*", default=ALIGNERS)
    arguments = parser.parse_args()
    aligners, scope, notes = arguments.aligners, Scope(arguments), []
    print("Rates are superfamily / fold.")
    print_header("Aligner", "Ranked by", *(f"Top {k}" for k in TOPS), "Precision", "Gain (95% interval)")
    for aligner in aligners:
        on_panel = ccframe.plugin.default_registry().aligners.choose(aligner).needs == "map"
        task = panel_task(aligner, scope) if on_panel else structure_task(scope)
        results, by_rc = search(aligner, task, scope)
        pairs = sum(map(len, results))
        milliseconds = 1000 * sum(hits.info.cpu_seconds for hits in results) / pairs
        remarks = [
            print_rates(aligner, task, results, by_rc),
            f"{pairs} pairs, {milliseconds:.2f} CPU ms each",
        ]
        remarks += panel_notes(aligner, results, milliseconds, scope) if on_panel else []
        notes.append(f"- {aligner}: {'; '.join(remarks)}")
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
