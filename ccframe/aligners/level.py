"""Templates at one resolution, residues or blocks, and the calls that run the kernels on them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ccframe.aligners import kernels
from ccframe.aligners.schedule import Schedule
from ccframe.aligners.striped import StripedQuery, Workspace
from ccframe.model import Alignments, Contacts


class Level(NamedTuple):
    contacts: Contacts
    scales: np.ndarray  # by template: what its weights are multiplied by
    descriptors: np.ndarray  # by row of `contacts`

    def screen(self, query: StripedQuery, schedule: Schedule) -> np.ndarray:
        scores = np.empty(len(self.scales))
        kernels.screen(query, *self, schedule, self._workspace(query), scores)
        return scores

    def align(self, query: StripedQuery, schedule: Schedule) -> Alignments:
        lengths = self.contacts.lengths
        offsets, scores = np.zeros(len(lengths) + 1, np.int64), np.empty((2, len(lengths)))
        pairs = np.empty((np.minimum(lengths, len(query.columns)).sum(), 2), np.int32)
        partner = np.empty(lengths.max(initial=0), np.int32)
        kernels.align(query, *self, schedule, self._workspace(query), partner, offsets, pairs, scores)
        return Alignments(offsets, pairs[: offsets[-1]], *scores)

    def _workspace(self, query: StripedQuery) -> Workspace:
        return Workspace.of(query, self.contacts.lengths.max(initial=0), self.contacts.counts.max(initial=0))
