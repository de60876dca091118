"""How far down the shortlist to align: in waves, until the last ones bring nothing of note."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages


class Waves(NamedTuple):
    first: int  # templates, which are always aligned
    size: int  # of each later wave, and of the tail that is judged
    evalue: float  # the shortlist has gone dry when its tail has fewer than `least` hits as good as this
    least: int


WAVES = {"fast": Waves(60, 40, 10, 2), "default": Waves(200, 100, 10, 2), "sensitive": Waves(600, 350, 30, 2)}


def next_wave(stages: Stages, ranking: Ranking) -> np.ndarray:
    """The templates to align next, or none. Without E-values that is the whole shortlist at once."""
    method, done, shortlist = stages.method, len(ranking), ranking.shortlist
    waves = WAVES[method.request.mode]
    if not (method.shortlisted_by and method.gives_evalues):
        return shortlist[done:]
    if not done:
        return shortlist[: max(waves.first, method.request.top or 0) + len(stages.homologues)]
    notable = ranking.templates[stages.evalues(ranking) <= waves.evalue]
    is_dry = np.isin(notable, shortlist[:done][-waves.size :]).sum() < waves.least
    return shortlist[done : done + waves.size * (not is_dry)]


def with_all_that_pass(stages: Stages, ranking: Ranking) -> Ranking:
    """Under an E-value cut, go on while a hit of the tail passes, past the shortlist's end if need be."""
    request, sizes = stages.method.request, stages.sizes()
    while (
        request.evalue is not None
        and sizes
        and (passing := ranking.passing()).sum() < (request.top or np.inf)
    ):
        done, shortlist = len(ranking), ranking.shortlist
        step = max(WAVES[request.mode].size, done // 2)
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
