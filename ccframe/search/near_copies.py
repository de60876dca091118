"""A library's near copies of one protein: one stands for them in the shortlist, and they crowd out no hit."""

from __future__ import annotations

import numpy as np

from ccframe.model.verdict import PLAUSIBLE_EVALUE
from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages


def with_near_copies(stages: Stages, ranking: Ranking) -> Ranking:
    """Those of the hits that will be reported are aligned too, since one of them may fit better."""
    if not len(stages.stood_for):
        return ranking
    originals, rows = stages.targets.originals, reported(stages, ranking, np.flatnonzero(ranking.passing()))
    copies = stages.stood_for[np.isin(originals(stages.stood_for), originals(ranking.templates[rows]))]
    if stages.method.request.top:
        copies = stages.best_among(ranking.calls, np.setdiff1d(copies, ranking.templates))
    return stages.extended(ranking, copies)


def reported(stages: Stages, ranking: Ranking, rows: np.ndarray) -> np.ndarray:
    """The first `top` of these rows, but a near copy of an earlier hit gives way to any plausible one."""
    top, templates = stages.method.request.top, ranking.templates[rows]
    if top is None or len(rows) <= top or not len(stages.targets.copies):
        return rows[:top]
    _, firsts, groups = np.unique(stages.targets.originals(templates), True, True)
    is_copy = templates != templates[firsts][groups]
    is_weak = stages.evalues(ranking)[rows] > PLAUSIBLE_EVALUE if stages.method.gives_evalues else False
    return rows[np.sort(np.argsort(np.where(is_weak, 2, is_copy), kind="stable")[:top])]
