"""The search of one query: split, shortlist, align, score, rank. It sees no labels."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ccframe.model import InputError, Map, Representation
from ccframe.search.circular import with_permutations
from ccframe.search.joining import choose_parts
from ccframe.search.ranking import Ranking
from ccframe.search.relatives import reranked_by_relatives
from ccframe.search.repeats import with_further_copies
from ccframe.search.stages import Stages
from ccframe.search.waves import next_wave, with_all_that_pass


def search_query(stages: Stages, selection: np.ndarray | None = None) -> list[Ranking]:
    """A ranking for each domain. `selection` is the positions that the user's range chose."""
    query, request = stages.query, stages.method.request
    if selection is not None:
        selected = replace(query.take(selection), id=f"{query.id} ({query.range_text(selection)})")
        check_contacts(selected, selected.to_dense(request.representation), request.representation)
        rankings = [rank(stages, selection)]
    else:
        check_contacts(query, stages.whole.weights, request.representation)
        rankings = (
            choose_parts(stages, partial(rank, stages))
            if request.split
            else [rank(stages, np.arange(len(query)))]
        )
    for refine in (with_all_that_pass, reranked_by_relatives, with_further_copies, with_permutations):
        rankings = [refine(stages, ranking) for ranking in rankings]
    return rankings


def rank(stages: Stages, positions: np.ndarray) -> Ranking:
    """Search these positions of the query."""
    part = stages.part(positions)
    shortlist = stages.with_homologues(stages.shortlist(part, stages.sizes()))
    ranking = Ranking.empty(part, positions, stages.library_size, shortlist)
    while len(wave := stages.targets.by_length(next_wave(stages, ranking))):
        alignments = stages.align(part, wave)
        ranking = ranking.including(stages.score(part, wave, alignments))
    return ranking


def check_contacts(protein: Map, weights: np.ndarray, representation: str | None) -> None:
    if not np.isfinite(weights).all():
        raise InputError(f"{protein.id} has weights that are NaN or infinite")
    if not weights.any():
        name = Representation.of(protein.kind, representation)
        raise InputError(
            f"{protein.id} has no contacts in the {name} representation, so there is nothing to align"
        )
