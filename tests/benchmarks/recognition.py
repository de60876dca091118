"""What each sort of query finds, and how often it is wrongly convinced.

The sorts up to `sharp` need only the library. The others need DATA/esm or DATA/predicted.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

import ccframe
from ccframe import Map
from ccframe.model.beta_carbons import from_trace
from tests.benchmarks.scope import (
    CONVINCING,
    FOLD,
    PLAUSIBLE,
    Scope,
    fold_group,
    means,
    parser_of,
    print_header,
    print_row,
    sensitivity,
)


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
SORTS = ("structures", "unseen", *OF_STRUCTURES, "35M", "150M", "650M", "rbo", "gremlin", "top_couplings")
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


def search(scope, queries, labels, **choices):
    """The judged hits, each query's convincing templates, and the number of queries that were split."""
    lists, sure, split = {}, {query: set() for query in labels}, 0
    for hits in ccframe.search_many(queries, scope.library, top=None, **choices):
        templates = hits.columns["template"]
        lists[hits.query.id] = templates.tolist()
        sure[hits.query.id] = set(templates[hits.columns["evalue"] <= CONVINCING])
        split += len(hits.domains) > 1
    return scope.judge(labels, lists), sure, split


def without_own_fold(scope, queries, labels, **choices):
    """How many queries then have a convincing hit, one of no related fold, and a plausible hit."""
    own, counts = {id: scope.relatives(label, FOLD) for id, label in labels.items()}, np.zeros(3)
    for hits in ccframe.search_many(queries, scope.library, exclude=own, evalue=PLAUSIBLE, **choices):
        sure = set(map(fold_group, hits.columns["label"][hits.columns["evalue"] <= CONVINCING]))
        counts += bool(sure), bool(sure - {fold_group(labels[hits.query.id])}), len(hits) > 0
    return counts.tolist()


def figures(scope, sort, arguments):
    choices = {"mode": arguments.mode, "threads": arguments.threads}
    queries = queries_of(scope, sort)[:: arguments.every]
    maps, labels = [each for each, _ in queries], {each.id: label for each, label in queries}
    judged, sure, split = search(scope, maps, labels, **choices)
    right = sum(bool(sure[id] & scope.relatives(label, FOLD)) for id, label in labels.items())
    counts = [split, right, sum(map(bool, sure.values()))]
    if sort not in NEVER_WITHOUT_THEIR_FOLD and not arguments.once:
        counts += without_own_fold(scope, maps, labels, **choices)
    first = means(judged.top(1, without=level) for level in ("family", "superfamily"))
    return len(maps), sensitivity(judged), first, *(f"{count / len(maps):.1%}" for count in counts)


def main():
    parser = parser_of(__doc__)
    parser.add_argument("sorts", nargs="*", default=SORTS, help=" ".join(SORTS))
    parser.add_argument("--mode", default="default")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth query")
    parser.add_argument("--once", action="store_true", help="skip the search without its own fold")
    arguments = parser.parse_args()
    scope = Scope(arguments)
    print_header(
        *("Sort", "Queries", "Sensitivity", "Right fold first", "Split", "Convincing, of its fold", "Of any"),
        *("Own fold removed: convincing", "Of no related fold", "Plausible"),
    )
    for sort in arguments.sorts:
        print_row(sort, *figures(scope, sort, arguments))


if __name__ == "__main__":
    main()
