"""How far down the shortlist to align: in waves, until the last ones bring nothing of note."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages

_FEWEST_NOTABLE = 2  # hits in the tail, of which chance may give one


def next_wave(stages: Stages, ranking: Ranking) -> np.ndarray:
    """The templates to align next, or none. Without E-values that is the whole shortlist at once."""
    method, done, shortlist = stages.method, len(ranking), ranking.shortlist
    effort = stages.effort
    if not (method.shortlisted_by and method.gives_evalues):
        return shortlist[done:]
    first_wave, wave = (
        effort.scaled(size, len(ranking.positions)) for size in (effort.first_wave, effort.wave)
    )
    if not done:
        return shortlist[: max(first_wave, method.request.top or 0) + len(stages.homologues)]
    notable = ranking.templates[stages.evalues(ranking) <= effort.notable]
    is_dry = (notable[:, None] == shortlist[:done][-wave:]).sum() < _FEWEST_NOTABLE
    return shortlist[done : done + wave * (not is_dry)]


def with_all_that_pass(stages: Stages, ranking: Ranking) -> Ranking:
    """Under an E-value cut, go on while a hit of the tail passes, past the shortlist's end if need be."""
    request, sizes = stages.method.request, stages.sizes(len(ranking.positions))
    while (
        request.evalue is not None
        and sizes
        and (passing := ranking.passing()).sum() < (request.top or np.inf)
    ):
        done, shortlist = len(ranking), ranking.shortlist
        step = max(stages.effort.wave, done // 2)
        if not np.isin(ranking.templates[passing], shortlist[:done][-step:]).any():
            break
        if done == len(shortlist):
            if done == stages.searched:
                break
            sizes = [2 * size for size in sizes]
            longer = stages.shortlist(ranking.part, sizes)
            if len(shortlist := np.concatenate([shortlist, longer[~np.isin(longer, shortlist)]])) == done:
                break
        more = stages.align_and_score(ranking.part, shortlist[done : done + step])
        ranking = replace(ranking, shortlist=shortlist).including(more)
    return ranking
