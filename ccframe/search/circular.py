"""Circular permutations, for any aligner: the query is searched again in a few rotations.

A rotation's alignment is kept in the query's own order, so that the template's positions step back once.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ccframe.model import Alignment
from ccframe.model.columns import EVALUE, RC
from ccframe.model.verdict import CONVINCING_EVALUE
from ccframe.search.ranking import Ranking, Scored
from ccframe.search.stages import Stages
from ccframe.search.waves import with_all_that_pass

_ROTATIONS_OF_A_PAIR = 7
_REFINED = 3  # further cuts, each proposed by one of the best alignments so far
_PROPOSING = 5
_SAME_CUT = 4  # residues
_SHORTEST_SIDE = 7  # aligned pairs: a strand, or two turns of a helix
_COVERED = 0.85  # of a domain: a convincing hit that spans so much leaves no room for a permutation
_MOST_CHANCE = 1e-3  # E-value for one template, tries included: unrelated proteins often gain from a rotation
_RC_GAIN = 0.1  # that makes a permutation the fuller alignment


def with_permutations(stages: Stages, ranking: Ranking, rank: Callable[[np.ndarray], Ranking]) -> Ranking:
    """Permuted alignments replace the straight ones that they beat, once E-values pay for the tries."""
    length = len(ranking.positions)
    if length < 3 * _SHORTEST_SIDE or not len(ranking) or not _is_wanted(stages, ranking):
        return ranking
    count = stages.effort.rotations if stages.only is None else _ROTATIONS_OF_A_PAIR
    count = min(count, length // _SHORTEST_SIDE)
    cuts = [length * step // (count + 1) for step in range(1, count + 1)]
    carried = slice(stages.effort.glance * 2 // 3)  # the best templates so far are aligned to every rotation
    trials = ranking.take(carried)

    def rotated(cut: int) -> np.ndarray:
        return np.roll(ranking.positions, -cut)

    for cut in cuts:
        found = stages.glance(stages.part(rotated(cut)), stages.effort.glance, ranking.templates[carried])
        trials = trials.including(_turned_back(found, cut, length))
    for _ in range(_REFINED):
        proposed = _proposed_cuts(stages, _fullest_first(stages, trials).take(slice(_PROPOSING)))
        if untried := [cut for cut in proposed if min(abs(cut - np.array([0, *cuts, length]))) > _SAME_CUT]:
            cuts.append(untried[0])
            leaders = _best_of_each_template(trials).templates[carried]
            found = stages.align_and_score(stages.part(rotated(cuts[-1])), leaders)
            trials = trials.including(_turned_back(found, cuts[-1], length))
    if stages.only is None and stages.method.gives_evalues and (best := _permutant(stages, trials)):
        # Most of the query's relatives are then found in this rotation alone.
        cut = min(cuts, key=lambda tried: abs(tried - _proposed_cuts(stages, best)[0]))
        found = with_all_that_pass(stages, rank(rotated(cut))).scored()
        trials = trials.including(_turned_back(found, cut, length))
    permuted = _best_of_each_template(_fullest_first(stages, _permuted(trials)))
    return _with_winners(stages, ranking, permuted, len(cuts))


def _permutant(stages: Stages, trials: Ranking) -> Ranking:
    """The fullest convincing alignment, if it is a permuted one."""
    return _permuted(_fullest_first(stages, stages.convincing(trials)).take(slice(1)))


def _fullest_first(stages: Stages, trials: Ranking) -> Ranking:
    """A local score hardly tells a perfect half from a perfect whole, so convincing ones go by r_c."""
    if not stages.method.gives_evalues:
        return trials
    fullness = np.where(trials.columns[EVALUE] <= CONVINCING_EVALUE, trials.columns[RC], 0)
    return trials.take(np.argsort(-fullness, kind="stable"))


def _is_wanted(stages: Stages, ranking: Ranking) -> bool:
    wish = stages.method.request.circular
    if wish is not None or not stages.method.gives_evalues:
        return bool(wish)
    good = ranking.take(ranking.columns[EVALUE] <= CONVINCING_EVALUE)  # as reported
    # Among many relatives there is always one whose alignment strays to both ends, so the fullest decides.
    lowest, highest = _fullest_first(stages, good).take(slice(1)).bounds()
    return not (highest[:, 0] - lowest[:, 0] + 1 >= _COVERED * len(ranking.positions)).any()


def _turned_back(scored: Scored, cut: int, length: int) -> Scored:
    """From positions of the rotation that starts at `cut` to those of the query."""
    pairs, sizes = scored.alignments.pairs.copy(), scored.alignments.sizes
    pairs[:, 0] = (pairs[:, 0] + cut) % length
    in_query_order = np.lexsort((pairs[:, 0], np.arange(len(sizes)).repeat(sizes)))
    return scored._replace(alignments=replace(scored.alignments, pairs=pairs[in_query_order]))


def _best_of_each_template(ranking: Ranking) -> Ranking:
    return ranking.take(np.sort(np.unique(ranking.templates, return_index=True)[1]))


def _proposed_cuts(stages: Stages, hits: Ranking) -> list[int]:
    rows = zip(hits.alignments(), stages.targets.lengths[hits.templates], strict=True)
    return [_cut_by_overhang(alignment, len(hits.positions), length) for alignment, length in rows]


def _cut_by_overhang(alignment: Alignment, query_length: int, template_length: int) -> int:
    """The query's unaligned residues are shared out between the template's unaligned head and tail."""
    if not len(alignment):
        return 0
    (start, head), (end, last) = alignment.pairs[np.argsort(alignment.pairs[:, 1])[[0, -1]]].tolist()
    spare = (start - end - 1) % query_length
    head, tail = min(head, spare), min(template_length - 1 - last, spare)
    return round(start - spare * (head / (head + tail) if head + tail else 0.5)) % query_length


def _permuted(hits: Ranking) -> Ranking:
    sides = [(each.cut or 0, len(each) - (each.cut or 0)) for each in hits.alignments()]
    return hits.take(np.array([min(pair) >= _SHORTEST_SIDE for pair in sides], bool))


def _with_winners(stages: Stages, ranking: Ranking, permuted: Ranking, tries: int) -> Ranking:
    paid = stages.method.gives_evalues
    if paid:
        permuted = permuted.take(permuted.columns[EVALUE] * tries <= _MOST_CHANCE * stages.library_size)
    unaligned = np.setdiff1d(permuted.templates, ranking.templates)
    ranking = ranking.including(stages.align_and_score(ranking.part, unaligned))
    straight = ranking.take(ranking.rows_of(permuted.templates))
    # A rotation has other neighbours along the chain at its two ends, and so not quite the query's weights.
    permuted = replace(permuted, columns={**permuted.columns, RC: _congruences(stages, permuted)})
    is_fuller = permuted.columns[RC] > straight.columns[RC] + _RC_GAIN
    if paid:
        evalues = permuted.columns[EVALUE] * tries
        wins = (evalues < straight.columns[EVALUE]) | (is_fuller & (evalues <= CONVINCING_EVALUE))
    else:
        wins = is_fuller & (permuted.merit > straight.merit)
    if not wins.any():
        return ranking
    kept = np.delete(np.arange(len(ranking)), ranking.rows_of(permuted.templates[wins]))
    ranking = ranking.take(kept).including(permuted.take(wins).scored())
    if not paid:
        return ranking
    evalues = ranking.columns[EVALUE] * np.where(ranking.alignments().cuts() < 0, 1, tries)
    ranking = replace(ranking, columns={**ranking.columns, EVALUE: evalues})
    return ranking.take(np.argsort(evalues, kind="stable"))


def _congruences(stages: Stages, ranking: Ranking) -> np.ndarray:
    x, values = ranking.part.weights.astype(float), []
    for template, alignment in zip(ranking.templates, ranking.alignments(), strict=True):
        y = stages.targets[template].to_dense(stages.method.request.representation).astype(float)
        i, k = alignment.pairs.T
        values.append(
            (x[np.ix_(i, i)] * y[np.ix_(k, k)]).sum() / (np.sqrt((x * x).sum() * (y * y).sum()) or 1)
        )
    return np.array(values)
