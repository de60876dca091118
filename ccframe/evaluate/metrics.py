"""What can be measured on one method's rankings."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ccframe.evaluate.hierarchy import Hierarchy
from ccframe.model import OptionError


class Relatives(NamedTuple):
    """Where a ranking has the templates that are related to its target."""

    templates: np.ndarray  # those that it lists
    ranks: np.ndarray  # theirs, from 1
    total: int  # in the whole library
    listed: int  # all hits, related or not
    unlisted_rank: float  # halfway through the templates that it does not list


class Ranking(NamedTuple):
    """One target's hits, best first and each template once."""

    templates: np.ndarray
    shared: np.ndarray  # levels shared with the nearest of the judged domains
    nearness: np.ndarray  # levels perhaps shared with any domain; one more than all for the query itself
    available: np.ndarray  # [shared, nearness]: how many templates the library has
    z: np.ndarray | None
    akin: np.ndarray  # whether each has the fold of any domain, or one that is known to be related
    confidence: np.ndarray  # on one scale for all targets, higher for surer hits; NaN if it is not known

    def relatives(self, level: int, without: int) -> Relatives:
        kept = self.nearness < without
        found = np.flatnonzero(self.shared[kept] >= level)
        available, listed = self.available[:, :without], int(kept.sum())
        unlisted_rank = (listed + 1 + available.sum()) / 2
        return Relatives(
            self.templates[kept][found], found + 1, available[level:].sum(), listed, unlisted_rank
        )


class Prediction(NamedTuple):
    """One query, judged on one row of its table."""

    domain: str
    accuracy: float
    ranking: Ranking


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """One method on a benchmark.

    `level` names a level of the classification, by default that of folds. `without` names one too: templates
    that share it with the target are taken out first. The query's own template always is, except in
    `sensitivity`. Values by target are in the order of `targets`, and NaN where there is nothing to find.
    """

    name: str
    hierarchy: Hierarchy
    targets: Mapping[str, Ranking]
    predictions: Sequence[Prediction]  # those whose accuracy is known
    cpu_seconds: np.ndarray  # by query
    cut_short: frozenset[str]  # targets for which the search had more hits than it reported

    def top(self, k: int, level: str | None = None, without: str | None = None) -> np.ndarray:
        """By target, 1 if a relative is among the first k hits, else 0."""
        return self._by_target(lambda found: (found.ranks[:1] <= k).any(), level, without)

    def average_precision(self, level: str | None = None, without: str | None = None) -> np.ndarray:
        """By target, the mean over its relatives of the precision at each; 0 for those not listed."""
        return self._by_target(
            lambda found: (np.arange(1, len(found.ranks) + 1) / found.ranks).sum() / found.total,
            level,
            without,
        )

    def sensitivity(self, level: str | None = None) -> np.ndarray:
        """By target, the share of its relatives at this level, and no nearer, ahead of any other fold."""
        depth, fold = self.hierarchy.depth(level), self.hierarchy.fold
        if depth < fold:
            raise OptionError(f"another fold is a false positive, so {level} is too broad for sensitivity")
        shares = []
        for ranking in self.targets.values():
            ahead = np.logical_and.accumulate(ranking.nearness >= fold)
            count = ranking.available[depth].sum()
            shares.append(np.count_nonzero(ranking.shared[ahead] == depth) / count if count else math.nan)
        return np.array(shares)

    def coverage(self, errors: float, level: str | None = None, *, lenient: bool = False) -> np.ndarray:
        """By target, the share of its relatives above one cut for all targets, at so many errors a target.

        Here `level` is by default that of superfamilies. Every hit outside it is an error, or with `lenient`
        only a hit of an unrelated fold. A relative that ties with an error comes after it.
        """
        depth, own = self._homologous(level), len(self.hierarchy.levels) + 1
        rankings = self.targets.values()
        wrong = np.concatenate([r.confidence[~r.akin if lenient else r.nearness < depth] for r in rankings])
        wrong, allowed = np.sort(wrong[~np.isnan(wrong)]), int(round(errors * len(rankings), 6))
        cut = wrong[-allowed - 1] if allowed < len(wrong) else -math.inf
        shares = []
        for ranking in rankings:
            found = (ranking.confidence > cut) & (ranking.shared >= depth) & (ranking.nearness < own)
            count = ranking.available[depth:, :own].sum()
            shares.append(np.count_nonzero(found) / count if count else math.nan)
        return np.array(shares)

    def confidences(self, level: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Of all hits but the targets' own templates: the confidence, and whether it shares the level.

        That is by default the superfamily, whose probability the column `prob` claims to be.
        """
        depth, own = self._homologous(level), len(self.hierarchy.levels) + 1
        confidence, shared = np.hstack(
            [np.array([r.confidence, r.shared])[:, r.nearness < own] for r in self.targets.values()]
        )
        known = ~np.isnan(confidence)
        return confidence[known], shared[known] >= depth

    def relatives(self, level: str | None = None, without: str | None = None) -> list[Relatives]:
        """By target."""
        depths = self._depths(level, without)
        return [ranking.relatives(*depths) for ranking in self.targets.values()]

    def ranks(self, level: str | None = None, without: str | None = None) -> np.ndarray:
        """The rank of every relative of every target; infinite for those that are not listed."""
        relatives = self.relatives(level, without)
        unlisted = sum(found.total - len(found.ranks) for found in relatives)
        return np.concatenate([*(found.ranks for found in relatives), np.full(unlisted, math.inf)])

    def paired_ranks(
        self, other: Evaluation, level: str | None = None, without: str | None = None
    ) -> np.ndarray:
        """Two rows: the ranks, by this method and the other, of each relative that either of them lists."""
        if list(self.targets) != list(other.targets) or self.hierarchy.numbers != other.hierarchy.numbers:
            raise OptionError(f"{self.name} and {other.name} were not judged on the same benchmark")
        pairs = []
        for both in zip(self.relatives(level, without), other.relatives(level, without), strict=True):
            templates = np.union1d(both[0].templates, both[1].templates)
            ranks = np.outer([found.unlisted_rank for found in both], np.ones(len(templates)))
            for row, found in zip(ranks, both, strict=True):
                row[np.searchsorted(templates, found.templates)] = found.ranks
            pairs.append(ranks)
        return np.hstack(pairs)

    def z_scores(self, level: str | None = None, without: str | None = None) -> dict[str, np.ndarray]:
        """`alignment_z` of the `related` hits, and of the `unrelated` ones, which are of another fold."""
        depth, limit = self._depths(level, without)
        related, unrelated = [np.empty(0)], [np.empty(0)]
        for ranking in self.targets.values():
            if ranking.z is not None:
                usable = np.isfinite(ranking.z) & (ranking.nearness < limit)
                related.append(ranking.z[usable & (ranking.shared >= depth)])
                unrelated.append(ranking.z[usable & (ranking.nearness < min(depth, self.hierarchy.fold))])
        return {"related": np.concatenate(related), "unrelated": np.concatenate(unrelated)}

    def accuracy_and_rank(
        self, level: str | None = None, without: str | None = None
    ) -> dict[str, np.ndarray]:
        """By domain, two rows: its predictions' accuracies, and the rank of the first relative in each."""
        depths = self._depths(level, without)
        domains: dict[str, list[tuple[float, float]]] = {}
        for domain, accuracy, ranking in self.predictions:
            if (found := ranking.relatives(*depths)).total:
                # Misses tie, however long their lists were.
                rank = found.ranks[0] if len(found.ranks) else math.inf
                domains.setdefault(domain, []).append((accuracy, rank))
        return {domain: np.array(points).T for domain, points in domains.items()}

    def _homologous(self, level: str | None) -> int:
        return self.hierarchy.depth(level) if level else self.hierarchy.superfamily

    def _depths(self, level: str | None, without: str | None) -> tuple[int, int]:
        depth, levels = self.hierarchy.depth(level), self.hierarchy.levels
        limit = len(levels) + 1 if without is None else self.hierarchy.depth(without)
        if limit <= depth:
            raise OptionError(f"without its {without}, a query has no relatives in its {levels[depth - 1]}")
        return depth, limit

    def _by_target(
        self, measure: Callable[[Relatives], float | np.bool_], level: str | None, without: str | None
    ) -> np.ndarray:
        return np.array([measure(r) if r.total else math.nan for r in self.relatives(level, without)], float)
