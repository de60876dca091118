"""How far down the shortlist to align: in waves, until the last ones bring nothing of note."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ccframe.model.columns import PROB
from ccframe.model.verdict import CONVINCING_EVALUE
from ccframe.search.ranking import NONE, Ranking
from ccframe.search.stages import Stages

# By mode: the fewest templates in a wave, of which the first is double, and the E-value of a hit of note.
WAVES = {"fast": (20, 0.1), "default": (28, 0.5), "sensitive": (150, 20)}


def next_wave(stages: Stages, ranking: Ranking) -> np.ndarray:
    """The templates to align next, or none. Without E-values that is the whole shortlist at once."""
    method, done, shortlist = stages.method, len(ranking), ranking.shortlist
    if not (method.shortlisted_by and method.gives_evalues):
        return shortlist[done:]
    wave, notable = WAVES[method.request.mode]
    if done < (first := max(2 * wave, method.request.top or 0)):
        return shortlist[done:first]
    found = ranking.templates[stages.evalues(ranking) <= notable]
    is_dry = (found[:, None] == shortlist[:done][-wave:]).sum() <= 1  # chance may give one
    return NONE if is_dry else shortlist[done : done + max(wave, done // 3)]


def with_homologues(stages: Stages, ranking: Ranking) -> Ranking:
    """What phmmer finds is aligned too. A structure, or a map, needs that only if it finds nothing itself."""
    reads_letters = stages.method.gives_evalues and PROB in ranking.columns
    is_needed = stages.query.predictor or (reads_letters and not len(stages.convincing(ranking)))
    if not (is_needed and stages.method.shortlisted_by):
        return ranking
    done, rest = np.split(ranking.shortlist, [len(ranking)])
    sure = CONVINCING_EVALUE / max(stages.searched, 1)
    found = stages.homologues if stages.query.predictor else stages.homologues_of(ranking.calls.query, sure)
    missed = np.setdiff1d(found.indices, done)
    shortlist = np.concatenate([done, missed, rest[~np.isin(rest, missed)]])
    return replace(ranking, shortlist=shortlist).including(stages.align_and_score(ranking.calls, missed))


def with_all_that_pass(stages: Stages, ranking: Ranking) -> Ranking:
    """Under an E-value cut, go on while a hit of the tail passes, past the shortlist's end if need be."""
    request, sizes = stages.method.request, stages.sizes
    while (
        request.evalue is not None
        and sizes
        and (passing := ranking.passing()).sum() < (request.top or np.inf)
    ):
        done, shortlist = len(ranking), ranking.shortlist
        step = max(WAVES[request.mode][0], done // 2)
        if not np.isin(ranking.templates[passing], shortlist[:done][-step:]).any():
            break
        if done == len(shortlist):
            if done == stages.searched:
                break
            sizes = [2 * size for size in sizes]
            longer = stages.shortlist(ranking.calls, sizes)
            if len(shortlist := np.concatenate([shortlist, longer[~np.isin(longer, shortlist)]])) == done:
                break
        more = stages.align_and_score(ranking.calls, shortlist[done : done + step])
        ranking = replace(ranking, shortlist=shortlist).including(more)
    return ranking
