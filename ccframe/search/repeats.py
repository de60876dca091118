"""Further copies of a domain inside whole chains: what a convincing hit leaves of one is searched too."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ccframe.model import MapSet
from ccframe.search.ranking import Ranking
from ccframe.search.stages import Stages
from ccframe.store.targets import Targets

_ROOM = 0.7  # of the domain's length: a shorter rest of a template holds no copy
_AT_ONCE = 4  # templates


def with_further_copies(stages: Stages, ranking: Ranking) -> Ranking:
    """The best hits that leave room go first. Without an E-value cut it ends where they hold no copies."""
    request = stages.method.request
    if stages.only is not None or not stages.method.gives_evalues:
        return ranking
    hits = stages.convincing(ranking.take(slice(request.top)))
    lowest, highest = hits.bounds()
    rests = np.maximum(lowest[:, 1], stages.targets.lengths[hits.templates] - highest[:, 1] - 1)
    are_chains = np.array([not stages.targets.holds_domains(start) for start in stages.targets.starts[:-1]])
    hits = hits.take(
        (rests >= _ROOM * len(ranking.positions)) & are_chains[stages.targets.owners(hits.templates)]
    )
    for start in range(0, len(hits), _AT_ONCE):
        before = len(ranking)
        ranking = _with_copies_beside(stages, ranking, hits.take(slice(start, start + _AT_ONCE)))
        if len(ranking) == before and request.evalue is None:
            break
    return ranking


def _with_copies_beside(stages: Stages, ranking: Ranking, hits: Ranking) -> Ranking:
    starts, stops = np.zeros(len(hits), int), stages.targets.lengths[hits.templates]
    while True:
        # Each hit leaves two pieces of the stretch in which it was found.
        lowest, highest = hits.bounds()
        starts, stops = np.r_[starts, highest[:, 1] + 1], np.r_[lowest[:, 1], stops]
        roomy = np.tile(lowest[:, 1] >= 0, 2) & (stops - starts >= _ROOM * len(ranking.positions))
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
    return Ranking.empty(ranking.calls, ranking.positions, stages.library_size).including(scored)
