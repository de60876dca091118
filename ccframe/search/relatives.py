"""Ranks the doubtful hits again, by their likeness to the query's good hits.

Scores keep their scale, the best stays what it was, and an unconvincing hit makes no other convincing.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ccframe.model.contents import Contents
from ccframe.model.verdict import CONVINCING_EVALUE
from ccframe.search.plugin_calls import PluginCalls
from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages

_GOOD_EVALUE = 0.1  # one witness of another fold does more harm than several good ones mend
_REACH = 400  # the best templates are aligned to the witnesses
_SHARE = 0.6  # of the witnesses in the blend
_PULL = 8.0  # log odds, for a cosine of 1 with the good hits' vectors


def reranked_by_relatives(stages: Stages, ranking: Ranking) -> Ranking:
    method = stages.method
    if not (method.scorers[method.scorer].transitive and method.gives_evalues and len(ranking) > 1):
        return ranking
    evalues = stages.evalues(ranking)
    good, is_doubtful = np.flatnonzero(evalues <= _GOOD_EVALUE), evalues > CONVINCING_EVALUE
    if not len(good):
        return ranking
    merit = _blended(stages, ranking, good, is_doubtful)
    if (vectors := stages.vectors(ranking.part, ranking.templates)) is not None:
        # The doubtful hits only trade their scores, so there are as many at each E-value as before.
        is_doubtful[0] = False
        rows, likeness = np.flatnonzero(is_doubtful), (vectors * vectors[good].mean(axis=0)).sum(axis=1)
        merit[rows[np.argsort(-(merit + _PULL * likeness)[rows], kind="stable")]] = np.sort(merit[rows])[::-1]
    if np.array_equal(merit, ranking.merit):
        return ranking
    scores = {**ranking.columns, method.scorer: merit * (1 if method.higher_is_better else -1)}
    rescored = stages.with_statistics(ranking.part, replace(ranking, columns=scores).scored())
    return ranking.take(slice(0)).including(rescored)


def _blended(stages: Stages, ranking: Ranking, good: np.ndarray, is_doubtful: np.ndarray) -> np.ndarray:
    """Each template's merit, blended with its merits against a few of the good hits, the witnesses.

    No witness can vouch for a template more than the query does for the witness.
    """
    is_structure, merit = Contents.of(ranking.part.query).points is not None, ranking.merit
    count = stages.effort.witnesses if is_structure else stages.effort.witnesses_of_a_map
    if not count:
        return merit
    # They are spread evenly over the good hits, since the very best are often much alike.
    witnesses = np.unique(good[((np.arange(count) + 0.5) * len(good) / count).astype(int)])
    head = ranking.take(slice(_REACH))
    vouched = [np.minimum(_merits_against(stages, head, ranking, row), merit[row]) for row in witnesses]
    blend = merit.copy()
    blend[:_REACH] += _SHARE * (np.mean(vouched, axis=0) - head.merit)
    # What stands on its own evidence is not lowered for being unlike the witnesses.
    stands = np.union1d([0, *witnesses], np.flatnonzero(~is_doubtful))
    blend[stands] = np.maximum(blend, merit)[stands]
    return blend


def _merits_against(stages: Stages, head: Ranking, ranking: Ranking, row: int) -> np.ndarray:
    """Of every row of `head`, with the part of this row's template that was matched as the query."""
    (lowest,), (highest,) = ranking.take(slice(row, row + 1)).bounds()
    witness = stages.targets[ranking.templates[row]].take(np.arange(lowest[1], highest[1] + 1))
    quick = replace(stages.method, request=replace(stages.method.request, mode="fast"), statistics={})
    part = PluginCalls(witness, quick, stages.targets)
    found = Ranking.empty(part, np.arange(len(witness)), stages.library_size)
    found = found.including(stages.align_and_score(part, head.templates))
    return found.merit[found.rows_of(head.templates)]
