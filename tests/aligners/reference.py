"""The annealed aligner, written plainly and in log space. Matrices have a row for each query residue."""

import numpy as np

from ccframe.aligners.kernels import SCORE_LIMIT
from ccframe.aligners.schedule import FAINTEST, HARD, LEAST_MATCH


def arrivals(scores, opening, extension, add):
    """For each cell, the alignments that it can extend, the empty one too.

    `add` is np.logaddexp for their sum, and np.maximum for the best.
    """
    m, n = scores.shape
    arriving, skips = np.empty((m, n)), extension * np.arange(n)
    ending = passed = np.full(n, -np.inf)
    for i in range(m):
        arriving[i] = add(0, np.append(-np.inf, add(ending, passed - opening)[:-1]))
        ending = arriving[i] + scores[i]
        passed = add(add.accumulate(ending + skips) - skips, passed - extension)
    return arriving


def soft_round(scores, opening, extension):
    """The log partition function, and the probability of each pair."""
    scores = scores.clip(-SCORE_LIMIT, SCORE_LIMIT)
    ending = arrivals(scores, opening, extension, np.logaddexp) + scores
    leaving = arrivals(scores[::-1, ::-1], opening, extension, np.logaddexp)[::-1, ::-1]
    log_sum = np.logaddexp.reduce(ending, axis=None)
    return log_sum, np.exp(ending + leaving - log_sum)


def best_path(scores, opening, extension):
    ending = arrivals(scores, opening, extension, np.maximum) + scores
    pairs, choices = [], ending
    while choices.size and choices.max() > 0:
        i, k = np.unravel_index(choices.argmax(), choices.shape)
        pairs.append((i, k))
        skipped = np.add.outer(np.arange(i)[::-1], np.arange(k)[::-1])
        choices = ending[:i, :k] - opening * (skipped > 0) - extension * skipped
    return np.array(pairs[::-1], int).reshape(-1, 2)


def objective(x, y, seed, pairs):
    (i, k), (weight, opening, extension) = pairs.T, HARD
    skipped = np.diff(i + k) - 2
    trace = (x[np.ix_(i, i)] * y[np.ix_(k, k)]).sum()
    return trace / 2 + weight * seed[i, k].sum() - opening * (skipped > 0).sum() - extension * skipped.sum()


def align(x, y, seed, schedule):
    """The best score, and its pairs."""
    x, y = x / abs(x).max(), y / abs(y).max()
    y = np.where(abs(y) >= FAINTEST, y, 0)
    found = []
    for rounds in np.split(schedule.soft, schedule.starts[1:-1]):
        matches = np.zeros_like(seed)
        for contact, weight, opening, extension in rounds:
            _, matches = soft_round(contact * x @ matches @ y + weight * seed, opening, extension)
            matches[matches <= LEAST_MATCH] = 0
        previous = -np.inf
        for _ in range(schedule.hard_rounds):
            pairs = best_path(x @ matches @ y + HARD[0] * seed, *HARD[1:])
            found.append((objective(x, y, seed, pairs), pairs))
            if found[-1][0] <= previous:
                break
            previous, matches = found[-1][0], np.zeros_like(seed)
            matches[tuple(pairs.T)] = 1
    return max(found, key=lambda each: each[0])
