"""The default aligner, which anneals towards the largest tr(X Y^α)."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ccframe import fitted
from ccframe.aligners import descriptors
from ccframe.aligners.homologues import with_homologues
from ccframe.aligners.schedule import SCHEDULES
from ccframe.model import Alignments, Contacts, Map, Representation
from ccframe.model.contents import Contents
from ccframe.plugin import Aligner, Settings, Templates
from ccframe.plugin.homology import letters_of

if TYPE_CHECKING:
    from ccframe.aligners.striped import StripedQuery

# Nearly any long alignment scores well under 1/d, so contacts are the better guide there too.
_GUIDED_BY_CONTENTS = (None, Representation.SMOOTH, Representation.DISTANCE)


class Query(NamedTuple):
    striped: StripedQuery
    windows: np.ndarray
    letters: str | None


class Annealed(Aligner):
    name = "annealed"
    default_scorer = "fold_score"
    batch_size = 256
    is_quick = True

    @property
    def version(self) -> str:  # type: ignore[override]
        return fitted.digest("descriptors") + fitted.digest("index")

    def prepare_templates(self, templates: Templates, settings: Settings) -> None:
        descriptors.stored(templates)

    def prepare_query(self, query: Map, settings: Settings) -> Query:
        from ccframe.aligners.striped import Profile, StripedQuery

        if settings.representation in _GUIDED_BY_CONTENTS:
            weights = Contents.of(query).weights
        else:
            weights = query.to_dense(settings.representation)
            np.fill_diagonal(weights, 0)
        residues, _, windows = descriptors.of_query(query)
        striped = StripedQuery.of(Profile.of(residues), weights / (abs(weights).max() or 1))
        return Query(striped, windows, letters_of(query))

    def align(
        self, query: Query, templates: Templates, indices: np.ndarray, settings: Settings
    ) -> Alignments:
        from ccframe.aligners.batch import align_batch
        from ccframe.aligners.index import similarities

        if settings.representation == Representation.DISTANCE:
            contacts = Contacts.of(templates[index].to_dense() for index in indices)
        else:
            contacts = templates.contacts(indices)
        stored, schedule = descriptors.stored(templates), SCHEDULES[settings.mode]
        found = align_batch(query.striped, contacts, stored.locate("residues", indices), schedule)
        likeness = similarities(query.windows, stored.locate("windows", indices))
        found = replace(found, columns={**found.columns, "likeness": likeness})
        return with_homologues(query.letters, templates, indices, found) if query.letters else found
