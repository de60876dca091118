"""The search of one query: split, shortlist, align, score, rank. It sees no labels."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ccframe.model import InputError, Map, Representation
from ccframe.search.joining import choose_parts
from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages


def search_query(stages: Stages, selection: np.ndarray | None = None) -> list[Ranking]:
    """A ranking for each domain. `selection` is the positions that the user's range chose."""
    query, request = stages.query, stages.method.request
    if selection is not None:
        selected = replace(query.take(selection), id=f"{query.id} ({query.range_text(selection)})")
        check_contacts(selected, selected.to_dense(request.representation), request.representation)
        return [rank(stages, selection)]
    check_contacts(query, stages.whole.weights, request.representation)
    if request.split:
        return choose_parts(stages, partial(rank, stages))
    return [rank(stages, np.arange(len(query)))]


def rank(stages: Stages, positions: np.ndarray) -> Ranking:
    """Search these positions of the query."""
    part = stages.part(positions)
    shortlist = stages.shortlist(part, stages.sizes())
    return Ranking.empty(part, positions).including(
        stages.align_and_score(part, shortlist), stages.library_size
    )


def check_contacts(protein: Map, weights: np.ndarray, representation: str | None) -> None:
    if not np.isfinite(weights).all():
        raise InputError(f"{protein.id} has weights that are NaN or infinite")
    if not weights.any():
        name = Representation.of(protein.kind, representation)
        raise InputError(
            f"{protein.id} has no contacts in the {name} representation, so there is nothing to align"
        )
