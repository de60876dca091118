"""The fit of a substitution matrix that tells relatives from look-alikes, once their structures are aligned.

BLOSUM62 pays for like buried residues, which any two like structures have. Relatives alone keep what a
function needs, so a kept histidine comes to count double, and a kept valine nothing.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import expit

from ccframe.aligners import Descriptors
from ccframe.model.letters import KINDS, blosum, codes_of
from ccframe.plugin import Settings, Templates
from ccframe.scorers.letters import Pairings
from ccframe.training.batches import aligned_batch
from ccframe.training.corpus import SUPERFAMILY, Corpus

QUERIES, NEAREST = 4000, 60  # and templates for each
_UNIT = 0.25  # log odds, for an excess of BLOSUM62 that is the root of the alignment's size
_RIDGE = 0.3
_FINENESS = 4  # whole numbers to a unit of BLOSUM62


def fit(corpus: Corpus, templates: Templates, queries: int, random: Generator) -> dict[str, np.ndarray]:
    """A logistic regression on a shared superfamily, which starts from BLOSUM62.

    The `templates` start with the corpus's domains.
    """
    excess, known, related, worth = map(
        np.concatenate, zip(*_examples(corpus, templates, queries, random), strict=True)
    )
    prior, count = blosum()[1:, 1:].ravel(), known.shape[1]
    # Centred, but for the constant, so that the fit converges sooner.
    inputs, start = np.hstack([known - known.mean(axis=0) * (known.std(axis=0) > 0), excess]), excess @ prior

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, changes = _UNIT * (start + inputs @ weights), np.append(np.zeros(count), weights[count:])
        value = worth @ (np.logaddexp(0, odds) - related * odds) + _RIDGE * changes @ changes
        return value, _UNIT * (worth * (expit(odds) - related)) @ inputs + 2 * _RIDGE * changes

    matrix = prior + minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x[count:]
    return {"matrix": np.pad(np.rint(_FINENESS * matrix).astype(np.int64).reshape(20, 20), (1, 0))}


def _examples(
    corpus: Corpus, templates: Templates, queries: int, random: Generator
) -> Iterator[tuple[np.ndarray, ...]]:
    """By query and template: the letters' excess, what is known without them, the truth, and its weight."""
    prefilter, settings = Descriptors(), Settings(mode="fast")
    aside, chances = (
        np.r_[np.flatnonzero(corpus.aside), len(corpus) : len(templates)],
        corpus.thinning * ~corpus.aside,
    )
    for number in random.choice(len(corpus), queries, p=chances / chances.sum()):
        query = corpus.structures[number]
        prepared, excluded = prefilter.prepare_query(query, settings), np.union1d(aside, [number])
        indices, _ = prefilter.candidates(prepared, templates, NEAREST, excluded, settings)
        batch = aligned_batch(query, templates, indices, "fast")
        found, sizes = batch.alignments, np.maximum(batch.alignments.sizes, 1)
        path, objective = found.columns["path"] - found.columns["letters"], np.sqrt(found.scores.clip(min=0))
        shape = np.arcsinh(path / 10), objective, objective / np.sqrt(sizes), np.log(sizes)
        columns = (
            _excess(Pairings.of(codes_of(query), batch), sizes),
            np.column_stack([np.ones(len(batch)), *shape]),
            corpus.kinship(corpus.labels[number])[indices] >= SUPERFAMILY,
            corpus.thinning[indices] / corpus.thinning.max(),
        )
        yield tuple(column[found.column("homology") == 0] for column in columns)  # the rest need no matrix


def _excess(pairings: Pairings, sizes: np.ndarray) -> np.ndarray:
    """Of each pair of amino acids over chance, in either order, by the root of the alignment's size."""
    counts, size = np.zeros((len(sizes), KINDS, KINDS)), sizes[:, None, None]
    np.add.at(
        counts, (np.arange(len(sizes)).repeat(np.diff(pairings.offsets)), pairings.own, pairings.other), 1
    )
    excess = (
        counts - counts.sum(axis=2, keepdims=True) * counts.sum(axis=1, keepdims=True) / size
    ) / np.sqrt(size)
    return (excess + excess.swapaxes(1, 2))[:, 1:, 1:].reshape(len(counts), -1) / 2
