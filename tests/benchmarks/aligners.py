"""Each aligner's own score against r_c, as in the paper's Tables 3 and 5, without the prefilter.

    python -m tests.benchmarks.aligners [ALIGNER...]

Map aligners run on the panel, where they are also held to the real programs' results and times.
Structure aligners run on 20 SCOPe40 domains against 200, with the query's own family removed.
"""

import argparse
import functools
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import stats
from tmtools import tm_align

import ccframe
from tests.benchmarks.scope import DATA, FAMILY, FOLD, SUPERFAMILY, Scope, level, rows

MAP_ALIGNERS = ("aleigen", "eigenthreader", "map_align", "annealed")
STRUCTURE_ALIGNERS = ("ce", "tmalign")
TOPS = (1, 5, 10, 20)
PANEL = DATA / "panel"

# CPU ms a pair on the machine that ran the real programs: they on the panel, TM-align on SCOPe40.
PROGRAM_MS = {"map_align": 243, "eigenthreader": 23}
TMALIGN_MS = 935_000 / 15_127


@functools.cache
def tmalign_ms(scope):
    """What TMALIGN_MS is on this machine."""
    random, queries = np.random.default_rng(0), scope.queries("structures")
    pairs = [
        (queries[random.integers(len(queries))][0], scope.library[int(index)])
        for index in random.integers(len(scope.library), size=500)
    ]
    start = time.process_time()
    for a, b in pairs:
        tm_align(a.ca.astype(float), b.ca.astype(float), "A" * len(a), "A" * len(b))
    return 1000 * (time.process_time() - start) / len(pairs)


def search(aligner, queries, templates, wanted, representation):
    """Each query's hits among the templates that `wanted` lists for it, best first by the aligner's score."""
    choices = {"aligner": aligner, "representation": representation, "scorer": "aligner_score"}
    choices |= {"exhaustive": True, "split": False, "top": None, "threads": 1, "stats": ["pvalue"]}
    with tempfile.TemporaryDirectory() as folder:
        library = ccframe.build_library(templates, Path(folder, "templates.h5"), threads=1)
        ccframe.search(queries[0], library, exclude=library.ids[1:], **choices)  # compiles the kernels
        return [
            ccframe.search(
                query,
                library,
                exclude=sorted(set(library.ids) - set(wanted[query.id])),
                library_size=len(wanted[query.id]),
                **choices,
            )
            for query in queries
        ]


def rankings(hits):
    templates, by_rc = hits.columns["template"], np.argsort(-hits.columns["rc"], kind="stable")
    significant = hits.columns["significant"][by_rc].astype(bool)
    return {"own score": templates, "r_c": templates[by_rc], "significant r_c": templates[by_rc][significant]}


def print_rates(aligner, results, labels):
    """Rows of the table: top-k rates at two levels, and mean average precision for the fold."""

    def related(query, templates, depth):
        return np.array([level(labels[t], depth) == level(labels[query.id], depth) for t in templates], bool)

    rates, precisions = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for hits in results:
        for depth in (SUPERFAMILY, FOLD):
            if not (relatives := related(hits.query, hits.columns["template"], depth).sum()):
                continue
            for ranking, templates in rankings(hits).items():
                ranks = np.flatnonzero(related(hits.query, templates, depth)) + 1
                rates[ranking][depth].append([(ranks <= top).any() for top in TOPS])
                if depth == FOLD:
                    precisions[ranking].append((np.arange(1, len(ranks) + 1) / ranks).sum() / relatives)
    for ranking, by_depth in rates.items():
        means = (np.mean(by_depth[depth], axis=0) for depth in (SUPERFAMILY, FOLD))
        cells = [f"{superfamily:.2f} / {fold:.2f}" for superfamily, fold in zip(*means, strict=True)]
        gain, interval = np.subtract(precisions[ranking], precisions["own score"]), ""
        if gain.any():
            low, high = stats.bootstrap([gain], np.mean, method="percentile", rng=0).confidence_interval
            interval = f"{gain.mean():+.3f} ({low:+.3f} to {high:+.3f})"
        print(
            "|", " | ".join([aligner, ranking, *cells, f"{np.mean(precisions[ranking]):.3f}", interval]), "|"
        )
    counts = [len(rates["own score"][depth]) for depth in (SUPERFAMILY, FOLD)]
    return f"{counts[0]} / {counts[1]} queries with a relative"


def ms_per_pair(results):
    return 1000 * sum(hits.info["cpu_seconds"] for hits in results) / sum(map(len, results))


def run_panel(aligner, scope):
    recorded = {(row["query"], row["template"]): row for row in rows(PANEL / "pairs.tsv")}
    labels = {row[side]: row[f"{side}_label"] for row in recorded.values() for side in ("query", "template")}
    wanted = defaultdict(list)
    for query, template in recorded:
        wanted[query].append(template)
    queries = [ccframe.load(PANEL / "queries" / f"{name}.map") for name in wanted]
    maps = {path.stem: ccframe.load(path) for path in sorted((PANEL / "templates").iterdir())}
    # EigenTHREADER reads its templates from coordinates, as the real program did.
    templates = [scope.library[name] for name in maps] if aligner == "eigenthreader" else list(maps.values())
    results = search(aligner, queries, templates, wanted, "binary")

    found = [(hits.query, hit, recorded[hits.query.id, hit.template]) for hits in results for hit in hits]
    same_fold = [
        ccframe.congruence(query, maps[hit.template], hit.alignment)
        for query, hit, row in found
        if level(row["query_label"], FOLD) == level(row["template_label"], FOLD)
    ]
    notes = [print_rates(aligner, results, labels)]
    notes.append(f"mean r_c {np.mean(same_fold):.4f} on {len(same_fold)} same-fold pairs")
    notes.append(f"{ms_per_pair(results):.2f} CPU ms a pair")
    if aligner in PROGRAM_MS:
        column = {"map_align": "map_align_score", "eigenthreader": "eigenthreader_t"}[aligner]
        ours, theirs = np.array([(hit.aligner_score, row[column]) for _, hit, row in found], float).T
        close = np.isclose(ours, theirs, rtol=0.01, atol=0)
        scaled = PROGRAM_MS[aligner] * tmalign_ms(scope) / TMALIGN_MS
        notes.append(
            f"{scaled / ms_per_pair(results):.1f} times faster than the program's {scaled:.1f} ms "
            f"(TM-align takes {tmalign_ms(scope):.1f} ms here)"
        )
        notes.append(
            f"the program's score within 1% on {close.sum()} of {len(close)} pairs, "
            f"correlation {np.corrcoef(ours, theirs)[0, 1]:.3f}"
        )
    return notes


def draw_structures(scope, queries=20, templates=200, longest=300):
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
    return ([scope.library[int(index)] for index in sorted(group)] for group in (chosen.values(), library))


def run_structures(aligner, scope):
    queries, templates = draw_structures(scope)
    labels = scope.library.classification.labels
    wanted = {
        query.id: [t.id for t in templates if level(labels[t.id], FAMILY) != level(labels[query.id], FAMILY)]
        for query in queries
    }
    results = search(aligner, queries, templates, wanted, "distance")
    counts = print_rates(aligner, results, labels)
    return [counts, f"{sum(map(len, results))} pairs", f"{ms_per_pair(results):.1f} CPU ms a pair"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("aligners", nargs="*", default=MAP_ALIGNERS + STRUCTURE_ALIGNERS)
    aligners, scope, notes = parser.parse_args().aligners, Scope(), []
    columns = ["Aligner", "Ranked by", *(f"Top {top}" for top in TOPS), "Precision", "Gain (95% interval)"]
    print("Rates are superfamily / fold.\n\n|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for name in aligners:
        structural = ccframe.plugin.default_registry().aligners.choose(name).needs == "coordinates"
        notes.append(f"- {name}: " + "; ".join((run_structures if structural else run_panel)(name, scope)))
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
