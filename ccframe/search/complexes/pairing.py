"""From matching interfaces to the whole: which chain goes with which, and all their residues aligned."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice

import numpy as np
from scipy.spatial.distance import pdist

from ccframe.model import Alignment, Alignments
from ccframe.model.superposition import Superpositions
from ccframe.search.complexes.interfaces import Interface, Interfaces, products
from ccframe.search.complexes.kernels import realign
from ccframe.search.complexes.matches import Matches, Seeds, letter_gains, matches_of

_MATCH = 2.0  # the least score at which two interfaces count as alike
_FURTHER = 4.0  # taken from each further interface's score, since like chains give chance a head start
_STARTS, _WHOLE = 32, 8  # the pairings to try for each match, and in all that leave no chain over
_ALIKE = 0.9  # of the best pairing's total
_ROUNDS, _GAP = 3, 0.9
_IN_PLACE = 5.0  # Å: the median distance of the pairs of a chain that superposes


@dataclass
class Pairing:
    """The chains of a query that go with those of one template."""

    query: Interfaces
    template: Interfaces
    seeds: Seeds
    matches: Matches
    chains: dict[int, int] = field(default_factory=dict)

    @classmethod
    def best(cls, query: Interfaces, template: Interfaces, seeds: Seeds, is_related: bool) -> Pairing:
        """It pairs no chains if no interfaces match.

        But if the template `is_related` by its best seed, that chain need only bind at the same site.
        """
        ranked = dict(sorted(matches_of(query, template, seeds).items(), key=lambda each: -each[1].score))
        good = {key: match for key, match in ranked.items() if match.score >= _MATCH}
        for own, other in ranked if is_related and not good else ():
            if (query.kinds[own.chains[0]], template.kinds[other.chains[0]]) == next(iter(seeds)):
                both = (own, other), (query.reverse(own), template.reverse(other))
                chains = dict(zip(own.chains, other.chains, strict=True))
                return cls(query, template, seeds, {key: ranked[key] for key in both}, chains)
        empty = cls(query, template, seeds, good)
        best, *others = sorted(empty._grown(), key=Pairing._total, reverse=True) or [empty]
        if len(best.chains) < 3:
            return best
        # The interfaces cannot tell the arms of an antibody apart, but their places can.
        least = _ALIKE * best._total()[0]
        alike = (
            each for each in others if len(each.chains) == len(best.chains) and each._total()[0] >= least
        )
        return min([best, *alike], key=Pairing._misfit)

    def _grown(self) -> Iterator[Pairing]:
        """From each good match and its copies, which may have different surroundings."""
        query, template, tried, whole = self.query, self.template, set[tuple[int, int, int, int]](), 0
        for (own, other), match in self.matches.items():
            if tried and match.score < _FURTHER:
                return
            starts = chain(
                ((*own.chains, *each) for each in template.places(other)),
                ((*each, *other.chains) for each in query.places(own)),
            )
            for a, b, c, d in islice((each for each in starts if each not in tried), _STARTS):
                (grown := replace(self, chains={a: c, b: d}))._grow()
                tried.update((a, b, grown.chains[a], grown.chains[b]) for a, b, _ in grown._edges())
                yield grown
                whole += len(grown.chains) == min(len(query.kinds), len(template.kinds))
                if whole == _WHOLE:
                    return

    def _misfit(self) -> float:
        """Of the distances between the chains' centres. It is 0 for a map."""
        own, other = self.query.centres[list(self.chains)], self.template.centres[list(self.chains.values())]
        return float(np.nansum(abs(pdist(own) - pdist(other))))

    @property
    def score(self) -> float:
        """That of its best interface, and what the other ones add. Copies add nothing."""
        scores: dict[frozenset[Interface], float] = {}
        for _, _, key in self._edges():
            both = frozenset([key[0], self.query.reverse(key[0])])
            scores[both] = max(self.matches[key].score, scores.get(both, 0))
        best, *others = sorted(scores.values(), reverse=True) or [0.0]
        return max(best, 0) + sum(max(score - _FURTHER, 0) for score in others)

    def _total(self) -> tuple[float, float]:
        """What the choice between pairings goes by. Here copies count."""
        scores = [self.matches[key].score for _, _, key in self._edges()]
        return sum(max(score - _FURTHER, 0) for score in scores), sum(scores)

    def _edges(self) -> list[tuple[int, int, tuple[Interface, Interface]]]:
        """The paired chains of the query whose interface matches that of their partners."""
        return [
            (a, b, (own, other))
            for a, c in self.chains.items()
            for b, own in self.query.between[a].items()
            if (other := self.template.between[c].get(self.chains.get(b, -1)))
            and (own, other) in self.matches
        ]

    def _grow(self) -> None:
        """Across matching interfaces, the best first. Unlike a superposition, this gives at hinges."""
        offers: list[tuple[float, int, int, int]] = []
        taken, order = set(self.chains.values()), count()

        def offer(a: int) -> None:
            for b, own in self.query.between[a].items():
                for d, other in self.template.between[self.chains[a]].items() if b not in self.chains else ():
                    if match := self.matches.get((own, other)):
                        heapq.heappush(offers, (-match.score, next(order), b, d))

        for a in self.chains:
            offer(a)
        while offers:
            *_, b, d = heapq.heappop(offers)
            if b not in self.chains and d not in taken:
                self.chains[b] = d
                taken.add(d)
                offer(b)

    def align(self) -> np.ndarray:
        """The partner of each residue of the query. Further chains that then superpose are paired too.

        If no interfaces match, the chains are paired by their folds alone.
        """
        partners = np.full(len(self.query.origins), -1)
        if not self.chains:
            self._add_chains(partners, None)
            return partners
        for a, _, key in self._edges():
            i, k = self._moved(self.matches[key].sides[0], a, self.chains[a]).T
            partners[i] = k
        for a, c in self.chains.items():
            if (seed := self.seeds.get((self.query.kinds[a], self.template.kinds[c]))) is not None:
                i, k = self._moved(seed, a, c).T
                if (partners[i] == k).any():  # or else it is to another domain, or by chance
                    partners[i] = np.where(partners[i] < 0, k, partners[i])
        x, y = self.query.graph, self.template.graph
        unsettled = [(self.query.residues(a), self.template.residues(c)) for a, c in self.chains.items()]
        for _ in range(_ROUNDS):
            unsettled = [each for each in unsettled if realign(x, y, *each, partners, letter_gains(), _GAP)]
        is_whole = len(self.chains) == min(len(self.query.kinds), len(self.template.kinds))
        if not is_whole and (fits := self.superposed(partners)) is not None and (fit := fits[0]):
            self._add_chains(partners, fit.apply(self.template.assembly.ca))
        return partners

    def _add_chains(self, partners: np.ndarray, atoms: np.ndarray | None) -> None:
        """By their seeds. Given the template's `atoms` as superposed, only the chains that are in place."""
        query, template, ca = self.query, self.template, self.query.assembly.ca
        for (kind, other_kind), seed in self.seeds.items():
            for a in (a for a, each in enumerate(query.kinds) if each == kind):
                for c in (c for c, each in enumerate(template.kinds) if each == other_kind):
                    if a in self.chains or c in self.chains.values():
                        continue
                    i, k = self._moved(seed, a, c).T
                    if atoms is not None and ca is not None:
                        close = np.count_nonzero(np.linalg.norm(ca[i] - atoms[k], axis=1) < _IN_PLACE)
                        if 2 * close <= len(i):
                            continue
                    self.chains[a], partners[i] = c, k

    def _moved(self, pairs: np.ndarray, a: int, c: int) -> np.ndarray:
        pairs = np.column_stack([self.query.moved(pairs[:, 0], a), self.template.moved(pairs[:, 1], c)])
        return pairs[(pairs >= 0).all(axis=1)]

    def superposed(self, partners: np.ndarray) -> Superpositions | None:
        own, other = self.query.assembly.ca, self.template.assembly.ca
        if own is None or other is None:
            return None
        pairs = np.column_stack([np.flatnonzero(partners >= 0), partners[partners >= 0]])
        return Superpositions(own, other, np.array([0, len(other)]), Alignments.of([Alignment(pairs)]))

    def congruences(self, partners: np.ndarray) -> tuple[float, float]:
        """r_c of the whole maps, and of the rectangular ones between the paired chains."""
        query, template = self.query, self.template
        ((within, between),) = products(query.graph, template.graph, (np.arange(len(partners)),), partners)
        squares = np.multiply(query.squares(list(self.chains)), template.squares(list(self.chains.values())))
        return (within + between) / np.sqrt(squares[0] or 1), between / np.sqrt(squares[1] or 1)
