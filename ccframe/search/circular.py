"""Circular permutations, for any aligner: a template is aligned again, to a rotation of the query.

That alignment is kept in the query's own order, so that the template's positions step back once.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ccframe.model.alignment import TRIES
from ccframe.model.columns import RC
from ccframe.search.ranking import Ranking, Scored
from ccframe.search.stages import Stages
from ccframe.search.waves import with_all_that_pass

_STEP = 4  # residues: cuts are rounded to it, so that templates share their rotations
_ROTATIONS = 8  # differ enough to count as tries of their own, the straight one among them
_SHORTEST_SIDE = 7  # aligned pairs: a strand, or two turns of a helix


def with_permutations(stages: Stages, ranking: Ranking, rank: Callable[[np.ndarray], Ranking]) -> Ranking:
    """Permuted alignments replace the straight ones that they beat."""
    wish, length = stages.method.request.circular, len(ranking.positions)
    if not (stages.method.gives_evalues if wish is None else wish) or not len(ranking):
        return ranking
    evenly = [length * step // _ROTATIONS for step in range(1, _ROTATIONS)] if wish else []
    if wish and stages.only is None and stages.method.shortlisted_by:
        sizes = stages.sizes(length)
        lists = [stages.shortlist(stages.part(np.roll(ranking.positions, -cut)), sizes) for cut in evenly]
        more = np.setdiff1d([each[: len(ranking) // _ROTATIONS] for each in lists], ranking.templates)
        ranking = ranking.including(stages.align_and_score(ranking.part, more.astype(np.int64)))
    templates = ranking.templates
    if (cuts := stages.rotations(ranking.part, templates)) is None:
        trials = dict.fromkeys(evenly, templates)
    else:
        cuts = (cuts + _STEP // 2) // _STEP * _STEP
        trials = {cut: templates[cuts == cut] for cut in np.unique(cuts[(cuts > 0) & (cuts < length)])}
    for cut, tried in trials.items():
        ranking = _with_rotation(stages, ranking, cut, tried)
    if stages.only is None and stages.method.gives_evalues:
        for cut in (
            each for each in stages.convincing(ranking.take(slice(1))).alignments().cuts() if each > 0
        ):
            # The query is itself a permutant, so most of its relatives show in this rotation alone.
            found = with_all_that_pass(stages, rank(np.roll(ranking.positions, -cut)))
            ranking = _with_rotation(stages, ranking, cut, found.templates)
    return ranking


def _with_rotation(stages: Stages, ranking: Ranking, cut: int, templates: np.ndarray) -> Ranking:
    """A permutation must raise both the score and r_c."""
    rotated, templates = stages.part(np.roll(ranking.positions, -cut)), stages.targets.by_length(templates)
    alignments = stages.align(rotated, templates)
    alignments = replace(
        alignments, columns={**alignments.columns, TRIES: np.full(len(templates), _ROTATIONS)}
    )
    found = _turned_back(stages.score(rotated, templates, alignments), cut, len(ranking.positions))
    permuted = ranking.take(slice(0)).including(found)
    sides = [min(each.cut or 0, len(each) - (each.cut or 0)) for each in permuted.alignments()]
    permuted = permuted.take(np.array(sides) >= _SHORTEST_SIDE)
    unaligned = np.setdiff1d(permuted.templates, ranking.templates)
    ranking = ranking.including(stages.align_and_score(ranking.part, unaligned))
    permuted = permuted.take(permuted.merit > ranking.merit[ranking.rows_of(permuted.templates)])
    # A rotation has other neighbours along the chain at its two ends, and so not quite the query's weights.
    permuted = replace(permuted, columns={**permuted.columns, RC: _congruences(stages, permuted)})
    permuted = permuted.take(permuted.columns[RC] > ranking.columns[RC][ranking.rows_of(permuted.templates)])
    return ranking.take(~np.isin(ranking.templates, permuted.templates)).including(permuted.scored())


def _turned_back(scored: Scored, cut: int, length: int) -> Scored:
    """From positions of the rotation that starts at `cut` to those of the query."""
    pairs, sizes = scored.alignments.pairs.copy(), scored.alignments.sizes
    pairs[:, 0] = (pairs[:, 0] + cut) % length
    in_query_order = np.lexsort((pairs[:, 0], np.arange(len(sizes)).repeat(sizes)))
    return scored._replace(alignments=replace(scored.alignments, pairs=pairs[in_query_order]))


def _congruences(stages: Stages, ranking: Ranking) -> np.ndarray:
    x, values = ranking.part.weights.astype(float), []
    for template, alignment in zip(ranking.templates, ranking.alignments(), strict=True):
        y = stages.targets[template].to_dense(stages.method.request.representation).astype(float)
        i, k = alignment.pairs.T
        values.append(
            (x[np.ix_(i, i)] * y[np.ix_(k, k)]).sum() / (np.sqrt((x * x).sum() * (y * y).sum()) or 1)
        )
    return np.array(values)
