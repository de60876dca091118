"""Average linkage on a sparse graph, of which some pairs are known to be far apart and others are unknown."""

from __future__ import annotations

import heapq
from collections.abc import Mapping

import numpy as np

Pair = tuple[int, int]

# A share of the unknown pairs, up to a number, do count as 0. Or one lucky pair would speak for two crowds.
_DOUBTED, _DOUBT = 0.1, 4


def average_linkage(
    similarities: Mapping[Pair, float],
    crowded: np.ndarray,
    least: float,
    trust: float = 0,
    same: float = np.inf,
) -> list[list[int]]:
    """The clusters, sorted, when all have been merged whose mean similarity is `least` or more.

    Pairs are (i, j) with i < j, and their similarities are positive. One that is not listed counts as 0,
    unless both its items are `crowded`: those have more neighbours than were listed, so it does not count.
    One pair may be lucky, but not many. So two large clusters may lack a share `trust` of `least`.
    Copies share their luck, so items that are as similar as `same` add nothing to a cluster's size in that.
    """
    members = {item: [item] for item in range(len(crowded))}
    crowds, varieties = crowded.astype(int).tolist(), [1] * len(crowded)
    # Between two clusters: the sum of the similarities, and the number of listed pairs of crowded items.
    links: dict[int, dict[int, tuple[float, int]]] = {item: {} for item in members}
    for (i, j), similarity in similarities.items():
        links[i][j] = links[j][i] = similarity, crowds[i] * crowds[j]

    def mean(a: int, b: int) -> float:
        total, listed = links[a][b]
        unknown = crowds[a] * crowds[b] - listed
        return total / (len(members[a]) * len(members[b]) - unknown + min(_DOUBTED * unknown, _DOUBT))

    def standing(a: int, b: int) -> float:
        sureness = 1 - (1 / varieties[a] + 1 / varieties[b]) / 2
        return mean(a, b) / (1 - trust * sureness)

    queue = [(-similarity, *pair) for pair, similarity in similarities.items() if similarity >= least]
    heapq.heapify(queue)
    while queue:
        negated, a, b = heapq.heappop(queue)
        if a not in members or b not in members or standing(a, b) != -negated:
            continue  # one of them has been merged since
        if len(links[a]) < len(links[b]):
            a, b = b, a
        both = varieties[a], varieties[b]
        varieties[a] = max(both) if mean(a, b) >= same else sum(both)
        members[a] += members.pop(b)
        crowds[a] += crowds[b]
        del links[a][b], links[b][a]
        for other, (total, listed) in links.pop(b).items():
            del links[other][b]
            own_total, own_listed = links[a].get(other, (0, 0))
            links[a][other] = links[other][a] = total + own_total, listed + own_listed
        for other in links[a]:
            if (similarity := standing(a, other)) >= least:
                heapq.heappush(queue, (-similarity, a, other))
    return sorted(map(sorted, members.values()))
