"""The annealed aligner's kernels, on the layout of `striped`. docs/architecture.md gives the algorithm."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ccframe.aligners.descriptors import LETTER
from ccframe.aligners.schedule import FAINTEST, HARD, LEAST_MATCH, Schedule
from ccframe.aligners.striped import NAT, OUTSIDE, WORDS, Profile, Rows, StripedQuery, Workspace, words_of
from ccframe.model import Contacts
from ccframe.model.ragged import Pieces
from ccframe.plugin.jit import inner_kernel
from ccframe.plugin.simd import (
    LANES,
    bits,
    dot,
    double,
    exp,
    fma,
    largest,
    load,
    maximum,
    minimum,
    shift,
    single,
    splat,
    store,
    total,
    where,
)

SCORE_LIMIT = 30.0  # soft rounds clip a cell's score here, which bounds the growth of a row
# The sweeps keep their largest sum between 1e100 and 1e200, and floor the weight of starting or ending an
# alignment, so nothing overflows or turns denormal. That is exact unless the best alignment at some row
# trails a rival by more than 800 nats.
CEILING, RESCALE, LEAST_START, LEAST_END = 1e200, 1e-100, 1e-250, 1e-230


@inner_kernel
def unpack(contacts: Contacts, t: int, rows: Rows) -> None:
    """Both triangles of template t, scaled to a strongest of 1, without its faint contacts."""
    n, first = contacts.lengths[t], contacts.first_rows[t]
    starts, ends, partners, weights = rows
    offsets, strongest = contacts.row_offsets, np.float32(1e-30)
    for k in range(n):
        ends[k] = 0
    for entry in range(offsets[first], offsets[first + n]):
        ends[contacts.partners[np.uint64(entry)]] += 1
        strongest = max(strongest, abs(contacts.weights[np.uint64(entry)]))
    size, scale, least = 0, np.float32(1 / strongest), np.float32(FAINTEST * strongest)
    for k in range(n):
        room = ends[k] + offsets[first + k + 1] - offsets[first + k]
        starts[k] = ends[k] = size
        size += room
    for k in range(n):
        end = np.uint64(ends[k])
        for entry in range(offsets[first + k], offsets[first + k + 1]):
            l, weight = contacts.partners[np.uint64(entry)], contacts.weights[np.uint64(entry)]
            # Always write, and advance only past what is kept: a branch here would be unpredictable.
            keep = np.uint64((abs(weight) >= least) & (l != k))
            mirror = np.uint64(ends[l])
            partners[end], partners[mirror] = l, k
            weights[end] = weights[mirror] = weight * scale
            end += keep
            ends[l] = mirror + keep
        ends[k] = end


@inner_kernel
def fill_seed(query: Profile, templates: Pieces, t: int, work: Workspace) -> None:
    """Of the query and template t."""
    width, words = query.width, query.words
    for k in range(templates.lengths[t]):
        row = np.uint64(templates.first_rows[t] + k)
        (a, b, c, d), letter = words_of(templates.rows, row), templates.rows[row, LETTER]
        for s in range(width):
            product = dot(b, load(words, WORDS * s + 1), dot(a, load(words, WORDS * s), splat(0)))
            product = dot(d, load(words, WORDS * s + 3), dot(c, load(words, WORDS * s + 2), product))
            store(
                work.seed,
                k * width + s,
                fma(single(product), 1 / NAT, load(query.letters, letter * width + s)),
            )


@inner_kernel
def multiply(rows: Rows, count: int, dense: np.ndarray, width: int, out: np.ndarray) -> None:
    """A sparse matrix of `count` rows, times a dense one of `width` vectors a row."""
    starts, ends, partners, weights = rows
    for s in range(0, width, 4):
        # The last four repeat the last vector, which is cheaper than a loop for the remainder.
        s1, s2, s3 = min(s + 1, width - 1), min(s + 2, width - 1), min(s + 3, width - 1)
        for r in range(count):
            a = b = c = d = single(0.0)
            for entry in range(starts[np.uint64(r)], ends[np.uint64(r)]):
                at, weight = partners[np.uint64(entry)] * width, single(weights[np.uint64(entry)])
                a = fma(load(dense, at + s), weight, a)
                b = fma(load(dense, at + s1), weight, b)
                c = fma(load(dense, at + s2), weight, c)
                d = fma(load(dense, at + s3), weight, d)
            store(out, r * width + s, a)
            store(out, r * width + s1, b)
            store(out, r * width + s2, c)
            store(out, r * width + s3, d)


@inner_kernel
def contact_scores(query: StripedQuery, n: int, work: Workspace) -> None:
    """Set `scores` to Y P X, where P is the likely pairs of `matches`, which this uses up."""
    width, matches, likely, chances = query.profile.width, work.matches, work.likely, work.chances
    for first in range(0, n * width, width):
        count = 0
        for s in range(width):
            row = load(matches, first + s)
            store(matches, first + s, single(0.0))
            store(chances, s, row)
            lanes = bits(row > LEAST_MATCH)
            while lanes:
                likely[np.uint64(count)] = s * LANES + trailing_zeros(lanes)  # type: ignore[call-arg]
                count, lanes = count + 1, lanes & (lanes - 1)
        for entry in range(count):
            column = likely[np.uint64(entry)]
            chance, at = single(chances[np.uint64(column)]), column * width
            for s in range(width):
                store(matches, first + s, fma(load(query.dense, at + s), chance, load(matches, first + s)))
    multiply(work.template, n, matches, width, work.scores)


@inner_kernel
def forward(
    width: int, n: int, contact: float, seed: float, opening: float, extension: float, work: Workspace
) -> Any:
    """Sum over all local alignments. Returns the sum, and the logarithm of the scale that it is in.

    Leaves each cell's weight in `scores`, and the weight of the alignments that end there in `forward`.
    """
    scores, ending, state = work.scores, work.forward, work.state
    o, g = np.exp(-opening), np.exp(-extension)
    g1 = g**width
    g2, g4, g8 = g1**2, g1**4, g1**8
    start, log_scale = 1.0, 0.0
    everything = sums = double(0.0)
    for s in range(2 * width):
        store(state, s, sums)
    # `state` holds the last row, then the sums over all that lies above and before each of its cells.
    # Those lag a row behind, and are brought up to date in the loop that uses them.
    for k in range(n):
        factor = 1.0
        if bits(everything > CEILING):
            factor = RESCALE
            for s in range(2 * width):
                store(state, s, load(state, s) * factor)
            everything, sums = everything * factor, sums * factor
            start, log_scale = max(start * factor, LEAST_START), log_scale - np.log(factor)
        work.rescaled[k] = factor
        # Three loops over the row are quicker than one, which would run out of registers.
        for at in range(k * width, (k + 1) * width):
            score = load(work.seed, at) * seed
            if contact:
                score = fma(load(scores, at), contact, score)
            store(scores, at, exp(minimum(maximum(score, -SCORE_LIMIT), SCORE_LIMIT)))
        sums = fma(shift(sums, 1, 0.0), g1, sums)
        sums = fma(shift(sums, 2, 0.0), g2, sums)
        sums = fma(shift(sums, 4, 0.0), g4, sums)
        sums = fma(shift(sums, 8, 0.0), g8, sums)
        above = shift(sums, 1, 0.0)
        before = shift(fma(fma(load(state, 2 * width - 1), g, sums), o, load(state, width - 1)), 1, 0.0)
        sums = double(0.0)
        for s in range(width):
            at = k * width + s
            here = double(load(scores, at)) * (before + start)
            store(ending, at, here)
            sums = fma(sums, g, here)
            last = load(state, s)
            above = fma(above, g, last)
            gapped = fma(load(state, width + s), g, above)
            before = fma(gapped, o, last)
            store(state, s, here)
            store(state, width + s, gapped)
        for s in range(width):
            everything += load(state, s)
    return total(everything), log_scale


@inner_kernel
def backward(
    width: int, n: int, everything: float, opening: float, extension: float, work: Workspace
) -> None:
    """The mirror image of `forward`, which sets `matches` to the probability of each pair."""
    state = work.state
    o, g = np.exp(-opening), np.exp(-extension)
    g1 = g**width
    g2, g4, g8 = g1**2, g1**4, g1**8
    end = 1 / everything
    sums = double(0.0)
    for s in range(2 * width):
        store(state, s, sums)
    for k in range(n - 1, -1, -1):
        sums = fma(shift(sums, -1, 0.0), g1, sums)
        sums = fma(shift(sums, -2, 0.0), g2, sums)
        sums = fma(shift(sums, -4, 0.0), g4, sums)
        sums = fma(shift(sums, -8, 0.0), g8, sums)
        below = shift(sums, -1, 0.0)
        after = shift(fma(fma(load(state, width), g, sums), o, load(state, 0)), -1, 0.0)
        sums = double(0.0)
        for s in range(width - 1, -1, -1):
            at = k * width + s
            onward = after + end
            # The small constant keeps float32 clear of denormal numbers.
            store(work.matches, at, single(fma(load(work.forward, at), onward, 1e-12)))
            here = double(load(work.scores, at)) * onward
            sums = fma(sums, g, here)
            last = load(state, s)
            below = fma(below, g, last)
            gapped = fma(load(state, width + s), g, below)
            after = fma(gapped, o, last)
            store(state, s, here)
            store(state, width + s, gapped)
        factor = work.rescaled[k]
        if factor != 1:
            for s in range(2 * width):
                store(state, s, load(state, s) * factor)
            sums, end = sums * factor, max(end, LEAST_END / factor) * factor


@inner_kernel
def anneal(query: StripedQuery, n: int, schedule: Schedule, start: int, work: Workspace) -> float:
    """Run one start's soft rounds, leaving `matches`. Returns the first round's log partition function."""
    log_sum = 0.0
    for step in range(schedule.starts[start], schedule.starts[start + 1]):
        contact, seed, opening, extension = schedule.soft[step]
        if contact:
            contact_scores(query, n, work)
        everything, log_scale = forward(query.profile.width, n, contact, seed, opening, extension, work)
        backward(query.profile.width, n, everything, opening, extension, work)
        if step == schedule.starts[start]:
            log_sum = np.log(everything) + log_scale
    return log_sum


@inner_kernel
def best_path(query: Profile, n: int, seed: float, opening: float, extension: float, work: Workspace) -> None:
    """Set `partner` to the best local alignment of `scores` plus the seed."""
    width, columns, partner = query.width, query.columns, work.partner
    ending, gapped = work.scores, work.matches  # the best that ends in a cell, and that ends by it
    lane_cost = width * extension
    best, best_row, running = single(0.0), single(-1.0), single(OUTSIDE)
    # As in `forward`, what crosses from lane to lane reaches a row of `gapped` when the next row uses it.
    for k in range(n):
        running = maximum(running, shift(running, 1, OUTSIDE) - lane_cost)
        running = maximum(running, shift(running, 2, OUTSIDE) - 2 * lane_cost)
        running = maximum(running, shift(running, 4, OUTSIDE) - 4 * lane_cost)
        running = maximum(running, shift(running, 8, OUTSIDE) - 8 * lane_cost)
        crossing, before = shift(running, 1, OUTSIDE), single(0.0)
        if k:
            at = k * width - 1
            before = shift(maximum(load(ending, at), maximum(load(gapped, at), running) - opening), 1, 0.0)
        running = row_best = above = single(OUTSIDE)
        for at in range(k * width, (k + 1) * width):
            here = fma(load(work.seed, at), seed, load(ending, at)) + maximum(before, 0.0)
            store(ending, at, here)
            row_best = maximum(row_best, here)
            running = maximum(running - extension, here)
            if k:
                crossing -= extension
                above = maximum(load(gapped, at - width), crossing)
                store(gapped, at - width, above)
                before = maximum(load(ending, at - width), above - opening)
            store(gapped, at, maximum(running, above - extension))
        best_row = where(row_best > best, k, best_row)
        best = maximum(best, row_best)
        partner[k] = -1

    size, top = width * LANES, largest(best)
    k, i = int(largest(where(best >= top, best_row, -1.0))), 0
    if k < 0:
        return
    while i < len(columns) - 1 and ending[k * size + columns[i]] < top:
        i += 1
    while True:
        partner[k] = i
        k, i = k - 1, i - 1
        if k < 0 or i < 0:
            return
        straight, broken = ending[k * size + columns[i]], gapped[k * size + columns[i]] - opening
        if max(straight, broken) <= 0:
            return
        while straight < broken and (k or i):
            up = gapped[(k - 1) * size + columns[i]] if k else -np.inf
            left = gapped[k * size + columns[i - 1]] if i else -np.inf
            if ending[k * size + columns[i]] >= max(up, left) - extension:
                break
            k, i = (k - 1, i) if up >= left else (k, i - 1)


@inner_kernel
def follow(query: StripedQuery, n: int, work: Workspace) -> float:
    """Fill `aligned`, whose product with X is Y P X for this alignment. Returns tr(X Y^α)."""
    template, aligned, partner = work.template, work.aligned, work.partner
    columns, size = query.profile.columns, query.profile.width * LANES
    trace, end = 0.0, np.uint64(0)
    for k in range(n):
        aligned.starts[k] = end
        shared, row = np.float32(0), columns[max(partner[k], 0)] * size
        for entry in range(template.starts[k], template.ends[k]):
            j, weight = (
                partner[np.uint32(template.partners[np.uint64(entry)])],
                template.weights[np.uint64(entry)],
            )
            column = columns[np.uint32(max(j, 0))]
            aligned.partners[end], aligned.weights[end] = column, weight
            end += np.uint64(j >= 0)
            shared += query.dense[np.uint64(row + column)] * weight * np.float32(j >= 0)
        aligned.ends[k] = end
        trace += shared * (partner[k] >= 0)
    return trace


@inner_kernel
def path_terms(query: Profile, n: int, partner: np.ndarray, seed: np.ndarray) -> Any:
    """An alignment's sum over the seed, its breaks, and the residues that they skip."""
    similarity, breaks, skipped, last = 0.0, 0, 0, -1
    for k in range(n):
        if partner[k] >= 0:
            similarity += seed[k * query.width * LANES + query.columns[partner[k]]]
            if last >= 0:
                gap = k - last + partner[k] - partner[last] - 2
                breaks, skipped = breaks + (gap > 0), skipped + gap
            last = k
    return similarity, breaks, skipped


@inner_kernel
def write_pairs(partner: np.ndarray, n: int, pairs: np.ndarray, end: int) -> int:
    for k in range(n):
        if partner[k] >= 0:
            pairs[end, 0], pairs[end, 1] = partner[k], k
            end += 1
    return end


@inner_kernel
def align_seeds(
    query: Profile,
    templates: Pieces,
    gaps: tuple[float, float],
    work: Workspace,
    offsets: np.ndarray,
    pairs: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Each template's best alignment under the seed alone, and its score."""
    for t, n in enumerate(templates.lengths):
        fill_seed(query, templates, t, work)
        for at in range(n * query.width):
            store(work.scores, at, single(0.0))
        best_path(query, n, 1.0, gaps[0], gaps[1], work)
        similarity, breaks, skipped = path_terms(query, n, work.partner, work.seed)
        scores[t] = similarity - gaps[0] * breaks - gaps[1] * skipped
        offsets[t + 1] = write_pairs(work.partner, n, pairs, offsets[t])


@inner_kernel
def align(
    query: StripedQuery,
    contacts: Contacts,
    templates: Pieces,
    schedule: Schedule,
    work: Workspace,
    offsets: np.ndarray,
    pairs: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Each template's best alignment over all starts and hard rounds.

    The rows of `scores` get its score, the first round's log sum, and its own sum over the seed.
    """
    seed, opening, extension = HARD
    for t, n in enumerate(templates.lengths):
        unpack(contacts, t, work.template)
        fill_seed(query.profile, templates, t, work)
        scores[0, t], offsets[t + 1] = -np.inf, offsets[t]
        for start in range(len(schedule.starts) - 1):
            log_sum = anneal(query, n, schedule, start, work)
            if not start:
                scores[1, t] = log_sum
            contact_scores(query, n, work)
            previous = -np.inf
            for step in range(schedule.hard_rounds):
                if step:
                    multiply(work.aligned, n, query.dense, query.profile.width, work.scores)
                best_path(query.profile, n, seed, opening, extension, work)
                similarity, breaks, skipped = path_terms(query.profile, n, work.partner, work.seed)
                score = (
                    follow(query, n, work) / 2 + seed * similarity - opening * breaks - extension * skipped
                )
                if score > scores[0, t]:
                    scores[0, t], scores[2, t] = score, similarity
                    offsets[t + 1] = write_pairs(work.partner, n, pairs, offsets[t])
                if score <= previous:
                    break
                previous = score
