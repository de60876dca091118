"""Which members to align with which, and which are related at all, without comparing all pairs."""

from __future__ import annotations

from contextlib import closing
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from ccframe.model import Map
from ccframe.model.verdict import CONVINCING_EVALUE
from ccframe.search import search_many
from ccframe.store.targets import Targets

LANDMARKS = 24  # every member is aligned to these, so a family of no more has all its pairs aligned
NEIGHBOURS = 8  # and to its nearest, which share its insertions


class Survey:
    """A few members, the landmarks, are searched against all. The keywords are those of `search_many`."""

    def __init__(self, members: list[Map], targets: Targets, **keywords: Any) -> None:
        self._members, self._targets, self._keywords = members, targets, keywords
        self._numbers = {member.id: number for number, member in enumerate(members)}
        self._related = np.zeros((len(members),) * 2, bool)
        self.landmarks: list[int] = []
        # Each member's r_c with each landmark. Members that are alike have like places.
        self.places = np.empty((len(members), 0))
        remaining = sorted(range(len(members)), key=lambda number: members[number].id)
        while remaining and len(self.landmarks) < LANDMARKS:
            # One that is far from the landmarks so far; but the very farthest are oddities.
            order = np.argsort(self.places[remaining].max(axis=1, initial=0), kind="stable")
            self.landmarks.append(remaining.pop(order[len(order) // 20]))
            self.places = np.column_stack([self.places, self._search(self.landmarks[-1], exhaustive=True)])

    def partners(self) -> np.ndarray:
        """Whether each member is to be aligned to each other one."""
        count = len(self._members)
        nearest = np.argsort(cdist(self.places, self.places), kind="stable")[:, : NEIGHBOURS + 1]
        chosen = np.zeros((count, count), bool)
        chosen[:, self.landmarks] = chosen[np.arange(count)[:, None], nearest] = True
        return chosen & ~np.eye(count, dtype=bool)

    def groups(self) -> np.ndarray:
        """A number for each member, shared by all that a chain of convincing hits connects."""
        groups = connected_components(self._related, directed=False)[1]
        for number in np.setdiff1d(np.flatnonzero(groups != np.bincount(groups).argmax()), self.landmarks):
            self._search(number, exhaustive=False)
        return connected_components(self._related, directed=False)[1]

    def _search(self, number: int, exhaustive: bool) -> np.ndarray:
        """Its r_c with each member. One that cannot be searched, for want of contacts, is like none."""
        rc = np.zeros(len(self._members))
        choices: dict[str, Any] = {
            "mode": "fast",
            "top": None,
            "split": False,
            "circular": False,
            "exhaustive": exhaustive,
        }
        choices |= self._keywords | {"on_error": lambda error: None}
        # Closed before its end, where it would log a summary.
        with closing(search_many([self._members[number]], self._targets, **choices)) as answers:
            hits = next(answers, None)
        if hits:
            found = np.array([self._numbers[id] for id in hits.values("template")])
            np.fmax.at(rc, found, hits.columns["rc"])
            # Without E-values, nothing speaks against any member.
            self._related[number, found[~(np.array(hits.values("evalue"), float) > CONVINCING_EVALUE)]] = True
        return rc
