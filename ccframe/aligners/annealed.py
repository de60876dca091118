"""The default aligner, which anneals towards the largest tr(X Y^α)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ccframe.aligners import descriptors
from ccframe.aligners.descriptors import RESIDUES
from ccframe.aligners.schedule import SCHEDULES
from ccframe.model import Alignments, Contacts, Map, Representation
from ccframe.plugin import Aligner, Settings, Templates

if TYPE_CHECKING:
    from ccframe.aligners.striped import StripedQuery


class Annealed(Aligner):
    name = "annealed"
    default_scorer = "fold_score"
    batch_size = 256

    def prepare_templates(self, templates: Templates, settings: Settings) -> None:
        descriptors.stored(templates)

    def prepare_query(self, query: Map, settings: Settings) -> StripedQuery:
        from ccframe.aligners.striped import StripedQuery

        residues = descriptors.of_query(query)[RESIDUES]
        dense = settings.representation == Representation.DISTANCE
        weights = query.to_dense(None if dense else settings.representation)
        np.fill_diagonal(weights, 0)
        return StripedQuery.of(residues, weights / (abs(weights).max() or 1))

    def align(
        self, query: StripedQuery, templates: Templates, indices: np.ndarray, settings: Settings
    ) -> Alignments:
        from ccframe.aligners import calls

        if settings.representation == Representation.DISTANCE:
            # Nearly any long alignment scores well under 1/d, so contacts are the better guide.
            contacts = Contacts.of(templates[index].to_dense() for index in indices)
        else:
            contacts = templates.contacts(indices)
        described = descriptors.Described.of(descriptors.stored(templates), RESIDUES, indices)
        return calls.align(query, contacts, described, SCHEDULES[settings.mode])
