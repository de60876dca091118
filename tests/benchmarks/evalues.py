"""Whether E-values mean what they say, in the default mode. Draws docs/evalues.png.

    python -m tests.benchmarks.search && python -m tests.benchmarks.evalues

The searches of its own use held-out queries only.
"""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import ccframe
from ccframe.report.verdict import CONVINCING_EVALUE
from tests.benchmarks.scope import (
    FAMILY,
    FOLD,
    ROOT,
    SUPERFAMILY,
    Scope,
    fold_group,
    is_tuning,
    print_header,
    print_row,
    query_labels,
    rows,
)
from tests.benchmarks.search import SETS, WORK

CUTS = np.logspace(-3, 2, 31)
SMALL_LIBRARY = 30


def best_evalues(scope, name):
    """By query: each other template's least E-value, and infinity for those that were not reported."""
    found = defaultdict(lambda: np.full(len(scope.library), np.inf))
    for row in rows(WORK / f"{name}-default.tsv"):
        evalues, index = found[row["query"]], scope.library.index(row["template"])
        evalues[index] = (
            min(evalues[index], float(row["evalue"])) if row["template"] != row["query"] else np.nan
        )
    return found


def unrelated_counts(scope, evalues, label):
    return np.searchsorted(np.sort(evalues[scope.groups != fold_group(label)]), CUTS, side="right")


def figures(scope, evalues, label):
    """One query's row of the table. As in `evaluate`, family 0 may hide the query's own."""
    kinship, unrelated = scope.kinship(label), evalues[scope.groups != fold_group(label)]
    unassigned = np.char.endswith(scope.levels[FAMILY], ".0") | label.endswith(".0")
    remote = (kinship >= FOLD) & (kinship < np.where(unassigned, SUPERFAMILY, FAMILY))
    convincing, family = evalues <= CONVINCING_EVALUE, (kinship == FAMILY) & ~np.isnan(evalues)
    return (
        (unrelated <= CONVINCING_EVALUE).any(),
        (unrelated <= 1).sum(),
        convincing[family].mean() if family.any() else np.nan,
        convincing[kinship >= FOLD].any(),
        convincing[remote].any() if remote.any() else np.nan,
    )


def calibration(scope):
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    print_header(
        "Queries",
        "Half",
        "Any unrelated",
        "Unrelated at E ≤ 1: median, mean",
        "Family found",
        "Right fold",
        "Without family",
    )
    for number, name in enumerate(SETS):
        found = best_evalues(scope, name)
        for half, style in (("tuning", ":"), ("held out", "-")):
            chosen = [
                (found[q], label)
                for q, label in query_labels(name).items()
                if is_tuning(label) == (half == "tuning")
            ]
            wrong, at_one, *shares = np.array([figures(scope, *each) for each in chosen], float).T
            cells = [f"{wrong.sum():.0f} of {len(wrong)}", f"{np.median(at_one):.0f}, {at_one.mean():.1f}"]
            print_row(name, half, *cells, *np.nanmean(shares, axis=1).round(2))
            counts = np.array([unrelated_counts(scope, *each) for each in chosen])
            left.loglog(CUTS, counts.mean(axis=0), style, color=f"C{number}", label=f"{name}, {half}")
            right.loglog(CUTS, (counts > 0).mean(axis=0), style, color=f"C{number}")
    left.loglog(CUTS, CUTS, "k", linewidth=0.7, label="ideal")
    right.loglog(CUTS, -np.expm1(-CUTS), "k", linewidth=0.7)
    left.set(xlabel="E-value", ylabel="Unrelated hits a query, mean")
    right.set(xlabel="E-value", ylabel="Share of queries with an unrelated hit")
    left.legend(fontsize="small")
    figure.savefig(ROOT / "docs" / "evalues.png", dpi=110)


def shuffled(query, random):
    """The same contacts, between residues in a random order."""
    order = random.permutation(len(query))
    if query.kind == "coordinates":
        return ccframe.Map(query.id, query.kind, ca=query.ca[order], cb=query.cb[order])
    return ccframe.Map(query.id, query.kind, scores=query.scores[np.ix_(order, order)])


def convinced(queries, library, **choices):
    found = ccframe.search_many(queries, library, evalue=CONVINCING_EVALUE, **choices)
    return f"{sum(len(hits) > 0 for hits in found)} of {len(queries)}"


def nothing_to_find(scope, folder):
    random, ids = np.random.default_rng(0), np.array(scope.library.ids)
    globins = scope.kinship("a.1.1") >= SUPERFAMILY
    small = random.choice(len(ids), SMALL_LIBRARY, replace=False)
    libraries = [
        ccframe.build_library([scope.library[name] for name in ids[chosen]], folder / f"{n}.h5")
        for n, chosen in enumerate((globins, small))
    ]
    print_header(
        "Queries with a convincing hit",
        "Fold taken out",
        "Shuffled",
        f"{globins.sum()} globins",
        f"{SMALL_LIBRARY} templates",
    )
    for name in SETS[:2]:
        pairs = [pair for pair in scope.queries(name) if not is_tuning(pair[1])]
        queries = [query for query, _ in pairs]
        related = {query.id: set(ids[scope.groups == fold_group(label)]) for query, label in pairs}
        cells = [convinced(queries, scope.library, exclude=related)]
        cells += [convinced([shuffled(query, random) for query in queries], scope.library)]
        for library in libraries:
            others = [query for query in queries if related[query.id].isdisjoint(library.ids)]
            cells.append(convinced(others, library))
        print_row(name, *cells)
    for name in SETS[:2]:
        queries = (
            [scope.library[id] for id in ids[globins]]
            if name == "structures"
            else [q for q, label in scope.queries(name) if label.startswith("a.1.1.")]
        )
        shares = [
            np.mean(hits.columns["evalue"] <= CONVINCING_EVALUE)
            for hits in ccframe.search_many(queries, libraries[0], top=None)
        ]
        print(f"{len(queries)} globins ({name}) find {np.mean(shares):.2f} of the globin library convincing")


if __name__ == "__main__":
    benchmark = Scope()
    calibration(benchmark)
    with tempfile.TemporaryDirectory() as scratch:
        nothing_to_find(benchmark, Path(scratch))
