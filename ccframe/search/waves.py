"""How far down the shortlist to align: in waves, until the last ones bring nothing of note."""

from __future__ import annotations

import numpy as np

from ccframe.model.columns import PROB
from ccframe.model.verdict import CONVINCING_EVALUE
from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages

# By mode: the fewest templates in a wave, of which the first is double, and the E-value of a hit of note.
WAVES = {"fast": (20, 0.1), "default": (28, 0.5), "sensitive": (150, 20)}


def in_waves(stages: Stages, ranking: Ranking) -> Ranking:
    """Without E-values the whole shortlist is aligned at once."""
    method, shortlist = stages.method, ranking.shortlist
    if not (method.shortlisted_by and method.gives_evalues):
        return stages.extended(ranking, shortlist)
    wave, notable = WAVES[method.request.mode]
    done = max(2 * wave, method.request.top or 0)
    while True:
        ranking = stages.extended(ranking, shortlist[:done])
        found = ranking.templates[stages.evalues(ranking) <= notable]
        is_dry = (found[:, None] == shortlist[done - wave : done]).sum() <= 1  # chance may give one
        if is_dry or done >= len(shortlist):
            return ranking
        done += max(wave, done // 3)


def with_homologues(stages: Stages, ranking: Ranking) -> Ranking:
    """What phmmer finds is aligned too. A structure, or a map, needs that only if it finds nothing itself."""
    method = stages.method
    if method.shortlisted_by and stages.query.predictor:
        return stages.extended(ranking, stages.homologues.indices)
    judges_homology = method.gives_evalues and PROB in ranking.columns
    if not (method.shortlisted_by and judges_homology) or len(stages.convincing(ranking)):
        return ranking
    sure = CONVINCING_EVALUE / max(stages.searched, 1)
    return stages.extended(ranking, stages.homologues_of(ranking.calls.query, sure).indices)


def with_all_that_pass(stages: Stages, ranking: Ranking) -> Ranking:
    """Under an E-value cut, go on while a hit of the later half passes, even past the shortlist's end."""
    request, sizes, shortlist = stages.method.request, stages.sizes, ranking.shortlist
    done = min(len(ranking), len(shortlist))
    while request.evalue is not None and sizes:
        passing = ranking.templates[ranking.passing()]
        if len(passing) >= (request.top or np.inf) or not np.isin(passing, shortlist[done // 2 : done]).any():
            break
        if (done := done + done // 2 + 1) > len(shortlist):
            sizes = [2 * size for size in sizes]
            shortlist = stages.shortlist(ranking.calls, sizes)
        ranking = stages.extended(ranking, shortlist[:done])
    return ranking
