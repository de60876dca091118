"""Further copies of a domain inside whole chains: what a convincing hit leaves of one is searched too."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ccframe.model import MapSet
from ccframe.search.boundaries import MOST
from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages
from ccframe.store.targets import Targets


def with_further_copies(stages: Stages, ranking: Ranking) -> Ranking:
    if stages.only is not None or not stages.method.gives_evalues:
        return ranking
    targets, hits = stages.targets, stages.convincing(ranking.take(slice(stages.method.request.top)))
    are_chains = np.array([not targets.holds_domains(start) for start in targets.starts[:-1]])
    hits = hits.take(are_chains[targets.owners(hits.templates)])
    starts, stops = np.zeros(len(hits), int), targets.lengths[hits.templates]
    while True:
        # Each hit leaves two pieces of the stretch in which it was found.
        lowest, highest = hits.alignments().bounds()
        starts, stops = np.r_[starts, highest[:, 1] + 1], np.r_[lowest[:, 1], stops]
        roomy = np.tile(lowest[:, 1] >= 0, 2) & (stops - starts >= MOST * len(ranking.positions))
        if not roomy.any():
            return ranking
        templates = np.tile(hits.templates, 2)[roomy]
        hits = stages.convincing(_in_pieces(stages, ranking, templates, starts[roomy], stops[roomy]))
        starts, stops = hits.columns["piece_start"], hits.columns["piece_stop"]
        ranking = ranking.including(hits.scored())


def _in_pieces(
    stages: Stages, ranking: Ranking, templates: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> Ranking:
    """Aligned to these pieces alone, but scored against the whole templates, as any other hit is."""
    ranges = map(np.arange, starts, stops)
    pieces = MapSet.of(
        stages.targets[number].take(each) for number, each in zip(templates, ranges, strict=True)
    )
    alignments = stages.align(ranking.calls.against(Targets.of(pieces)), np.arange(len(pieces)))
    pairs = alignments.pairs.copy()
    pairs[:, 1] += starts.repeat(alignments.sizes)
    scored = stages.score(ranking.calls, templates, replace(alignments, pairs=pairs))
    scored.columns.update(piece_start=starts, piece_stop=stops)
    return stages.unranked(ranking.positions).including(scored)
