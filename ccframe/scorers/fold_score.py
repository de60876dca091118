"""The default ranking: how strongly an annealed alignment speaks for a shared fold.

r_c alone does not compare across sizes, so two small networks weigh it with the alignment's shape.
tests/benchmarks/fit_fold_score.py fits them, for structure queries and for all others.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np

from ccframe.model import Map, Representation
from ccframe.plugin import Batch, Scorer, Settings, Templates
from ccframe.scorers.congruence import Congruence

WEIGHTS_FILE = Path(__file__).with_name("fold_score.npz")
_RC_COLUMN = 7  # of the evidence
SEED_COLUMNS = 5  # its last ones
LIMIT = 6.0  # standard deviations: what is stranger than the fit has seen counts as no more than this


class FoldScore(Scorer):
    """About the log odds that query and template share a fold."""

    name = "fold_score"
    transitive = True

    def objection(self, query: Map, templates: Templates, settings: Settings) -> str | None:
        if settings.aligner != "annealed":
            return f"it is fitted to the annealed aligner, not to {settings.aligner}"
        if settings.representation not in (None, Representation.SMOOTH):
            return f"it is fitted to the smooth representation, not to {settings.representation}"
        if not templates.maps.are_structures.all():
            return "it is fitted to templates that are structures"
        return None

    def score(self, batch: Batch, settings: Settings) -> np.ndarray:
        net = _networks()["structure" if batch.query.kind == "coordinates" else "map"]
        found = evidence(batch)
        inputs = ((found - net["mean"]) / net["spread"]).clip(-LIMIT, LIMIT)

        def layer(name: str, rows: np.ndarray) -> np.ndarray:
            # Unlike a BLAS product, this rounds a row the same way whatever else is in the batch.
            return np.einsum("ri,oi->ro", rows, net[f"{name}.weight"]) + net[f"{name}.bias"]

        def judge(name: str, rows: np.ndarray) -> np.ndarray:
            hidden = _silu(layer(f"{name}.second", _silu(layer(f"{name}.first", rows))))
            return layer(f"{name}.last", np.hstack([hidden, rows]))[:, 0]

        # The seed knows the folds that it was fitted on best, so one judge is not shown it.
        scores = (judge("seeing", inputs) + judge("blind", inputs[:, :-SEED_COLUMNS])) / 2
        # A network can say anything of a map unlike all that it has seen, so a low r_c sets a ceiling.
        rc = found[:, _RC_COLUMN]
        scores = np.minimum(scores, 80 * rc - 6)
        return np.minimum(scores, rc) if _is_featureless(batch.weights) else scores


def _is_featureless(weights: np.ndarray) -> bool:
    """Whether separation along the chain explains the map, as for one helix or a disordered chain."""
    n, upper = len(weights), np.triu(weights, 1)
    i, j = np.nonzero(upper)
    values = upper[i, j].astype(float)
    explained = np.bincount(j - i, values, n) ** 2 / (n - np.arange(n))
    return bool(explained.sum() > 0.9 * np.square(values).sum())


def evidence(batch: Batch) -> np.ndarray:
    """A row for each alignment."""
    alignments, contacts = batch.alignments, batch.contacts
    m, n, size = np.full(len(batch), len(batch.query)), contacts.lengths, alignments.sizes.clip(min=1)
    norm = np.sqrt(np.square(batch.weights, dtype=float).sum()) / (abs(batch.weights).max() or 1)
    x, y = max(norm, 1), contacts.norms.clip(min=1)  # the two norms
    rc = Congruence().score(batch, Settings()).clip(min=0)
    # The annealed aligner's column `seed` is the logarithm of its sum over all alignments under the seed.
    objective, seed = alignments.scores.clip(min=0), alignments.columns.get("seed", np.zeros(len(batch)))

    pairs = np.vstack([alignments.pairs, [(0, 0)]])  # the last row stands in for an empty alignment's ends
    first = np.where(alignments.sizes > 0, alignments.offsets[:-1], -1)
    last = np.where(alignments.sizes > 0, alignments.offsets[1:] - 1, -1)
    breaks = np.cumsum(np.diff(pairs[:, 0] + pairs[:, 1], prepend=0) > 2)
    ends = []
    for length, start, end in zip((m, n), pairs[first].T, pairs[last].T, strict=True):
        span = end - start + 1
        ends += [
            size / length,
            span / length,
            size / span,
            np.log1p(start / 10),
            np.log1p((length - end) / 10),
        ]

    sizes = np.log([m, n, size, x**2 / m + 0.05, y**2 / n + 0.05, contacts.counts / n + 0.1])
    shared = np.sqrt([rc * x / y, rc * y / x, rc * x * y / size, objective])
    columns = [*sizes, abs(np.log(m / n)), rc, *shared, objective / (x * y), *ends]
    columns += [(breaks[last] - breaks[first]) / size]
    columns += [np.arcsinh(seed / 10), seed / size, seed / np.sqrt(m * n), seed / m, seed / n]
    return np.column_stack(columns)


def _silu(values: np.ndarray) -> np.ndarray:
    return values * (1 + np.tanh(values / 2)) / 2


@cache
def _networks() -> dict[str, dict[str, np.ndarray]]:
    networks: dict[str, dict[str, np.ndarray]] = {}
    with np.load(WEIGHTS_FILE) as arrays:
        for key, array in arrays.items():
            queries, name = key.split(".", 1)
            networks.setdefault(queries, {})[name] = array.astype(float)
    return networks
