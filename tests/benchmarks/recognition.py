"""What each sort of held-out query finds, and how often it is wrongly convinced.

python -m tests.benchmarks.recognition --data DATA --work WORK [--mode MODE] [SORT...]
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

import ccframe
from ccframe import Map
from ccframe.evaluate import Benchmark
from ccframe.model.beta_carbons import from_trace
from tests.benchmarks.scope import FOLD, Scope, fold_group, parser_of, print_header, print_row

CONVINCING, PLAUSIBLE = 0.01, 1


def fragment(domain, random):
    size = round(0.6 * len(domain))
    return domain.take(np.arange(size) + random.integers(len(domain) - size + 1))


def without_loops(domain, random):
    """Runs of 4 to 12 residues, anywhere, until 30% are gone."""
    kept = np.ones(len(domain), bool)
    while kept.mean() > 0.7:
        start = random.integers(len(domain))
        kept[start : start + random.integers(4, 13)] = False
    return domain.take(np.flatnonzero(kept))


def swapped(domain, random):
    cut = random.integers(round(0.15 * len(domain)), round(0.85 * len(domain)))
    return replace(domain.take(np.roll(np.arange(len(domain)), -cut)), numbering=None)


def mirrored(domain, random):
    return replace(domain, ca=-domain.ca, cb=from_trace(-domain.ca))


def distances(domain, random):
    return Map(domain.id, "distances", distances=domain.distance_matrix().round(2))


def sharp(domain, random):
    return Map(domain.id, "probabilities", scores=np.nan_to_num(expit(4 * (8 - domain.distance_matrix()))))


def top_couplings(matrix):
    """The best L at separation 6 or more, in a list that calls them probabilities."""
    upper = np.triu(matrix.scores, 6)
    upper = np.where(upper >= np.sort(upper, axis=None)[-len(upper)], upper / max(upper.max(), 1), 0)
    return Map(matrix.id, "probabilities", scores=upper + upper.T)


OF_STRUCTURES = {
    each.__name__: each for each in (fragment, without_loops, swapped, mirrored, distances, sharp)
}
SORTS = ("structures", *OF_STRUCTURES, "35M", "150M", "650M", "rbo", "gremlin", "top_couplings")
# Losing their fold tells nothing more of these.
NEVER_WITHOUT_THEIR_FOLD = ("mirrored",)


def queries_of(scope, sort):
    """(map, label)."""
    if sort in OF_STRUCTURES:
        random = np.random.default_rng(0)
        return [(OF_STRUCTURES[sort](each, random), label) for each, label in scope.queries("structures")]
    if sort == "top_couplings":
        return [(top_couplings(each), label) for each, label in scope.queries("gremlin")]
    return scope.queries(sort)


def figures(scope, sort, every, **choices):
    queries, ids = queries_of(scope, sort)[::every], np.array(scope.library.ids)
    maps, labels = [each for each, _ in queries], {each.id: label for each, label in queries}
    own = {id: set(ids[scope.kinship(label) >= FOLD]) for id, label in labels.items()}
    lists, right, anything, split = dict.fromkeys(labels, ()), 0, 0, 0
    for hits in ccframe.search_many(maps, scope.library, top=None, **choices):
        sure = set(hits.columns["template"][hits.columns["evalue"] <= CONVINCING])
        lists[hits.query.id] = list(dict.fromkeys(hits.columns["template"]))
        right, anything = right + bool(sure & own[hits.query.id]), anything + bool(sure)
        split += len(hits.domains) > 1
    judged = Benchmark(labels, scope.library).judge(lists)
    found = (judged.sensitivity(level) for level in ("family", "superfamily", "fold"))
    first = (judged.top(1, without=level) for level in ("family", "superfamily"))
    cells = [" / ".join(f"{np.nanmean(each):.3f}" for each in group) for group in (found, first)]
    counts = [split, right, anything]
    if sort not in NEVER_WITHOUT_THEIR_FOLD:
        groups, wrong = dict(zip(ids, scope.groups, strict=True)), np.zeros(3)
        for hits in ccframe.search_many(
            maps, scope.library, exclude=own, evalue=PLAUSIBLE, top=None, **choices
        ):
            sure = hits.columns["template"][hits.columns["evalue"] <= CONVINCING]
            far = any(groups[template] != fold_group(labels[hits.query.id]) for template in sure)
            wrong += len(sure) > 0, far, len(hits) > 0
        counts += wrong.tolist()
    return len(maps), *cells, *(f"{count / len(maps):.1%}" for count in counts)


def main():
    parser = parser_of(__doc__)
    parser.add_argument("sorts", nargs="*", default=SORTS)
    parser.add_argument("--mode", default="default")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth query")
    arguments = parser.parse_args()
    scope = Scope(arguments)
    print_header(
        *("Sort", "Queries", "Sensitivity", "Right fold first", "Split", "Convincing, of its fold", "Of any"),
        *("Own fold removed: convincing", "Of no related fold", "Plausible"),
    )
    for sort in arguments.sorts:
        print_row(
            sort, *figures(scope, sort, arguments.every, mode=arguments.mode, threads=arguments.threads)
        )


if __name__ == "__main__":
    main()
