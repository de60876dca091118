"""The search of one query: split, shortlist, align, score, rank. It sees no labels."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ccframe.domains import split
from ccframe.model import InputError, Map, Representation
from ccframe.search.boundaries import divided, joined, whole_if_faint
from ccframe.search.circular import with_permutations
from ccframe.search.ranking import Ranking
from ccframe.search.relatives import reranked_by_relatives
from ccframe.search.repeats import with_further_copies
from ccframe.search.stages import Stages
from ccframe.search.waves import next_wave, with_all_that_pass


def search_query(stages: Stages, selection: np.ndarray | None = None) -> list[Ranking]:
    """A ranking for each domain. `selection` is the positions that the user's range chose."""
    method, parts, rank_part = stages.method, _parts(stages, selection), partial(rank, stages)
    if method.gives_evalues and method.request.split and selection is None:
        wholes = map(rank_part, joined(stages, parts))
        rankings = [each for whole in wholes for each in divided(stages, whole, rank_part)]
        rankings = whole_if_faint(stages, rankings, rank_part)
    else:
        rankings = list(map(rank_part, parts))
    for refine in (with_all_that_pass, reranked_by_relatives, with_further_copies):
        rankings = [refine(stages, ranking) for ranking in rankings]
    rankings = [with_permutations(stages, ranking, rank_part) for ranking in rankings]
    return sorted(rankings, key=lambda ranking: ranking.positions[0])


def rank(stages: Stages, positions: np.ndarray) -> Ranking:
    """Search these positions of the query."""
    part = stages.part(positions)
    shortlist = stages.with_homologues(stages.shortlist(part, stages.sizes(len(positions))))
    ranking = Ranking.empty(part, positions, stages.library_size, shortlist)
    while len(wave := stages.targets.by_length(next_wave(stages, ranking))):
        alignments = stages.align(part, wave)
        ranking = ranking.including(stages.score(part, wave, alignments))
    return ranking


def _parts(stages: Stages, selection: np.ndarray | None) -> list[np.ndarray]:
    """The user's choice, or else the domains that the map shows, or else all of it."""
    query, request = stages.query, stages.method.request
    if selection is not None:
        selected = replace(query.take(selection), id=f"{query.id} ({query.range_text(selection)})")
        check_contacts(selected, selected.to_dense(request.representation), request.representation)
        return [selection]
    check_contacts(query, stages.whole.weights, request.representation)
    return (split(query) if request.split else []) or [np.arange(len(query))]


def check_contacts(protein: Map, weights: np.ndarray, representation: str | None) -> None:
    if not np.isfinite(weights).all():
        raise InputError(f"{protein.id} has weights that are NaN or infinite")
    if not weights.any():
        name = Representation.of(protein.kind, representation)
        raise InputError(
            f"{protein.id} has no contacts in the {name} representation, so there is nothing to align"
        )
