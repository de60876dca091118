"""The search of one query: split, shortlist, align, score, rank. It sees no labels."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ccframe.fitted.context import in_context
from ccframe.model.columns import CONTEXT
from ccframe.model.map import check_contacts
from ccframe.search.boundaries import domains_of
from ccframe.search.circular import with_permutations
from ccframe.search.near_copies import with_near_copies
from ccframe.search.ranking import Ranking
from ccframe.search.repeats import with_further_copies
from ccframe.search.stages import Stages
from ccframe.search.waves import in_waves, with_all_that_pass, with_homologues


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
    rankings = [_with_context(stages, with_further_copies(stages, each)) for each in rankings]
    return sorted(rankings, key=lambda ranking: ranking.positions[0])


def rank(stages: Stages, positions: np.ndarray, ranking: Ranking | None = None) -> Ranking:
    """Search these positions of the query, or go on with a `ranking` of them."""
    ranking = stages.unranked(positions, shortlisted=True) if ranking is None else ranking
    if not (ranking.calls.weights.any() or stages.query.predictor):
        return ranking
    return with_homologues(stages, in_waves(stages, ranking))


def _with_context(stages: Stages, ranking: Ranking) -> Ranking:
    """Other hits may change the rank of a doubtful one. The best hit and the convincing ones stay ahead."""
    method, scores = stages.method, ranking.merit
    if not method.scorers[method.scorer].transitive:
        return ranking
    if method.gives_evalues and len(ranking):
        sure = len(stages.convincing(ranking)) or 1
        if sure < len(ranking) and (vectors := stages.vectors(ranking.calls, ranking.templates)) is not None:
            scores[sure:] = np.minimum(in_context(scores, vectors)[sure:], scores[sure - 1])
    return replace(ranking, columns={**ranking.columns, CONTEXT: scores})
