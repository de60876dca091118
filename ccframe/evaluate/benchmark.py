"""Labelled queries and templates, which any method's rankings can be judged against."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ccframe.build.labels import checked_scheme, scheme_of
from ccframe.evaluate.hierarchy import Hierarchy
from ccframe.evaluate.metrics import Evaluation, Prediction, Ranking
from ccframe.evaluate.truth import Entry, Truth, TruthLike
from ccframe.inputs.exclusions import Exclusions, ExclusionsLike
from ccframe.model import Classification, Hits, InputError, OptionError
from ccframe.model.merge import merge_hits
from ccframe.store.library import Library

Listed = Hits | Sequence[str] | Mapping[str, float]
"""A query's hits, or its templates' ids, best first; those may map to scores, higher for surer hits."""

_log = logging.getLogger("ccframe")


@dataclass
class _Target:
    queries: dict[str, list[Entry]] = field(default_factory=dict)
    labels: set[str] = field(default_factory=set)  # of the domains that are judged
    all_labels: set[str] = field(default_factory=set)


class Benchmark:
    """`queries` is whatever `Truth.of` takes, and `exclude` whatever `search` does.

    Predictions of one target are merged, unless `merge` is false. Templates without a label are passed over.
    """

    def __init__(
        self,
        queries: TruthLike,
        templates: Library | Classification | Mapping[str, str],
        *,
        scheme: str | None = None,
        exclude: Exclusions | ExclusionsLike | None = None,
        merge: bool = True,
    ) -> None:
        if isinstance(templates, Library):
            templates = templates.classification
        elif not isinstance(templates, Classification):
            templates = Classification(scheme_of(templates.values()), templates)
        if not templates.labels:
            raise InputError("the templates have no labels to judge by; build the library with --labels")
        self.hierarchy = Hierarchy(replace(templates, scheme=checked_scheme(scheme) or templates.scheme))
        if self.hierarchy.scheme != templates.scheme:
            for id, label in templates.labels.items():
                self.hierarchy.check(label, id)
        self.exclusions = Exclusions.of(exclude)
        self._targets = self._group(Truth.of(queries), merge)
        self.target_of = {query: name for name, target in self._targets.items() for query in target.queries}

    def _group(self, truth: Truth, merge: bool) -> dict[str, _Target]:
        targets: dict[str, _Target] = {}
        for entry in truth.entries:
            target = targets.setdefault(entry.target, _Target())
            target.queries.setdefault(entry.query, []).append(entry)
            target.labels.update(entry.labels)
        for entry in truth.entries + truth.others:
            for label in entry.labels:
                self.hierarchy.check(label, entry.place)
            if entry.target in targets:
                targets[entry.target].all_labels.update(entry.labels)
        labelled = {name: target for name, target in targets.items() if target.labels}
        if not labelled:
            raise InputError("none of the queries has a label")
        if merge:
            return labelled
        return {
            query: replace(target, queries={query: entries})
            for target in labelled.values()
            for query, entries in target.queries.items()
        }

    def excluded(self, query: str) -> frozenset[str]:
        """The templates that the list of exclusions names for a query or for its target."""
        entry = self._targets[self.target_of[query]].queries[query][0]
        return self.exclusions.for_query(query) | self.exclusions.for_query(entry.target)

    def judge(
        self,
        rankings: Iterable[Hits] | Mapping[str, Listed],
        name: str = "method",
        *,
        significant: bool = False,
        evalue: float | None = None,
    ) -> Evaluation:
        """One method's rankings, perhaps after the paper's filter or an E-value cut.

        A labelled query without a ranking has found nothing.
        """
        stream = rankings.items() if isinstance(rankings, Mapping) else ((h.query.id, h) for h in rankings)
        judged: dict[str, Ranking] = {}
        waiting: dict[str, dict[str, Listed]] = {target: {} for target in self._targets}
        predictions: list[Prediction] = []
        seconds, seen, cut = [], set(), set()
        for query, listed in stream:
            if (target := self.target_of.get(query)) is None:
                continue
            if query in seen:
                raise InputError(f"{name} has two queries called {query}, so their labels are ambiguous")
            seen.add(query)
            if isinstance(listed, Hits):
                seconds.append(math.nan if listed.info.cpu_seconds is None else listed.info.cpu_seconds)
                if listed.info.cut_short:
                    cut.add(target)
                listed = _filtered(listed, name, significant, evalue)
            elif significant or evalue is not None:
                raise OptionError("plain lists of templates hold no P-values or E-values to filter by")
            waiting[target][query] = listed = _without(listed, self.excluded(query))
            predictions += self._predictions(target, query, listed)
            if len(waiting[target]) == len(self._targets[target].queries):  # so that only its ranking is kept
                judged[target] = self._merged(target, waiting.pop(target))
        if missing := self.target_of.keys() - seen:
            if not seen:
                raise InputError(f"{name} has none of the labelled queries, such as {min(missing)}")
            _log.warning(
                "%s lacks %d of the %d labelled queries, such as %s; they count as having found nothing",
                *(name, len(missing), len(self.target_of), min(missing)),
            )
        judged |= {target: self._merged(target, lists) for target, lists in waiting.items()}
        ordered = {target: judged[target] for target in self._targets}
        return Evaluation(name, self.hierarchy, ordered, predictions, np.array(seconds), frozenset(cut))

    def _merged(self, name: str, lists: dict[str, Listed]) -> Ranking:
        target, listed = self._targets[name], next(iter(lists.values()), ())
        if len(lists) > 1:
            scored = [hits for hits in lists.values() if isinstance(hits, Hits)]
            if len(scored) < len(lists):
                raise OptionError(f"merging the predictions of {name} needs their scores: give Hits")
            listed = merge_hits(scored, id=name)
        excluded = frozenset.intersection(*map(self.excluded, target.queries))
        return self._ranking(listed, target.labels, target.all_labels, {name, *target.queries}, excluded)

    def _predictions(self, name: str, query: str, listed: Listed) -> Iterable[Prediction]:
        target = self._targets[name]
        for entry in target.queries[query]:
            if not math.isnan(entry.accuracy):
                labels, own = entry.labels or target.labels, {entry.target, query}
                ranking = self._ranking(listed, labels, target.all_labels, own, self.excluded(query))
                domain = entry.cells.get("domain") or ";".join(entry.labels)
                yield Prediction(f"{entry.target} {domain}".strip(), entry.accuracy, ranking)

    def _ranking(
        self,
        listed: Listed,
        labels: Iterable[str],
        all_labels: set[str],
        own_ids: Iterable[str],
        excluded: Iterable[str],
    ) -> Ranking:
        hierarchy, top = self.hierarchy, len(self.hierarchy.levels) + 1
        shared, nearness = hierarchy.shared(labels), hierarchy.shared(all_labels, cautious=True)

        def numbers_of(ids: Iterable[str]) -> np.ndarray:
            return np.array([hierarchy.numbers.get(id, -1) for id in ids], int)

        numbers = numbers_of(_ids(listed))
        confidence = np.full(len(hierarchy.classes) + 1, math.nan)  # the last is for those without a label
        np.fmax.at(confidence, numbers, _confidence(listed))
        rows = np.sort(np.unique(numbers, return_index=True)[1])  # several domains may hit one template
        rows = rows[numbers[rows] >= 0]
        numbers, classes = numbers[rows], hierarchy.classes[numbers[rows]]

        available = np.zeros((top, top + 1), int)
        np.add.at(available, (shared, nearness), hierarchy.sizes)
        own, gone = (each[each >= 0] for each in map(numbers_of, (set(own_ids) - set(excluded), excluded)))
        moved = hierarchy.classes[np.r_[own, gone]]
        np.subtract.at(available, (shared[moved], nearness[moved]), 1)
        np.add.at(available, (shared[moved[: len(own)]], top), 1)

        z = listed.columns.get("alignment_z") if isinstance(listed, Hits) else None
        near = np.where(np.isin(numbers, own), top, nearness[classes])
        z, akin = None if z is None else z[rows].astype(float), hierarchy.akin(all_labels)[classes]
        return Ranking(numbers, shared[classes], near, available, z, akin, confidence[numbers])


def _ids(listed: Listed) -> Sequence[str]:
    return listed.columns["template"].tolist() if isinstance(listed, Hits) else list(listed)


def _confidence(listed: Listed) -> np.ndarray:
    """`prob`, or else the E-value, or else the score that ranked them."""
    if isinstance(listed, Hits):
        for name, sign in (("prob", 1), ("evalue", -1)):
            if not np.isnan(values := np.array(listed.values(name), float)).all():
                return sign * values
        return np.array(listed.values("bits"), float)
    return np.array(list(listed.values()) if isinstance(listed, Mapping) else [math.nan] * len(listed), float)


def _without(listed: Listed, excluded: frozenset[str]) -> Listed:
    if not excluded:
        return listed
    if isinstance(listed, Hits):
        return listed.take(np.array([id not in excluded for id in _ids(listed)], bool))
    if isinstance(listed, Mapping):
        return {id: score for id, score in listed.items() if id not in excluded}
    return [id for id in listed if id not in excluded]


def _filtered(hits: Hits, name: str, significant: bool, evalue: float | None) -> Hits:
    if significant and len(hits):
        if "significant" not in hits.columns:
            raise OptionError(f"{name}: the hits have no P-values; search with --stats pvalue")
        hits = hits.take(hits.columns["significant"].astype(bool))
    if evalue is not None and len(hits):
        evalues = np.array(hits.values("evalue"), float)
        if np.isnan(evalues).all():
            raise OptionError(f"{name}: the hits of {hits.query.id} have no E-values to cut by")
        hits = hits.take(evalues <= evalue)
    return hits
