"""Further copies of a domain inside long templates: what a convincing hit leaves of one is searched too."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ccframe.model import MapSet
from ccframe.model.verdict import CONVINCING_EVALUE
from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages
from ccframe.store.targets import Targets

_ROOM = 0.7  # of the domain's length: a shorter rest of a template holds no copy


def with_further_copies(stages: Stages, ranking: Ranking) -> Ranking:
    if stages.only is not None or not stages.method.gives_evalues:
        return ranking
    found = ranking.take(slice(stages.method.request.top))
    starts, stops = np.zeros(len(found), int), stages.targets.lengths[found.templates]
    good = stages.evalues(found) <= CONVINCING_EVALUE
    while True:
        # Each convincing hit leaves two pieces of the stretch in which it was found.
        lowest, highest = found.bounds()
        starts, stops = np.r_[starts, highest[:, 1] + 1], np.r_[lowest[:, 1], stops]
        roomy = np.tile(good & (lowest[:, 1] >= 0), 2) & (stops - starts >= _ROOM * len(ranking.positions))
        if not roomy.any():
            return ranking
        found = _in_pieces(stages, ranking, np.tile(found.templates, 2)[roomy], starts[roomy], stops[roomy])
        starts, stops = found.columns["piece_start"], found.columns["piece_stop"]
        good = stages.evalues(found) <= CONVINCING_EVALUE
        ranking = ranking.including(found.take(good).scored())


def _in_pieces(
    stages: Stages, ranking: Ranking, templates: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> Ranking:
    """Aligned to these pieces alone, but scored against the whole templates, as any other hit is."""
    ranges = map(np.arange, starts, stops)
    pieces = MapSet.of(
        stages.targets[number].take(each) for number, each in zip(templates, ranges, strict=True)
    )
    alignments = stages.align(ranking.part.against(Targets.of(pieces)), np.arange(len(pieces)))
    pairs = alignments.pairs.copy()
    pairs[:, 1] += starts.repeat(alignments.sizes)
    scored = stages.score(ranking.part, templates, replace(alignments, pairs=pairs))
    scored.columns.update(piece_start=starts, piece_stop=stops)
    return Ranking.empty(ranking.part, ranking.positions, stages.library_size).including(scored)
