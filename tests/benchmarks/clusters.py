"""Chooses the levels of `ccframe cluster`, and compares its clusters with SCOPe's and CATH's.

    python -m tests.benchmarks.clusters --data DATA --work WORK [levels] [held_out] [cath] [chains] [scale]

Recall is the share of a domain's relatives that are in its cluster, and precision the share of its cluster
that is related to it. Both are means over the domains.

levels: samples of what may be fitted on, at a range of log odds. Only the domains set aside count; the
    others give them chances to merge wrongly. `family` and `fold` have the best harmonic mean of recall and
    precision at their own level. `superfamily` is the loosest at which 98% of a cluster shares a fold.
    DATA's `never_fit.txt` is the list that `make fit` was given.
held_out: random samples of the domains that no fit has seen, as structures with and without their letters.
cath: recall of superfamilies, and precision by topology.
chains: of one to three held-out domains, docked at random. A stranger has no fold in common with a chain.
scale: all of SCOPe40.
"""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

import ccframe
from ccframe.analysis.clustering import LEVELS, Level, Neighbours
from ccframe.training.alterations import Altered, docked
from ccframe.training.corpus import Corpus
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

ODDS = np.r_[-4:3:0.5, 3:14]
LEAST_PRECISION = 0.98
SAMPLES, SIZE, ASIDE = 3, 1000, 400  # and so many domains in each, of which so many are set aside
DEPTHS = {"family": (FAMILY, FAMILY), "superfamily": (SUPERFAMILY, FOLD), "fold": (FOLD, FOLD)}


def kept_together(groups, others, counted):
    """The share of a domain's companions in one grouping that it has in the other too, on average."""
    pairs = {id: (groups[id], others[id]) for id in groups}
    sizes, both = Counter(groups.values()), Counter(pairs.values())
    return np.mean(
        [(both[pairs[id]] - 1) / (sizes[groups[id]] - 1) for id in counted if sizes[groups[id]] > 1]
    )


def agreement(homes, labels, depths, counted=None):
    """Recall at the first depth, and precision at the second. SCOPe's family 0 means none."""
    relatives, alike = (
        {id: level(label, depth) for id, label in labels.items() if not level(label, depth).endswith(".0")}
        for depth in depths
    )
    found = {id: homes.get(id, id) for id in relatives}
    counted = [id for id in counted or labels if id in found]
    return kept_together(relatives, found, counted), kept_together(found, alike, counted)


def neighbours_of(scope, maps, threads):
    library = ccframe.build_library(maps, scope.scratch / "members.h5", overwrite=True, threads=threads)
    return Neighbours(library, mode="fast", threads=threads)


def homes_at(neighbours, level):
    return {id: first for first, ids in neighbours.clusters(level).items() for id in ids}


def print_figures(name, figures):
    print_row(name, *(f"{recall:.3f} / {precision:.3f}" for recall, precision in figures))


def levels(scope, threads):
    corpus, random = Corpus(scope.library.path, None, scope.data / "never_fit.txt"), np.random.default_rng(0)

    def draw(among, count):
        chances = corpus.thinning * among
        return random.choice(len(corpus), count, replace=False, p=chances / chances.sum()).tolist()

    figures = np.zeros((len(ODDS), len(DEPTHS), 2))
    for _ in range(SAMPLES):
        numbers = draw(corpus.aside, ASIDE) + draw(~corpus.aside, SIZE - ASIDE)
        labels = {corpus.ids[number]: corpus.labels[number] for number in numbers}
        neighbours = neighbours_of(scope, (corpus.structures[number] for number in numbers), threads)
        for row, odds in zip(figures, ODDS, strict=True):
            homes = {of_folds: homes_at(neighbours, Level(odds, of_folds)) for of_folds in (False, True)}
            row += [
                agreement(homes[LEVELS[name].of_folds], labels, depths, list(labels)[:ASIDE])
                for name, depths in DEPTHS.items()
            ]
    figures /= SAMPLES
    print_header("Log odds", "Family: recall / precision", "Superfamily / fold", "Fold / fold")
    for odds, row in zip(ODDS, figures, strict=True):
        print_figures(odds, row)
    family, _, fold = np.take(ODDS, (figures.prod(axis=2) / figures.sum(axis=2)).argmax(axis=0))
    superfamily = np.compress(figures[:, 1, 1] >= LEAST_PRECISION, ODDS).min()
    print(f"\nChosen: family {family:g}, superfamily {superfamily:g}, fold {fold:g}. Shipped: {LEVELS}")


def held_out(scope, threads):
    known, figures = scope.held_out(), defaultdict(list)
    ids = np.random.default_rng(0).permutation(list(known)).tolist()
    for start in range(0, len(ids) - SIZE + 1, SIZE):
        labels = {id: known[id] for id in ids[start : start + SIZE]}
        whole = [scope.library[id] for id in labels]
        bare = [replace(each, sequence=None) for each in whole]
        for name, maps in {"structures": whole, "without letters": bare}.items():
            neighbours = neighbours_of(scope, maps, threads)
            figures[name].append(
                [agreement(homes_at(neighbours, LEVELS[each]), labels, DEPTHS[each]) for each in LEVELS]
            )
    print_header("Held out", "Family: recall / precision", "Superfamily / fold", "Fold / fold")
    for name, samples in figures.items():
        print_figures(name, np.mean(samples, axis=0))


def chains(scope, threads):
    members, random = defaultdict(list), np.random.default_rng(0)
    for id, label in scope.held_out().items():
        if 50 < len(protein := scope.library[id]) < 260:
            members[level(label, SUPERFAMILY)].append(protein)
    names = random.choice([name for name in members if len(members[name]) >= 4], 50, replace=False).tolist()
    designs = [[name] for name in names] + [random.choice(names, size, False) for size in [2] * 45 + [3] * 15]
    maps, folds = [], {}
    for design in designs * 4:
        chain, *others = (members[name][random.integers(len(members[name]))] for name in design)
        for other in others:
            chain = docked(Altered.whole(chain), other, random).map
        maps.append(replace(chain, id=str(len(maps))))
        folds[maps[-1].id] = {level(name, FOLD) for name in design}
    neighbours = neighbours_of(scope, maps, threads)
    print_header(f"Level ({len(maps)} chains)", "Clusters", "Strangers in a chain's cluster")
    for name in LEVELS:
        clusters = neighbours.clusters(LEVELS[name]).values()
        strangers = [
            sum(not folds[id] & folds[other] for other in ids) / (len(ids) - 1)
            for ids in clusters
            for id in ids
            if len(ids) > 1
        ]
        print_row(name, len(clusters), f"{np.mean(strangers):.1%}")


def cath(scope, threads):
    labels = {row["id"]: row["label"] for row in rows(scope.data / "cath.tsv")}
    print_clusters(scope, "cath", scope.work / "cath" / "pdb", labels, (4, 3), threads)


def scale(scope, threads):
    labels = dict(zip(scope.library.ids, scope.labels, strict=True))
    print_clusters(scope, "SCOPe40", scope.library.path, labels, DEPTHS["superfamily"], threads)


def print_clusters(scope, name, source, labels, depths, threads):
    table = scope.scratch / f"clusters_{name}.tsv"
    usage = run_command("cluster", source, "-o", table, "--threads", threads)
    homes = dict(line.split("\t")[::-1] for line in table.read_text().splitlines())
    recall, precision = agreement(homes, labels, depths)
    print_header("Set", "Domains", "Clusters", "Recall", "Precision", "CPU s", "MB")
    counts = len(labels), len(set(homes.values()))
    print_row(
        name, *counts, f"{recall:.3f}", f"{precision:.3f}", round(usage.cpu_seconds), round(usage.megabytes)
    )


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("parts", nargs="*", default=["held_out", "cath", "chains"])
    arguments = parser.parse_args()
    parts = {each.__name__: each for each in (levels, held_out, cath, chains, scale)}
    for part in arguments.parts:
        parts[part](Scope(arguments), arguments.threads)
