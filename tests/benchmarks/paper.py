"""The paper's Table 3 again: each map aligner's own score against r_c, without sequence homologues.

    make bench BENCH=paper ARGS="[ALIGNER...]"

Queries are the best 2 L pairs of held-out ESM-2 150M maps. The paper's profile searches removed each
target's whole family, so that goes here too, besides what --exclude-homologues removes from SCOPe40. Of the
rest, a query is aligned to up to two templates of its superfamily, two more of its fold, and many of other
folds, all drawn at random: the whole library would take a CPU day.
"""

from dataclasses import replace

import numpy as np

import ccframe
from ccframe.evaluate import Benchmark, estimate, signed_rank_pvalue
from ccframe.plugin.homology import HOMOLOGOUS_EVALUE, homologues
from tests.benchmarks.scope import FOLD, SUPERFAMILY, Scope, parser_of, print_header, print_row

ALIGNERS = ("map_align", "eigenthreader", "aleigen")


def draw_panels(scope, maps, labels, arguments):
    """The indices of each query's templates, and how many relatives phmmer alone removed."""
    random, lengths, panels, removed = np.random.default_rng(0), scope.library.maps.lengths, {}, 0
    usable = (lengths <= arguments.longest) & ~np.char.endswith(scope.labels, ".0")  # 0: no family assigned
    decoys = random.choice(np.flatnonzero(usable), 4 * arguments.decoys, replace=False)
    for query in random.permutation(list(labels)).tolist():
        if len(maps[query]) > arguments.longest or labels[query].endswith(".0"):
            continue
        kinship = scope.kinship(labels[query])
        found = homologues(maps[query].sequence, scope.library.templates(None))
        kept = usable.copy()
        kept[found.indices[found.pvalues * len(kept) <= HOMOLOGOUS_EVALUE]] = False
        groups = [np.flatnonzero(kept & (kinship == depth)) for depth in (SUPERFAMILY, FOLD)]
        if any(map(len, groups)):
            removed += np.sum(usable & ~kept & (kinship == SUPERFAMILY))
            others = decoys[kept[decoys] & (kinship[decoys] < FOLD)]
            drawn = [random.permutation(group)[:2] for group in groups]
            panels[query] = np.concatenate([*drawn, random.permutation(others)[: arguments.decoys]])
        if len(panels) == arguments.queries:
            break
    return panels, removed


def best_pairs(protein):
    """These programs are given a list of likely contacts, not a whole matrix."""
    upper = np.triu(protein.scores, 6)
    upper[upper < np.sort(upper, axis=None)[-2 * len(protein)]] = 0
    return replace(protein, scores=upper + upper.T)


def rankings(found):
    """By the aligner's own score, which they come in; by r_c; and by r_c after the paper's filter."""
    by_rc = {hits.query.id: sorted(hits, key=lambda hit: -hit.rc) for hits in found}
    return {
        "own score": {hits.query.id: [hit.template for hit in hits] for hits in found},
        "r_c": {query: [hit.template for hit in hits] for query, hits in by_rc.items()},
        "significant r_c": {
            query: [hit.template for hit in hits if hit.significant] for query, hits in by_rc.items()
        },
    }


def main():
    parser = parser_of(__doc__)
    parser.add_argument("aligners", nargs="*", default=ALIGNERS)
    parser.add_argument("--queries", type=int, default=160)
    parser.add_argument("--decoys", type=int, default=96, help="templates of other folds for each query")
    parser.add_argument("--longest", type=int, default=200, help="residues, of queries and templates")
    arguments = parser.parse_args()
    scope = Scope(arguments)
    labels, sequences = scope.query_labels("150M"), scope.sequences()
    maps = {each.id: replace(each, sequence=sequences[each.id]) for each, _ in scope.queries("150M")}
    panels, removed = draw_panels(scope, maps, labels, arguments)
    used = {i: scope.library[i] for i in np.unique(np.concatenate(list(panels.values()))).tolist()}
    excluded = {query: {used[i].id for i in used.keys() - set(panel)} for query, panel in panels.items()}
    benchmark = Benchmark(
        {query: labels[query] for query in panels},
        {template.id: scope.labels[index] for index, template in used.items()},
        exclude=excluded,
    )
    queries, templates = [best_pairs(maps[query]) for query in panels], ccframe.MapSet.of(used.values())
    pairs = sum(map(len, panels.values()))
    print(f"{len(panels)} queries, {pairs} pairs; phmmer removed {removed} relatives of other families.")
    print_header("Aligner", "Ranked by", "Top 1", "Gain", "Top 5", "Precision", "Gain", "Wilcoxon P")
    for aligner in arguments.aligners:
        choices = {"aligner": aligner, "scorer": "aligner_score", "representation": "binary"}
        choices |= {"stats": ["pvalue"], "exhaustive": True, "split": False, "top": None}
        found = list(
            ccframe.search_many(queries, templates, exclude=excluded, threads=arguments.threads, **choices)
        )
        own, *others = (benchmark.judge(lists, name) for name, lists in rankings(found).items())
        for each in (own, *others):
            top, precision = each.top(1), each.average_precision()
            gains = estimate(top - own.top(1)), estimate(precision - own.average_precision())
            pvalue = signed_rank_pvalue(precision - own.average_precision()) if each is not own else 1
            shown = ("", "", "") if each is own else (*gains, f"{pvalue:.1g}")
            rates = f"{top.mean():.2f}", shown[0], f"{each.top(5).mean():.2f}", f"{precision.mean():.3f}"
            print_row(aligner, each.name, *rates, *shown[1:])


if __name__ == "__main__":
    main()
