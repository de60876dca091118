"""Chooses the levels of `ccframe cluster`, and compares its clusters with CATH's.

    python -m tests.benchmarks.clusters --data DATA --work WORK [levels] [cath] [scale]

levels: the superfamilies that are set aside within SCOPe's tuning half, at a range of E-values. `family` and
    `fold` have the best harmonic mean of recall and precision at their own level. `superfamily` is the
    loosest at which 99.5% of a domain's companions share its fold. These are a twelfth of SCOPe's
    superfamilies, so a larger set offers many times more chances to merge wrongly.
cath: the share of a domain's superfamily that is in its cluster, and of its cluster that shares its topology.
scale: the time for all of SCOPe40, which is about a quarter of an hour.
"""

from collections import Counter

import numpy as np

import ccframe
from ccframe.analysis.clustering import LEVELS, Neighbours
from ccframe.training.corpus import is_aside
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
    run_command,
)

EVALUES = [float(f"{factor}e{power}") for power in range(-4, 3) for factor in (1, 2, 5)][:-2]
LEAST_PRECISION = 0.995


def kept_together(groups, others):
    """The share of a domain's companions in one grouping that it has in the other too, on average."""
    sizes, both = Counter(groups), Counter(zip(groups, others, strict=True))
    shares = [
        (both[pair] - 1) / (sizes[pair[0]] - 1)
        for pair in zip(groups, others, strict=True)
        if sizes[pair[0]] > 1
    ]
    return np.mean(shares or [0])


def agreement(homes, labels, recall_depth, precision_depth):
    found = [homes.get(id, id) for id in labels]
    relatives, alike = (
        [level(x, depth) for x in labels.values()] for depth in (recall_depth, precision_depth)
    )
    return kept_together(relatives, found), kept_together(found, alike)


def levels(scope, threads):
    known = scope.library.classification.labels
    tuning = {id: known[id] for id in np.array(scope.library.ids)[scope.tuning].tolist()}
    banned = set((scope.data / "never_fit.txt").read_text().split())
    labels = {id: label for id, label in tuning.items() if is_aside(label) and id not in banned}
    maps, path = (scope.library[id] for id in labels), scope.scratch / "aside.h5"
    neighbours = Neighbours(
        ccframe.build_library(maps, path, overwrite=True, threads=threads), mode="fast", threads=threads
    )
    assigned = {id: label for id, label in labels.items() if not label.endswith(".0")}
    figures = {}
    print_header(
        f"E-value ({len(labels)} domains)", "Family: recall / precision", "Superfamily / fold", "Fold / fold"
    )
    for evalue in EVALUES:
        homes = {id: first for first, ids in neighbours.clusters(evalue).items() for id in ids}
        figures[evalue] = [
            agreement(homes, assigned, FAMILY, FAMILY),
            agreement(homes, labels, SUPERFAMILY, FOLD),
            agreement(homes, labels, FOLD, FOLD),
        ]
        print_row(evalue, *(f"{recall:.3f} / {precision:.3f}" for recall, precision in figures[evalue]))
    family, fold = (
        max(figures, key=lambda e: np.prod(figures[e][i]) / (sum(figures[e][i]) or 1)) for i in (0, 2)
    )
    superfamily = max(evalue for evalue in figures if round(figures[evalue][1][1], 3) >= LEAST_PRECISION)
    print(f"\nChosen: family {family:g}, superfamily {superfamily:g}, fold {fold:g}. Shipped: {LEVELS}")


def cath(scope, threads):
    labels = {row["id"]: row["label"] for row in rows(scope.data / "cath.tsv")}
    print_clusters(scope, "cath", scope.work / "cath" / "pdb", labels, (4, 3), threads)


def scale(scope, threads):
    labels = dict(zip(scope.library.ids, scope.labels, strict=True))
    print_clusters(scope, "SCOPe40", scope.library.path, labels, (SUPERFAMILY, FOLD), threads)


def print_clusters(scope, name, source, labels, depths, threads):
    table = scope.scratch / f"clusters_{name}.tsv"
    usage = run_command("cluster", source, "-o", table, "--threads", threads)
    homes = dict(line.split("\t")[::-1] for line in table.read_text().splitlines())
    recall, precision = agreement(homes, labels, *depths)
    print_header("Set", "Domains", "Clusters", "Recall", "Precision", "CPU s", "MB")
    counts = len(labels), len(set(homes.values()))
    print_row(
        name, *counts, f"{recall:.3f}", f"{precision:.3f}", round(usage.cpu_seconds), round(usage.megabytes)
    )


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("parts", nargs="*", default=["levels", "cath"])
    arguments = parser.parse_args()
    for part in arguments.parts:
        {"levels": levels, "cath": cath, "scale": scale}[part](Scope(arguments), arguments.threads)
