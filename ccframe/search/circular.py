"""Circular permutations, for any aligner: a template is aligned again, to a rotation of the query.

That alignment is kept in the query's own order, so that the template's positions step back once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ccframe.model.alignment import TRIES
from ccframe.model.columns import EVALUE, PROB, RC
from ccframe.model.verdict import PLAUSIBLE_EVALUE
from ccframe.search.plugin_calls import PluginCalls
from ccframe.search.ranking import NONE, Ranking, Scored
from ccframe.search.stages import Stages
from ccframe.search.waves import with_all_that_pass

_ROTATIONS = 8  # evenly spaced, the straight one among them
_TRIED = 12  # of the best hits
_FULL_RC = 0.9  # a best hit that has so much leaves no room for a permutation
_PROMISING = 1.0  # what a rotation must gain by the prefilter, in its log odds
_RC_GAIN = 0.1  # stands in for the price of the tries, where the scorer does not pay it
_MOST_CHANCE = 1e-3  # for one template: unrelated proteins often gain a little from a rotation
_SHORTEST_SIDE = 7  # aligned pairs: a strand, or two turns of a helix


def with_permutations(stages: Stages, ranking: Ranking, rank: Callable[[np.ndarray], Ranking]) -> Ranking:
    """Permuted alignments replace the straight ones that they beat."""
    wish, length = stages.method.request.circular, len(ranking.positions)
    if wish is None:
        wish = stages.method.gives_evalues and not any(ranking.columns[RC][:1] >= _FULL_RC)
    if not (wish and len(ranking)) or length < 3 * _SHORTEST_SIDE:
        return ranking
    for cut, tried in _trials(stages, ranking):
        ranking = _with_rotation(stages, ranking, cut, tried)
    if (best := ranking.take(slice(1)).alignments()[0]).cut is None:
        return ranking
    (start, head), tried = best.pairs[best.cut], ranking.templates[:_TRIED]
    # An even rotation misses the cut by a few residues, which one end of the template then lacks.
    tail = stages.targets.lengths[ranking.templates[0]] - 1 - best.pairs[best.cut - 1, 1]
    cut = (start - head if head > tail else best.pairs[best.cut - 1, 0] + 1 + tail) % length
    if stages.only is None and stages.method.gives_evalues and len(stages.convincing(ranking.take(slice(1)))):
        # The query is itself a permutant, so most of its relatives show in this rotation alone.
        tried = with_all_that_pass(stages, rank(np.roll(ranking.positions, -cut))).templates
    return _with_rotation(stages, ranking, cut, tried)


def _trials(stages: Stages, ranking: Ranking) -> Iterator[tuple[int, np.ndarray]]:
    """Cuts, each with the templates to align there. Unless the user asks for all, the prefilter chooses."""
    length, best = len(ranking.positions), ranking.take(slice(_TRIED))
    cuts = (length * np.arange(1, _ROTATIONS) // _ROTATIONS).tolist()
    if (is_asked := stages.method.request.circular) or len(stages.sizes) < 2:
        for cut in cuts:
            own = stages.shortlist(_rotated(stages, ranking, cut), stages.sizes) if is_asked else NONE
            yield cut, np.union1d(best.templates, own[:_TRIED])
        return

    def promise(cut: int, templates: np.ndarray) -> np.ndarray:
        return stages.promise(_rotated(stages, ranking, cut), templates)

    # A cut near an end leaves a straight hit with room at opposite ends. Any other shows half way round.
    before, last = best.bounds()
    after = np.column_stack([np.full(len(best), length), stages.targets.lengths[best.templates]]) - 1 - last
    has_room = np.minimum(before, after[:, ::-1]).max(axis=1) > length / _ROTATIONS
    straight = promise(0, best.templates)
    gains = promise(length // 2, best.templates) - straight > _PROMISING
    rows = np.flatnonzero(gains | has_room & (stages.evalues(best) < PLAUSIBLE_EVALUE))
    for cut in cuts if len(rows) else ():
        if len(better := rows[promise(cut, best.templates[rows]) > straight[rows]]):
            yield cut, best.templates[better]


def _rotated(stages: Stages, ranking: Ranking, cut: int) -> PluginCalls:
    return stages.calls_for(np.roll(ranking.positions, -cut))


def _with_rotation(stages: Stages, ranking: Ranking, cut: int, templates: np.ndarray) -> Ranking:
    """A permutation must raise both the score and r_c."""
    rotated, templates = _rotated(stages, ranking, cut), stages.targets.by_length(templates)
    alignments = stages.align(rotated, templates)
    alignments = replace(
        alignments, columns={**alignments.columns, TRIES: np.full(len(templates), _ROTATIONS)}
    )
    found = _turned_back(stages.score(rotated, templates, alignments), cut, len(ranking.positions))
    permuted = ranking.take(slice(0)).including(found)
    sides = [min(each.cut or 0, len(each) - (each.cut or 0)) for each in permuted.alignments()]
    permuted = permuted.take(np.array(sides) >= _SHORTEST_SIDE)
    if stages.method.gives_evalues:
        permuted = permuted.take(permuted.columns[EVALUE] <= _MOST_CHANCE * stages.library_size)
    unaligned = np.setdiff1d(permuted.templates, ranking.templates)
    ranking = ranking.including(stages.align_and_score(ranking.calls, unaligned))
    permuted = permuted.take(permuted.merit > ranking.merit[ranking.rows_of(permuted.templates)])
    # A rotation has other neighbours along the chain at its two ends, and so not quite the query's weights.
    permuted = replace(permuted, columns={**permuted.columns, RC: _congruences(stages, permuted)})
    gains = permuted.columns[RC] - ranking.columns[RC][ranking.rows_of(permuted.templates)]
    permuted = permuted.take(gains > (0 if PROB in permuted.columns else _RC_GAIN))
    return ranking.take(~np.isin(ranking.templates, permuted.templates)).including(permuted.scored())


def _turned_back(scored: Scored, cut: int, length: int) -> Scored:
    """From positions of the rotation that starts at `cut` to those of the query."""
    pairs, sizes = scored.alignments.pairs.copy(), scored.alignments.sizes
    pairs[:, 0] = (pairs[:, 0] + cut) % length
    in_query_order = np.lexsort((pairs[:, 0], np.arange(len(sizes)).repeat(sizes)))
    return scored._replace(alignments=replace(scored.alignments, pairs=pairs[in_query_order]))


def _congruences(stages: Stages, ranking: Ranking) -> np.ndarray:
    x, values = ranking.calls.weights.astype(float), []
    for template, alignment in zip(ranking.templates, ranking.alignments(), strict=True):
        y = stages.targets[template].to_dense(stages.method.request.representation).astype(float)
        i, k = alignment.pairs.T
        values.append(
            (x[np.ix_(i, i)] * y[np.ix_(k, k)]).sum() / (np.sqrt((x * x).sum() * (y * y).sum()) or 1)
        )
    return np.array(values)
