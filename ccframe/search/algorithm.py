"""The search of one query: split, shortlist, align, score, rank. It sees no labels."""

from __future__ import annotations

from functools import partial

import numpy as np

from ccframe.model import InputError, Map, Representation
from ccframe.search.boundaries import domains_of
from ccframe.search.circular import with_permutations
from ccframe.search.context import with_context
from ccframe.search.near_copies import with_near_copies
from ccframe.search.ranking import Ranking
from ccframe.search.repeats import with_further_copies
from ccframe.search.stages import Stages
from ccframe.search.waves import next_wave, with_all_that_pass, with_homologues


def search_query(stages: Stages, selection: np.ndarray | None = None) -> list[Ranking]:
    """A ranking for each domain. `selection` is the positions that the user's range chose."""
    query, request, rank_part = stages.query, stages.method.request, partial(rank, stages)
    # An empty map is a mistake, but a structure or a sequence may be disordered, which is an answer.
    if query.ca is None and not query.predictor:
        check_contacts(query, stages.whole.weights, request.representation)
    if selection is not None:
        rankings = [rank_part(selection)]
    else:
        rankings = domains_of(stages, rank_part) if request.split else [rank_part(np.arange(len(query)))]
    rankings = [with_near_copies(stages, with_all_that_pass(stages, each)) for each in rankings]
    rankings = [with_permutations(stages, each, rank_part) for each in rankings]
    rankings = [with_context(stages, with_further_copies(stages, each)) for each in rankings]
    return sorted(rankings, key=lambda ranking: ranking.positions[0])


def rank(stages: Stages, positions: np.ndarray, ranking: Ranking | None = None) -> Ranking:
    """Search these positions of the query, or go on with a `ranking` of them."""
    part = stages.calls_for(positions)
    if ranking is None:
        ranking = Ranking.empty(part, positions, stages.library_size, stages.shortlist(part, stages.sizes))
    if not (part.weights.any() or stages.query.predictor):
        return ranking
    while len(wave := next_wave(stages, ranking)):
        ranking = ranking.including(stages.align_and_score(part, wave))
    return with_homologues(stages, ranking)


def check_contacts(protein: Map, weights: np.ndarray, representation: str | None) -> None:
    if not np.isfinite(weights).all():
        raise InputError(f"{protein.id} has weights that are NaN or infinite")
    if not weights.any():
        name = Representation.of(protein.kind, representation)
        raise InputError(
            f"{protein.id} has no contacts in the {name} representation, so there is nothing to align"
        )
