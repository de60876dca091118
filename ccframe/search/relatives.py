"""Ranks the doubtful hits again, by their likeness to the query's good hits.

They only trade their scores, so the best stays what it was and each E-value has as many hits as before.
An exhaustive search leaves every pair its own.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ccframe.model.columns import RC
from ccframe.model.contents import Contents
from ccframe.model.verdict import CONVINCING_EVALUE
from ccframe.processes import one_blas_thread
from ccframe.search.plugin_calls import PluginCalls
from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages

_GOOD_EVALUE = 0.1  # one witness of another fold does more harm than several good ones mend
_REACH = 400  # hits, in the steps that compare them with each other
_PULL = 6.0  # log odds, for a cosine of 1 with the good hits' vectors
_SMOOTHING = 0.3  # the neighbours' share in a merit
_NARROWNESS, _ALONE = 16, 0.1  # a neighbour's weight falls so steeply with the cosine; a template's own
_SURE = 12.0  # log odds: a neighbour's count no further
_COPY_RC = 0.95  # such a hit sees no more than the query does
_LEAD = 3.0  # log odds by which a witness may vouch for a template more than the query does for the witness
_SOFTNESS = 3.0  # log odds: merits that differ by more count as the best of them, and else as their mean


def reranked_by_relatives(stages: Stages, ranking: Ranking) -> Ranking:
    method = stages.method
    if not (method.scorers[method.scorer].transitive and method.gives_evalues and method.shortlisted_by):
        return ranking
    evalues, merit = stages.evalues(ranking), ranking.merit
    good = np.flatnonzero(evalues <= _GOOD_EVALUE)
    doubtful = 1 + np.flatnonzero(evalues[1:] > CONVINCING_EVALUE)  # the best hit never trades
    if not (len(good) and len(doubtful)):
        return ranking
    vectors, standing = stages.vectors(ranking.part, ranking.templates), merit.copy()
    if witnesses := _witnesses(stages, ranking, good, vectors):
        standing[doubtful[:_REACH]] = _blended(stages, ranking, doubtful[:_REACH], witnesses)
    if vectors is not None:
        standing[:_REACH] = _smoothed(standing[:_REACH], vectors[:_REACH])
        standing += _PULL * (vectors * vectors[good].mean(axis=0)).sum(axis=1)
    merit[doubtful[np.argsort(-standing[doubtful], kind="stable")]] = merit[doubtful]
    if np.array_equal(merit, ranking.merit):
        return ranking
    scores = {**ranking.columns, method.scorer: merit * (1 if method.higher_is_better else -1)}
    rescored = stages.with_statistics(ranking.part, replace(ranking, columns=scores).scored())
    return ranking.take(slice(0)).including(rescored)


def _smoothed(merits: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Towards those of each template's near neighbours. A lucky stranger stands out from its own family."""
    weights = np.exp(_NARROWNESS * (_cosines(vectors) - 1))
    np.fill_diagonal(weights, _ALONE)
    capped = merits.clip(max=_SURE)
    return merits + _SMOOTHING * ((weights * capped).sum(axis=1) / weights.sum(axis=1) - capped)


@one_blas_thread()
def _cosines(vectors: np.ndarray) -> np.ndarray:
    return vectors @ vectors.T


def _witnesses(stages: Stages, ranking: Ranking, good: np.ndarray, vectors: np.ndarray | None) -> list[int]:
    """A few good hits. Each stands best for those that are unlike the query and the witnesses before it."""
    is_structure, good = Contents.of(ranking.part.query).points is not None, good[:_REACH]
    if not (count := stages.effort.witnesses if is_structure else stages.effort.map_witnesses):
        return []
    cosines = np.eye(len(good)) if vectors is None else _cosines(vectors[good])
    covered = cosines[ranking.columns[RC][good] >= _COPY_RC].max(axis=0, initial=0)
    chosen: list[int] = []
    while len(chosen) < count and (gains := (cosines - covered).clip(min=0).sum(axis=1)).any():
        chosen.append(int(good[gains.argmax()]))
        covered = np.maximum(covered, cosines[gains.argmax()])
    return chosen


def _blended(stages: Stages, ranking: Ranking, rows: np.ndarray, witnesses: list[int]) -> np.ndarray:
    """The merits of these rows count half, and their merits against the witnesses the other half."""
    merit, templates = ranking.merit, ranking.templates[rows]
    vouched = [
        _merits_against(stages, ranking, row, templates).clip(max=merit[row] + _LEAD) for row in witnesses
    ]
    together = np.logaddexp.reduce(np.divide(vouched, _SOFTNESS)) - np.log(len(witnesses))
    return _SOFTNESS * (np.logaddexp(merit[rows] / _SOFTNESS, together) - np.log(2))


def _merits_against(stages: Stages, ranking: Ranking, row: int, templates: np.ndarray) -> np.ndarray:
    """With the part of this row's template that was matched as the query."""
    (lowest,), (highest,) = ranking.take(slice(row, row + 1)).bounds()
    witness = stages.targets[ranking.templates[row]].take(np.arange(lowest[1], highest[1] + 1))
    quick = replace(stages.method, request=replace(stages.method.request, mode="fast"), statistics={})
    part = PluginCalls(witness, quick, stages.targets)
    found = Ranking.empty(part, np.arange(len(witness)), stages.library_size)
    found = found.including(stages.align_and_score(part, templates))
    return found.merit[found.rows_of(templates)]
