"""The kernels against plain versions of the same methods, one alignment at a time."""

import math
from itertools import pairwise, product

import ccframe_classic
import numpy as np
import pytest
from ccframe_classic import AlEigen, EigenThreader, MapAlign
from ccframe_classic.eigenthreader import t_statistic
from ccframe_classic.map_align import run_trials
from scipy import stats

import ccframe
from ccframe import Map, examples
from ccframe.plugin.conformance import check_plugin
from plugins.helpers import settings_of


def random_map(seed, length, density=0.25, largest=1):
    random = np.random.default_rng(seed)
    upper = np.triu(
        random.uniform(0.2, largest, (length, length)) * (random.random((length, length)) < density), 3
    )
    return Map(f"random{seed}", "weights", scores=upper + upper.T)


def test_conforms():
    check_plugin(ccframe_classic)


def separation_weight(s):
    return 0.5 if s <= 4 else 0.75 if s == 5 else 1


def plain_seed(a, b, exponent, scale):
    seed = np.zeros((len(a), len(b)))
    for i, k, side in product(range(len(a)), range(len(b)), (-1, 1)):
        js, ls = ([j for j in np.flatnonzero(x[at]) if (j - at) * side > 0] for x, at in ((a, i), (b, k)))
        table = np.zeros((len(js) + 1, len(ls) + 1))
        for (p, j), (q, l) in product(enumerate(js), enumerate(ls)):
            s, d = min(abs(i - j), abs(k - l)), abs(abs(i - j) - abs(k - l))
            z = d / (scale * (1 + (s - 2) ** exponent))
            worth = a[i, j] * b[k, l] * separation_weight(s) * (1 - z * z / 2048) ** 1024 if z < 6 else 0
            table[p + 1, q + 1] = max(table[p, q] + worth, table[p, q + 1], table[p + 1, q])
        seed[i, k] += table[-1, -1]
    return seed


def plain_local_alignment(scores, factor):
    values, moves = np.zeros(np.add(scores.shape, 1)), {}
    for i, k in product(range(1, len(values)), range(1, len(values[0]))):
        ways = {(i - 1, k - 1): values[i - 1, k - 1] + scores[i - 1, k - 1]}
        for p, q in ((i, k - 1), (i - 1, k)):
            ways[p, q] = values[p, q] - (1 if moves.get((p, q)) == (p - 1, q - 1) else factor)
        if max(ways.values()) > 0:
            moves[i, k], values[i, k] = max(ways, key=ways.get), max(ways.values())
    (i, k), pairs = np.unravel_index(values.argmax(), values.shape), []
    while (i, k) in moves:
        if moves[i, k] == (i - 1, k - 1):
            pairs.insert(0, (i - 1, k - 1))
        i, k = moves[i, k]
    return pairs


def plain_trial(a, b, scores, factor, iterations):
    for t in range(1, iterations + 1):
        pairs, support = plain_local_alignment(scores, factor), np.zeros_like(scores)
        for j, l in pairs:
            for i, k in product(np.flatnonzero(a[j]), np.flatnonzero(b[l])):
                if (i - j) * (k - l) > 0:
                    support[i, k] += a[i, j] * b[k, l] * separation_weight(min(abs(i - j), abs(k - l)))
        scores = (t * scores + support) / (t + 1)
    gaps = [g for (i, k), (j, l) in pairwise(pairs) if i for g in (j - i - 1, l - k - 1) if g]
    return sum(support[pair] for pair in pairs) / 2 - sum(1 + 0.01 * (g - 1) for g in gaps) / 2


@pytest.mark.parametrize("seed", range(2))
def test_every_trial_of_map_align(seed):
    aligner, maps = MapAlign(), (random_map(seed, 22, 0.3, 3), random_map(seed + 10, 26, 0.3, 3))
    settings = settings_of(aligner, min_separation=3, iterations=3)
    _, overlaps, gaps = run_trials(*(aligner.prepare(m, settings) for m in maps), settings)
    a, b = (m.scores.astype(float) for m in maps)
    seeds = [plain_seed(a, b, *shape) for shape in product((0, 1, 2), (1, 2, 4, 8, 16, 32))]
    expected = [plain_trial(a, b, s, factor, 3) for s in seeds for factor in (0.2, 0.1, 0.01, 0.001)]
    assert len(set(np.round(expected, 3))) > 3
    assert overlaps + gaps == pytest.approx(expected, abs=1e-4)


def test_map_align_refuses_a_pair_too_large_for_memory():
    aligner = MapAlign()
    settings = settings_of(aligner)
    large = aligner.prepare(Map("large", "weights", scores=np.zeros((3000, 3000), np.float32)), settings)
    with pytest.raises(ccframe.InputError, match="limit of 8,000,000"):
        aligner.align_pair(large, large, settings)


def plain_threading(products, costs):
    """`products` is by template residue and query residue."""
    n, m = products.shape
    values, onward = products.copy(), {}
    in_row = [(products[i, -1], m - 1) for i in range(n)]
    for j in reversed(range(m - 1)):
        in_column = (products[-1, j], n - 1)
        for i in reversed(range(n - 1)):
            ways = {
                "column": (in_column[0] - costs[i] @ (1, in_column[1] - i - 1), (in_column[1], j + 1)),
                "row": (in_row[i][0] - costs[i] @ (1, in_row[i][1] - j - 1), (i + 1, in_row[i][1])),
                "diagonal": (diagonal := values[i + 1, j + 1], (i + 1, j + 1)),
            }
            gain, onward[i, j] = max(ways.values(), key=lambda way: way[0])
            values[i, j] += gain
            in_row[i] = (diagonal, j + 1) if diagonal > in_row[i][0] else in_row[i]
            in_column = (diagonal, i + 1) if diagonal > in_column[0] else in_column
    path = [max((cell for cell in onward if 0 in cell), key=values.item)]
    while path[-1] in onward:
        path.append(onward[path[-1]])
    return np.array(path)[:, ::-1]


@pytest.mark.parametrize(("names", "count"), [(("1ard", "1paa"), 7), (("5znf", "1lcdA"), 4)])
def test_sign_search_of_eigenthreader(names, count):
    aligner = EigenThreader()
    settings = settings_of(aligner, eigenvectors=count, min_separation=3, distance=7)
    first, second = (ccframe.load(examples.STRUCTURES / f"{name}.pdb.gz") for name in names)
    query, template = aligner.prepare_query(first, settings), aligner.describe_template(second, settings)
    near, signs, tried = template.protein.distance_matrix() < 7, np.zeros(count), []
    for k in (k for stop in range(count) for k in range(stop + 1)):
        for signs[k] in (-1, 1):
            products = np.trunc(1250 * (template.vectors * signs) @ query.vectors.T)
            i, j = (pairs := plain_threading(products, template.gap_costs)).T
            tried.append(((query.weights[np.ix_(i, i)] * near[np.ix_(j, j)]).sum() / 2, pairs))
        signs[k] = 1 if tried[-1][0] > tried[-2][0] else -1
    overlap, pairs = max(tried, key=lambda attempt: attempt[0])
    alignment = aligner.align_pair(query, template, settings)
    assert (alignment.columns["tie_break"], alignment.pairs.tolist()) == (overlap, pairs.tolist())


def test_t_is_the_point_biserial_statistic_when_contacts_are_sharp():
    weights, close = random_map(0, 30).scores, random_map(1, 30).scores > 0
    upper = np.triu_indices(30, 2)
    r, count = stats.pointbiserialr(close[upper], weights[upper]).statistic, len(upper[0])
    identity = np.arange(30)[:, None].repeat(2, axis=1)
    expected = r * math.sqrt((count - 2) / (1 - r * r))
    assert t_statistic(weights, np.where(close, -9.0, 9.0), identity) == pytest.approx(expected, rel=1e-4)


def plain_global_alignment(scores, end_gaps):
    (m, n), gap = scores.shape, min(scores.min(), 0)
    best = {(0, 0): (0, [])}
    for i, k in list(product(range(m + 1), range(n + 1)))[1:]:
        ways = []
        if i and k:
            value, pairs = best[i - 1, k - 1]
            ways.append((value + scores[i - 1, k - 1], [*pairs, (i - 1, k - 1)]))
        for cell, at_end in (((i, k - 1), i in (0, m)), ((i - 1, k), k in (0, n))):
            if cell in best:
                ways.append((best[cell][0] + gap * (end_gaps or not at_end), best[cell][1]))
        best[i, k] = max(ways, key=lambda way: way[0])
    return np.array(best[m, n][1], int).reshape(-1, 2)


@pytest.mark.parametrize(("seed", "end_gaps"), list(product(range(2), (True, False))))
def test_aleigen_keeps_the_best_of_all_signs(seed, end_gaps):
    aligner, a, b = AlEigen(), random_map(seed, 18), random_map(seed + 10, 23)
    settings = settings_of(aligner, eigenvectors=4, min_separation=3, end_gaps=end_gaps)
    query, template = aligner.prepare(a, settings), aligner.prepare(b, settings)

    def overlap(pairs):
        i, k = pairs.T
        return (a.scores[np.ix_(i, i)] * b.scores[np.ix_(k, k)]).sum() / 2

    expected = max(
        overlap(plain_global_alignment(query.vectors[:, :t] * signs @ template.vectors[:, :t].T, end_gaps))
        for t in range(1, 5)
        for signs in product((1, -1), repeat=t)
    )
    alignment = aligner.align_pair(query, template, settings)
    assert (alignment.score, overlap(alignment.pairs)) == pytest.approx((expected, expected), rel=1e-5)


@pytest.mark.parametrize("name", ["map_align", "eigenthreader", "aleigen"])
def test_a_deletion_is_recovered(name):
    whole = ccframe.load(examples.STRUCTURES / "1a0jA.pdb.gz")
    kept = np.delete(np.arange(len(whole)), range(100, 106))
    hit = ccframe.compare(whole.take(kept), whole, aligner=name)
    i, k = hit.alignment.pairs.T
    assert (kept[i] == k).sum() > 0.9 * len(kept)
    assert hit.aligner_score == hit.alignment.score > 0
