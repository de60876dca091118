"""The default aligner, which anneals towards the largest tr(X Y^α)."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ccframe import fitted
from ccframe.aligners import descriptors
from ccframe.aligners.schedule import SCHEDULES
from ccframe.model import Alignments, Contacts, Map, Representation
from ccframe.model.contents import Contents
from ccframe.model.letters import codes_of
from ccframe.plugin import Aligner, Settings, Templates

if TYPE_CHECKING:
    from ccframe.aligners.homologues import Letters
    from ccframe.aligners.striped import StripedQuery
    from ccframe.aligners.superfamilies import Placed

# Nearly any long alignment scores well under 1/d, so contacts are the better guide there too.
_GUIDED_BY_CONTENTS = (None, Representation.SMOOTH, Representation.DISTANCE)


class Query(NamedTuple):
    striped: StripedQuery
    place: Placed
    substitutions: np.ndarray
    letters: Letters | None


class Annealed(Aligner):
    name = "annealed"
    default_scorer = "fold_score"
    batch_size = 256
    is_quick = True

    @property
    def version(self) -> str:  # type: ignore[override]
        return "".join(map(fitted.digest, ("descriptors", "index", "superfamilies")))

    def prepare_templates(self, templates: Templates, settings: Settings) -> None:
        descriptors.stored(templates)

    def prepare_query(self, query: Map, settings: Settings) -> Query:
        from ccframe.aligners.homologues import Letters
        from ccframe.aligners.striped import Profile, StripedQuery
        from ccframe.aligners.superfamilies import Placed

        if settings.representation in _GUIDED_BY_CONTENTS:
            weights = Contents.of(query).weights
        else:
            weights = query.to_dense(settings.representation)
            np.fill_diagonal(weights, 0)
        residues, _, windows, substitutions = descriptors.of_query(query, settings.letters)
        striped = StripedQuery.of(Profile.of(residues, substitutions), weights / (abs(weights).max() or 1))
        return Query(
            striped,
            Placed.of(windows),
            substitutions,
            Letters.of(codes_of(query)) if substitutions.any() else None,
        )

    def align(
        self, query: Query, templates: Templates, indices: np.ndarray, settings: Settings
    ) -> Alignments:
        from ccframe.aligners.batch import align_batch
        from ccframe.aligners.homologues import with_homologues

        if settings.representation == Representation.DISTANCE:
            contacts = Contacts.of(templates[index].to_dense() for index in indices)
        else:
            contacts = templates.contacts(indices)
        stored = descriptors.stored(templates)
        residues, windows = (stored.locate(name, indices) for name in ("residues", "windows"))
        found = align_batch(query.striped, contacts, residues, SCHEDULES[settings.mode])
        (i, k), rows = found.pairs.T, np.arange(len(found)).repeat(found.sizes)
        codes = residues.rows[residues.first_rows[rows] + k, descriptors.LETTER]
        columns = {
            **query.place.columns(windows),
            "letters": np.bincount(rows, query.substitutions[i, codes], len(found)),  # their share of `path`
        }
        found = replace(found, columns={**found.columns, **columns})
        return with_homologues(query.letters, residues, found) if query.letters and len(found) else found
