"""The default aligner, which anneals towards the largest tr(X Y^α), and its prefilter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ccframe.aligners import descriptors, prefilter
from ccframe.aligners.descriptors import GAPS, RESIDUES
from ccframe.aligners.schedule import SCHEDULES
from ccframe.model import Alignments, Contacts, Map, Representation
from ccframe.plugin import Aligner, Settings, Templates
from ccframe.plugin.templates import Arrays

if TYPE_CHECKING:
    from ccframe.aligners.striped import StripedQuery


class Query(NamedTuple):
    """Indexed by level."""

    residues: StripedQuery
    blocks: StripedQuery


class Annealed(Aligner):
    name = "annealed"
    default_scorer = "fold_score"
    batch_size = 256

    def prepare_templates(self, templates: Templates, settings: Settings) -> None:
        self._descriptors(templates)

    def prepare_query(self, query: Map, settings: Settings) -> Query:
        from ccframe.aligners.striped import StripedQuery

        residues, blocks = descriptors.of_query(query)
        dense = settings.representation == Representation.DISTANCE
        weights = query.to_dense(None if dense else settings.representation)
        np.fill_diagonal(weights, 0)
        return Query(StripedQuery.of(residues, weights / (abs(weights).max() or 1)), StripedQuery.of(blocks))

    def stages(self, library_size: int, settings: Settings) -> Sequence[int]:
        return prefilter.SHORTLISTS[settings.mode]

    def screen(
        self, query: Query, templates: Templates, indices: np.ndarray, stage: int, settings: Settings
    ) -> np.ndarray:
        log_sums, lengths = self.log_sums(query, templates, indices, stage), templates.maps.lengths[indices]
        return prefilter.promise(log_sums, len(query.residues.columns), lengths, prefilter.FITTED[stage])

    def log_sums(self, query: Query, templates: Templates, indices: np.ndarray, stage: int) -> np.ndarray:
        from ccframe.aligners import calls

        level = prefilter.STAGES[stage]
        return calls.log_sums(query[level], self.described(templates, indices, level), GAPS[level])

    def align(
        self, query: Query, templates: Templates, indices: np.ndarray, settings: Settings
    ) -> Alignments:
        from ccframe.aligners import calls

        if settings.representation == Representation.DISTANCE:
            # Nearly any long alignment scores well under 1/d, so contacts are the better guide.
            contacts = Contacts.of(templates[index].to_dense() for index in indices)
        else:
            contacts = templates.contacts(indices)
        described = self.described(templates, indices, RESIDUES)
        return calls.align(query.residues, contacts, described, SCHEDULES[settings.mode])

    def _descriptors(self, templates: Templates) -> Arrays:
        return templates.derived_by_map(self.name, descriptors.version(), descriptors.of_templates)

    def described(self, templates: Templates, indices: np.ndarray, level: int) -> descriptors.Described:
        return descriptors.Described.of(self._descriptors(templates), level, indices)
