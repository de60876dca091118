"""Fit ccframe/aligners/descriptors.npz on the tuning half of SCOPe40. Needs PyTorch.

    python -m tests.benchmarks.fit_descriptors

The dot products of descriptors are scores for a sum over local alignments. They are fitted so that the sum
ranks a query's relative above other folds, and so that the current aligner's alignment of the two is likely.

A run goes on from the current weights. The shipped ones have had 16,000 steps from a random start.
Afterwards run `ccframe library prepare`, then fit_prefilter, fit_fold_score and fit_evalues.
"""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import nn

from ccframe.aligners import Annealed, kernels
from ccframe.aligners.descriptors import (
    BLOCK,
    BLOCKS,
    DIMENSIONS,
    GAPS,
    REACHES,
    RESIDUES,
    WEIGHTS_FILE,
    Described,
    network_input,
)
from ccframe.aligners.striped import StripedQuery, Workspace
from ccframe.model.alignment import offsets_of
from ccframe.plugin import Batch, Settings
from ccframe.plugin.jit import kernel
from ccframe.plugin.simd import LANES
from ccframe.scorers import Congruence
from tests.benchmarks.degrade import degrade
from tests.benchmarks.scope import FOLD, SUPERFAMILY, Scope, fold_group, is_tuning

HIDDEN, LONGEST, BATCH, STEPS = 48, 380, 32, 6000
RIVALS = 4  # templates of other folds that a query is compared with residue by residue
TRUSTED_RC = 0.42  # below this an alignment is too likely to be wrong to learn from


class View(NamedTuple):
    """One map of a protein, as the network reads it."""

    features: np.ndarray
    later: sparse.csr_array

    @classmethod
    def of(cls, protein):
        features, later = network_input(protein)
        return cls(features.astype(np.float16), sparse.csr_array(np.where(later > 0.02, later, 0)))


class Example(NamedTuple):
    views: list  # for a structure, itself and then imitations of predictions
    label: str
    relatives: list  # (index into the library, alignment or None)


def examples(scope, random):
    """By library index, and then by negative numbers for the real predicted maps."""
    templates, aligner, settings = scope.library.templates(), Annealed(), Settings()
    usable = scope.tuning[scope.library.maps.lengths[scope.tuning] <= LONGEST]

    def relatives(protein, label, itself=None):
        kinship = np.where(usable == itself, 0, scope.kinship(label)[usable])
        groups = [usable[kinship == FOLD], usable[kinship == SUPERFAMILY], usable[kinship > SUPERFAMILY]]
        chosen = np.concatenate([random.permutation(g)[:n] for g, n in zip(groups, (5, 4, 2), strict=True)])
        alignments = aligner.align(aligner.prepare_query(protein, settings), templates, chosen, settings)
        rc = Congruence().score(Batch(protein, protein.to_dense(), templates, chosen, alignments), settings)
        return [
            (t, alignment.pairs.astype(np.int16) if r > TRUSTED_RC else None)
            for t, alignment, r in zip(chosen, alignments, rc, strict=True)
        ]

    found = {}
    for index in usable:
        protein, label = scope.library[int(index)], scope.labels[index]
        # A measured CB lies a little way from one built on a CA trace.
        shaken = replace(protein, cb=protein.cb + random.normal(0, random.uniform(0, 0.3), protein.cb.shape))
        maps = [shaken, degrade(protein, random), degrade(protein, random)]
        found[index] = Example([View.of(item) for item in maps], label, relatives(protein, label, index))
    predicted = [pair for name in ("rbo", "gremlin") for pair in scope.queries(name) if is_tuning(pair[1])]
    for number, (protein, label) in enumerate(predicted, 1):
        found[-number] = Example([View.of(protein)], label, relatives(protein, label))
    return found


class _Spread(torch.autograd.Function):
    @staticmethod
    def forward(context, matrix, hidden):
        context.matrix = matrix
        return torch.from_numpy(matrix @ hidden.numpy())

    @staticmethod
    def backward(context, gradient):
        return None, torch.from_numpy(context.matrix.T @ gradient.numpy())


class Network(nn.Module):
    """`describe`, for several maps at once."""

    def __init__(self, features):
        super().__init__()
        self.first = nn.Linear(features, HIDDEN)
        self.mixing = nn.ModuleList(nn.Linear(5 * HIDDEN, HIDDEN) for _ in REACHES)
        self.residue = nn.Linear(HIDDEN, DIMENSIONS)
        self.pooled = nn.Linear(HIDDEN, 2 * HIDDEN)
        self.block = nn.Linear(2 * HIDDEN, DIMENSIONS)
        # The query's descriptors are multiplied by these, since plain dot products cannot be mostly negative.
        self.signs = nn.Parameter(torch.tensor([[-1.0] + [1.0] * (DIMENSIONS - 1)] * 2))
        # Corrects the sums for length, within a batch. A whole library needs fit_prefilter's correction.
        self.ranking = nn.Parameter(torch.tensor([[-1.5, 0, 0, 0, 0], [-0.7, 0, 0, 0, 0]]))

    def forward(self, views):
        # Maps lie end to end on whole blocks, parted by rows that are kept at zero.
        lengths = np.array([len(view.features) for view in views])
        blocks = -(-lengths // BLOCK)
        starts = np.cumsum([0, *(blocks + max(REACHES) // BLOCK)]) * BLOCK
        features = np.zeros((starts[-1], self.first.in_features), np.float32)
        inside, row_sizes = torch.zeros(starts[-1], 1), np.zeros(starts[-1] + 1, np.int32)
        for view, start, n in zip(views, starts, lengths, strict=False):
            features[start : start + n], inside[start : start + n] = view.features, 1
            row_sizes[start + 1 : start + n + 1] = np.diff(view.later.indptr)
        partners = np.concatenate(
            [view.later.indices + start for view, start in zip(views, starts, strict=False)]
        )
        weights = np.concatenate([view.later.data for view in views])
        later = sparse.csr_array((weights, partners, np.cumsum(row_sizes)), (starts[-1], starts[-1]))

        hidden = self.first(torch.from_numpy(features)).relu() * inside
        for layer, reach in zip(self.mixing, REACHES, strict=True):
            contacts = [_Spread.apply(matrix, hidden) for matrix in (later, later.T)]
            mixed = torch.cat([hidden, hidden.roll(reach, 0), hidden.roll(-reach, 0), *contacts], 1)
            hidden = hidden + layer(mixed).relu() * inside
        pooled = self.pooled(hidden.view(-1, BLOCK, HIDDEN).mean(1)).relu()
        return (self.residue(hidden), starts[:-1], lengths), (
            self.block(pooled),
            starts[:-1] // BLOCK,
            blocks,
        )


@kernel
def _sum_alignments(query, templates, gaps, work, log_sums, posterior):
    size = query.width * LANES
    for t, n in enumerate(templates.lengths):
        kernels.fill_seed(query, templates, t, work)
        everything, log_scale = kernels.forward(query.width, n, 0.0, 1.0, gaps[0], gaps[1], work)
        kernels.backward(query.width, n, everything, gaps[0], gaps[1], work)
        log_sums[t] = np.log(everything) + log_scale
        for cell in range(n * size):
            posterior[np.uint64(templates.first_rows[t] * size + cell)] = work.matches[np.uint64(cell)]


class _LogSums(torch.autograd.Function):
    """The log partition function of each query with its chosen templates. Its gradient is the posterior."""

    @staticmethod
    def forward(context, descriptors, signs, starts, lengths, chosen, gaps):
        descriptors, signs = descriptors.numpy(), signs.numpy()
        log_sums, pieces = np.empty(chosen.shape), []
        for q, templates in enumerate(chosen):
            own, sizes = slice(starts[q], starts[q] + lengths[q]), lengths[templates]
            first = offsets_of(sizes)
            rows = np.repeat(starts[templates] - first[:-1], sizes) + np.arange(first[-1])
            query = StripedQuery.of(descriptors[own] * signs)
            posterior, offered = np.empty((len(rows), query.width * LANES), np.float32), descriptors[rows]
            work = Workspace.of(query, sizes.max())
            _sum_alignments(
                query, Described(first, sizes, offered), gaps, work, log_sums[q], posterior.ravel()
            )
            pieces.append((own, query.columns, rows, sizes, offered, posterior))
        context.saved = descriptors, signs, pieces
        return torch.from_numpy(log_sums).float()

    @staticmethod
    def backward(context, gradient):
        descriptors, signs, pieces = context.saved
        of_descriptors, of_signs = np.zeros_like(descriptors), np.zeros_like(signs)
        for (own, columns, rows, sizes, offered, posterior), each in zip(pieces, gradient, strict=True):
            by_row = each.numpy().repeat(sizes)[:, None]
            striped = np.zeros((posterior.shape[1], len(signs)), np.float32)
            striped[columns] = descriptors[own] * signs
            of_descriptors[rows] += posterior @ striped * by_row
            of_query = (posterior.T @ (offered * by_row))[columns]
            of_descriptors[own] += of_query * signs
            of_signs += (of_query * descriptors[own]).sum(axis=0)
        return torch.from_numpy(of_descriptors), torch.from_numpy(of_signs), None, None, None, None


def batches(found, random):
    """Queries of like length and mostly of one class, whose relatives are hard to tell apart."""
    keys = np.array([key for key, example in found.items() if example.relatives])
    log_lengths = np.log([len(found[key].views[0].features) for key in keys])
    classes = np.array([found[key].label[0] for key in keys])
    folds = np.array([fold_group(found[key].label) for key in keys])
    _, fold_index, fold_sizes = np.unique(folds, return_inverse=True, return_counts=True)
    base = fold_sizes[fold_index] ** -0.5 * np.where(keys < 0, 3, 1)
    while True:
        anchor = random.choice(len(keys), p=base / base.sum())
        weights = (
            base
            * np.exp(-8 * (log_lengths - log_lengths[anchor]) ** 2)
            * (0.1 + (classes == classes[anchor]))
        )
        chosen = random.choice(len(keys), BATCH, replace=False, p=weights / weights.sum())
        queries, templates, alignments = [], [], []
        for key in keys[chosen]:
            example = found[key]
            relative, alignment = example.relatives[random.integers(len(example.relatives))]
            queries.append(example.views[random.integers(len(example.views)) * (random.random() < 0.75)])
            templates.append(found[relative].views[random.random() < 0.05])
            alignments.append(alignment)
        yield queries, templates, alignments, np.equal.outer(folds[chosen], folds[chosen])


def losses(net, queries, templates, alignments, related):
    """Of the ranking by blocks, of the ranking by residues, and of the known alignments."""
    levels = net(queries + templates)

    def rank(head, chosen):
        """The first template chosen for each query is its relative."""
        descriptors, starts, lengths = levels[head]
        log_sums = _LogSums.apply(descriptors, net.signs[head], starts, lengths, chosen + BATCH, GAPS[head])
        sizes = torch.from_numpy(np.log(levels[RESIDUES][2] / 150)).float()
        m, n, p = sizes[:BATCH, None], sizes[chosen + BATCH], net.ranking[head]
        logits = log_sums * (p[0] + p[1] * m + p[2] * n).exp() + 5 * p[3] * n + 5 * p[4] * (m - n) ** 2
        ignored = np.take_along_axis(related, chosen, axis=1) & (np.arange(chosen.shape[1]) > 0)
        logits = logits.masked_fill(torch.from_numpy(ignored), -1e4)
        return log_sums, logits, -logits.log_softmax(1)[:, 0].mean()

    everyone = np.add.outer(np.arange(BATCH), np.arange(BATCH)) % BATCH
    _, logits, by_blocks = rank(BLOCKS, everyone)
    rivals = np.take_along_axis(everyone[:, 1:], logits[:, 1:].topk(RIVALS).indices.numpy(), axis=1)
    log_sums, _, by_residues = rank(RESIDUES, np.hstack([everyone[:, :1], rivals]))

    descriptors, starts, _ = levels[RESIDUES]
    known = [q for q, alignment in enumerate(alignments) if alignment is not None]
    pairs = np.concatenate([np.empty((0, 2), int), *(alignments[q] + starts[[q, BATCH + q]] for q in known)])
    skips = np.concatenate([[], *(np.diff(alignments[q].sum(axis=1)) - 2 for q in known)])
    asked, offered = (descriptors.index_select(0, torch.from_numpy(rows.copy())) for rows in pairs.T)
    score = (asked * net.signs[RESIDUES] * offered).sum() - np.dot(
        GAPS[RESIDUES], [(skips > 0).sum(), skips.sum()]
    )
    return torch.stack([by_blocks, by_residues, (log_sums[known, 0].sum() - score) / max(len(pairs), 1)])


def fit(found, random):
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    net = Network(next(iter(found.values())).views[0].features.shape[1])
    with np.load(WEIGHTS_FILE) as current:
        net.load_state_dict({name: torch.from_numpy(array) for name, array in current.items()})
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.03, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=STEPS, pct_start=0.1)
    recent = []
    for step, batch in enumerate(itertools.islice(batches(found, random), STEPS), 1):
        parts = losses(net, *batch)
        optimiser.zero_grad()
        (parts @ torch.tensor([1.0, 1.0, 2.0])).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 2)
        optimiser.step()
        rates.step()
        recent.append(parts.detach().numpy())
        if step % 250 == 0:
            print(
                step, "block ranking, residue ranking, alignment:", np.mean(recent[-250:], axis=0), flush=True
            )
    np.savez(WEIGHTS_FILE, **{name: value.numpy() for name, value in net.state_dict().items()})


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    fit(examples(Scope(), generator), generator)
