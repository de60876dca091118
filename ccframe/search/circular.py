"""Circular permutations, for any aligner: a template is aligned again, to a rotation of the query.

That alignment is kept in the query's own order, so that the template's positions step back once.
Other hits decide whether a template is tried, but not where it is cut.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ccframe.model import Alignments
from ccframe.model.alignment import TRIES
from ccframe.model.columns import EVALUE, RC
from ccframe.model.verdict import PLAUSIBLE_EVALUE
from ccframe.search.plugin_calls import PluginCalls
from ccframe.search.ranking import Ranking, Scored
from ccframe.search.stages import Stages
from ccframe.search.waves import with_all_that_pass

_ROTATIONS = 4  # evenly spaced, the straight one among them
_TRIED = 12  # of the best hits
_FULL_RC = 0.9  # a best hit that has so much leaves no room for a permutation
_RC_GAIN = 0.1  # stands in for the price of the tries, where no E-value pays it
_MOST_CHANCE = 1e-3  # for one template: unrelated proteins often gain a little from a rotation
_SHORTEST_SIDE = 7  # aligned pairs: a strand, or two turns of a helix


def with_permutations(stages: Stages, ranking: Ranking, rank: Callable[[np.ndarray], Ranking]) -> Ranking:
    """Permuted alignments replace the straight ones that they beat."""
    asked, best, length = stages.method.request.circular, ranking.take(slice(_TRIED)), len(ranking.positions)
    is_usual = asked is None and stages.method.gives_evalues and not any(best.columns[RC][:1] >= _FULL_RC)
    if not ((asked or is_usual) and len(ranking)) or length < 2 * _SHORTEST_SIDE:
        return ranking
    tried = best.templates if asked else _suspects(stages, best)
    for cut in _even_cuts(length)[1:] if asked else ():
        tried = np.union1d(tried, stages.shortlist(_rotated(stages, ranking, cut), stages.sizes)[:_TRIED])
    ranking = _with_permuted(stages, ranking, tried)
    if not (stages.only is None and stages.method.gives_evalues and len(tried)):
        return ranking
    if (cut := stages.convincing(ranking.take(slice(1))).alignments().cuts().max(initial=-1)) < 0:
        return ranking
    # The query is itself a permutant, so most of its relatives show in this rotation alone.
    found = _unlikely(with_all_that_pass(stages, rank(np.roll(ranking.positions, -cut))))
    return _with_permuted(stages, ranking, np.setdiff1d(found.templates[: stages.method.request.top], tried))


def _suspects(stages: Stages, hits: Ranking) -> np.ndarray:
    """A cut near an end leaves a straight hit with room at opposite ends. Any other shows half way round."""
    hits, length = hits.take(stages.targets.length_order(hits.templates)), len(hits.positions)
    straight, is_plausible = hits.alignments(), stages.evalues(hits) < PLAUSIBLE_EVALUE
    has_room = abs(_shifts(straight, length, stages.targets.lengths[hits.templates])) > _SHORTEST_SIDE
    half = stages.align(_rotated(stages, hits, length // 2), hits.templates)
    return hits.templates[(half.scores > straight.scores.max()) | has_room & is_plausible]


def _with_permuted(stages: Stages, ranking: Ranking, templates: np.ndarray) -> Ranking:
    """A permutation must raise both the score and r_c."""
    if not len(templates):
        return ranking
    templates, ranking = stages.targets.by_length(templates), stages.extended(ranking, templates)
    cuts, permuted = _cuts(stages, ranking.take(ranking.rows_of(templates))), ranking.take(slice(0))
    for cut in np.unique(cuts[np.minimum(cuts, len(ranking.positions) - cuts) >= _SHORTEST_SIDE]):
        permuted = permuted.including(_at_cut(stages, ranking, cut, templates[cuts == cut]))
    permuted = permuted.take(permuted.merit > ranking.merit[ranking.rows_of(permuted.templates)])
    permuted, least = (_unlikely(permuted), 0) if stages.method.gives_evalues else (permuted, _RC_GAIN)
    permuted = replace(permuted, columns={**permuted.columns, RC: np.fromiter(_congruences(permuted), float)})
    gains = permuted.columns[RC] - ranking.columns[RC][ranking.rows_of(permuted.templates)]
    permuted = permuted.take(gains > least)
    return ranking.take(~np.isin(ranking.templates, permuted.templates)).including(permuted.scored())


def _cuts(stages: Stages, hits: Ranking) -> np.ndarray:
    """For each of these straight hits, where its best even rotation says that the query should start."""
    length, starts = len(hits.positions), _even_cuts(len(hits.positions))
    turned = (stages.align(_rotated(stages, hits, cut), hits.templates) for cut in starts[1:])
    trials = [hits.alignments(), *turned]
    best = np.argmax([each.scores for each in trials], axis=0)
    shifts = [_shifts(each, length, stages.targets.lengths[hits.templates]) for each in trials]
    return (starts[best] + np.choose(best, shifts)) % length


def _even_cuts(length: int) -> np.ndarray:
    return length * np.arange(_ROTATIONS) // _ROTATIONS


def _rotated(stages: Stages, ranking: Ranking, cut: int) -> PluginCalls:
    return stages.calls_for(np.roll(ranking.positions, -cut))


def _unlikely(ranking: Ranking) -> Ranking:
    return ranking.take(ranking.columns[EVALUE] <= _MOST_CHANCE * ranking.library_size)


def _shifts(alignments: Alignments, length: int, template_lengths: np.ndarray) -> np.ndarray:
    """How far to turn the query, so that what is left at one end meets what the template has at the other."""
    (before, head), (last, last_of_template) = (each.T for each in alignments.bounds())
    after, tail = length - 1 - last, template_lengths - 1 - last_of_template
    back, onward = np.minimum(head - before, after), np.minimum(tail - after, before)
    return np.where(back > onward, -back.clip(min=0), onward.clip(min=0))


def _at_cut(stages: Stages, ranking: Ranking, cut: int, templates: np.ndarray) -> Scored:
    """Aligned and scored as a rotation, then put in the query's order."""
    rotated, tries = _rotated(stages, ranking, cut), {TRIES: np.full(len(templates), _ROTATIONS)}
    alignments = stages.align(rotated, templates)
    alignments = replace(alignments, columns={**alignments.columns, **tries})
    scored = stages.score(rotated, templates, alignments)
    pairs, rows = alignments.pairs.copy(), np.arange(len(templates)).repeat(alignments.sizes)
    pairs[:, 0] = (pairs[:, 0] + cut) % len(ranking.positions)
    return scored._replace(alignments=replace(alignments, pairs=pairs[np.lexsort((pairs[:, 0], rows))]))


def _congruences(hits: Ranking) -> Iterator[float]:
    """With the query's own weights, which a rotation's are not quite. 0 where one side is too short."""
    for row, alignment in enumerate(hits.alignments()):
        is_permuted = _SHORTEST_SIDE <= (alignment.cut or 0) <= len(alignment) - _SHORTEST_SIDE
        yield is_permuted * hits.calls.congruences(hits.templates[[row]], Alignments.of([alignment]))[0]
