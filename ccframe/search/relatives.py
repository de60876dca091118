"""`--sensitive` ranks again, by what the query's good hits themselves find.

Each template's score is blended with its scores against a few of those hits, the witnesses. No witness
can vouch for a template more than the query does for the witness. So scores keep their scale, the best
stays what it was, and an unconvincing hit makes no other convincing.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ccframe.model.verdict import CONVINCING_EVALUE
from ccframe.search.plugin_calls import PluginCalls
from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages

_GOOD_EVALUE = 0.1  # one witness of another fold does more harm than several good ones mend
_REACH = 400  # the best templates are ranked again
_SHARE = 0.6  # of the witnesses in the blend


def reranked_by_relatives(stages: Stages, ranking: Ranking) -> Ranking:
    method = stages.method
    if not (stages.effort.witnesses and method.scorers[method.scorer].transitive and method.gives_evalues):
        return ranking
    head = ranking.take(slice(_REACH))
    evalues = stages.evalues(head)
    good = np.flatnonzero(evalues <= _GOOD_EVALUE)
    if not len(good) or len(head) < 2:
        return ranking
    # They are spread evenly over the good hits, since the very best are often much alike.
    witnesses = np.unique(good[np.linspace(0, len(good) - 1, stages.effort.witnesses).round().astype(int)])
    vouched = [np.minimum(_merits_against(stages, head, row), head.merit[row]) for row in witnesses]
    blend = (1 - _SHARE) * head.merit + _SHARE * np.mean(vouched, axis=0)
    # What stands on its own evidence is not lowered for being unlike the witnesses.
    stands = np.union1d(witnesses, np.flatnonzero(evalues <= CONVINCING_EVALUE))
    blend[stands] = np.maximum(blend, head.merit)[stands]
    scores = {**head.columns, method.scorer: blend * (1 if method.higher_is_better else -1)}
    rescored = stages.with_statistics(head.part, replace(head, columns=scores).scored())
    return ranking.take(slice(_REACH, None)).including(rescored)


def _merits_against(stages: Stages, ranking: Ranking, row: int) -> np.ndarray:
    """Of every row, with the part of this row's template that was matched as the query."""
    (lowest,), (highest,) = ranking.take(slice(row, row + 1)).bounds()
    witness = stages.targets[ranking.templates[row]].take(np.arange(lowest[1], highest[1] + 1))
    quick = replace(stages.method, request=replace(stages.method.request, mode="fast"), statistics={})
    part = PluginCalls(witness, quick, stages.targets)
    found = Ranking.empty(part, np.arange(len(witness)), stages.library_size)
    found = found.including(stages.align_and_score(part, ranking.templates))
    return found.merit[found.rows_of(ranking.templates)]
