"""The descriptor network's fit.

Dot products of descriptors are the scores of a sum over local alignments. The sum should rank a query's
relative above other folds, and their alignment should be likely. No other aligner teaches that: at first only
two maps of one domain have a known alignment, and later the annealed aligner adds those that it is sure of.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy import sparse
from torch import nn

from ccframe.aligners.batch import align_batch
from ccframe.aligners.descriptors import (
    BLOCK,
    BLOCKS,
    DIMENSIONS,
    GAPS,
    REACHES,
    RESIDUES,
    SHARED,
    SIGNS,
    STRONGEST,
)
from ccframe.aligners.schedule import SCHEDULES
from ccframe.aligners.striped import Profile, StripedQuery
from ccframe.model import Contacts
from ccframe.model.alignment import offsets_of
from ccframe.model.ragged import Pieces
from ccframe.scorers.kernels import traces
from ccframe.training.alignment_sums import LogSums, Pairing
from ccframe.training.corpus import FOLD, SUPERFAMILY, Corpus
from ccframe.training.muon import Muon
from ccframe.training.views import View, Views, draw_query, draw_template

HIDDEN, BATCH, STEPS = 96, 32, 18000
CHECKPOINT, TESTS = 500, 40  # steps between checkpoints, and the unseen batches that each reports on
RATES, WARMING = (3e-3, 1e-3), 100  # for the inner matrices and for the rest; the steps over which they rise
LOSS_WEIGHTS = (1.0, 1.0, 3.0)
RIVALS = 6  # templates of other folds that a query is compared with residue by residue
RELATIVES = (6, 10, 4)  # that a domain is paired with: of its fold, its superfamily and its family
TRUSTED_RC = 0.4  # below this an alignment is too likely to be wrong to learn from
LESSONS = {0.06: "fast", 0.35: "default"}  # when the relatives are aligned, and in which mode
DROPOUT = 0.08  # of the input features, for a whole map at a time

Relatives = dict[int, list[tuple[int, np.ndarray | None]]]  # by domain: others, and the alignment if known

_log = logging.getLogger("ccframe.training")


class Described(NamedTuple):
    """Maps end to end, at one level."""

    rows: torch.Tensor
    starts: np.ndarray
    lengths: np.ndarray


class Spread(torch.autograd.Function):
    """A sparse matrix times the hidden numbers. SciPy is several times faster at it than PyTorch."""

    @staticmethod
    def forward(context: Any, matrix: sparse.csr_array, hidden: torch.Tensor) -> torch.Tensor:
        context.matrix = matrix
        return torch.from_numpy(matrix @ hidden.numpy())

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, torch.from_numpy(context.matrix.T @ gradient.numpy())


def _interleaved(first: sparse.sparray, second: sparse.sparray) -> sparse.csr_array:
    """Their rows in turn, so that one product has both results side by side."""
    both = sparse.vstack([first.tocsr(), second.tocsr()], "csr")
    return both[np.arange(both.shape[0]).reshape(2, -1).T.ravel()]


@cache
def _steps(size: int, reach: int) -> sparse.csr_array:
    """Picks the rows that lie so far before and after each."""
    return _interleaved(*(sparse.eye_array(size, k=k, dtype=np.float32) for k in (-reach, reach)))


def _bounded(rows: torch.Tensor) -> torch.Tensor:
    return rows * (1 + rows.square().sum(1, keepdim=True) / STRONGEST).rsqrt()


class Network(nn.Module):
    """`aligners.descriptors.describe`, for several maps at once."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.first = nn.Linear(features, HIDDEN)
        self.mixing: Any = nn.ModuleList(nn.Linear(HIDDEN + 4 * SHARED, HIDDEN) for _ in REACHES)
        self.residue = nn.Linear(HIDDEN, DIMENSIONS)
        self.pooled = nn.Linear(HIDDEN, 2 * HIDDEN)
        self.block = nn.Linear(2 * HIDDEN, DIMENSIONS)
        # Corrects the sums for length, within a batch.
        self.ranking = nn.Parameter(torch.tensor([[-1.5, 0, 0, 0, 0], [-0.7, 0, 0, 0, 0]]))
        with torch.no_grad():  # or every pair would score above 0 at first, and any long alignment would win
            for last in (self.residue, self.block):
                last.bias[0] = 0.8

    def hidden(self, views: Sequence[View]) -> Described:
        # Maps lie end to end on whole blocks, parted by rows that are kept at zero.
        lengths = np.array([len(view.features) for view in views])
        starts = offsets_of(-(-lengths // BLOCK) + max(REACHES) // BLOCK) * BLOCK
        size = -(-starts[-1] // 128) * 128  # few shapes, so that `_steps` can be kept
        features = np.zeros((size, self.first.in_features), np.float32)
        inside, row_sizes = np.zeros((size, 1), np.float32), np.zeros(size + 1, np.int32)
        kept = nn.functional.dropout(
            torch.ones(len(views), features.shape[1]), DROPOUT, self.training
        ).numpy()
        for view, start, n, scale in zip(views, starts, lengths, kept, strict=False):
            features[start : start + n] = torch.from_numpy(view.features).float().numpy() * scale
            inside[start : start + n], row_sizes[start + 1 : start + n + 1] = 1, np.diff(view.later.indptr)
        partners = np.concatenate([view.later.indices + at for view, at in zip(views, starts, strict=False)])
        weights = np.concatenate([view.later.data for view in views])
        later = sparse.csr_array((weights, partners, np.cumsum(row_sizes)), (size, size))

        hidden = self.first(torch.from_numpy(features)).relu()
        mask = torch.from_numpy(inside)
        hidden = hidden * mask
        contacts = _interleaved(later, later.T)
        for layer, reach in zip(self.mixing, REACHES, strict=True):
            shared = hidden[:, :SHARED].contiguous()
            around = [Spread.apply(each, shared).view(size, -1) for each in (_steps(size, reach), contacts)]
            own, *others = layer.weight.T.contiguous().split([HIDDEN, 2 * SHARED, 2 * SHARED])
            mixed = torch.addmm(layer.bias, hidden, own)
            for rows, part in zip(around, others, strict=True):  # since joining them would cost a copy
                mixed.addmm_(rows, part)
            hidden = torch.addcmul(hidden, mixed.relu_(), mask)
        return Described(hidden, starts[:-1], lengths)

    def forward(self, views: Sequence[View]) -> tuple[Described, Described]:
        hidden, starts, lengths = self.hidden(views)
        pooled = self.pooled(hidden.view(-1, BLOCK, HIDDEN).mean(1)).relu()
        return (
            Described(_bounded(self.residue(hidden)), starts, lengths),
            Described(_bounded(self.block(pooled)), starts // BLOCK, -(-lengths // BLOCK)),
        )


class Lesson(NamedTuple):
    """Query q and template q are related."""

    queries: list[View]
    templates: list[View]
    alignments: list[np.ndarray | None]
    related: np.ndarray  # by query and template


def choose_relatives(corpus: Corpus, domains: np.ndarray, among: np.ndarray, random: Generator) -> Relatives:
    relatives: Relatives = {}
    for number in domains.tolist():
        kinship = np.where(among == number, 0, corpus.kinship(corpus.labels[number])[among])
        groups = [among[kinship == FOLD], among[kinship == SUPERFAMILY], among[kinship > SUPERFAMILY]]
        chosen = np.concatenate([random.permutation(g)[:n] for g, n in zip(groups, RELATIVES, strict=True)])
        relatives[number] = [(other, None) for other in chosen.tolist()]
    return relatives


@torch.no_grad()
def align_relatives(
    net: Network, corpus: Corpus, views: dict[int, Views], relatives: Relatives, mode: str
) -> None:
    """Give each pair the annealed aligner's alignment, where its r_c can be trusted."""
    numbers, rows = list(views), []
    for first in range(0, len(numbers), 64):
        described, starts, lengths = net([views[n].whole for n in numbers[first : first + 64]])[RESIDUES]
        rows += [described[start : start + n].numpy() for start, n in zip(starts, lengths, strict=True)]
    places, offered = {number: place for place, number in enumerate(numbers)}, np.concatenate(rows)
    contacts = Contacts.of(corpus.structures[number].to_dense() for number in numbers)
    for number, pairs in relatives.items():
        chosen, weights = (
            np.array([places[other] for other, _ in pairs], int),
            corpus.structures[number].to_dense(),
        )
        query = StripedQuery.of(Profile.of(rows[places[number]] * SIGNS), weights)
        some = contacts.take(chosen)
        found = align_batch(query, some, Pieces(some.first_rows, some.lengths, offered), SCHEDULES[mode])
        rc = traces(weights, some, found.offsets, found.pairs) / (np.linalg.norm(weights) * some.norms + 1e-9)
        pairs[:] = [
            (other, alignment.pairs.astype(np.int16) if r > TRUSTED_RC else None)
            for (other, _), alignment, r in zip(pairs, found, rc, strict=True)
        ]


def lessons(
    corpus: Corpus, views: dict[int, Views], relatives: Relatives, random: Generator
) -> Iterator[Lesson]:
    """Queries of like length and mostly of one class, whose relatives are hard to tell apart."""
    numbers = np.array(list(relatives))
    log_lengths, folds = np.log(corpus.lengths[numbers]), corpus.groups[numbers]
    classes = np.array([corpus.labels[number][0] for number in numbers])
    _, fold_index, fold_sizes = np.unique(folds, return_inverse=True, return_counts=True)
    base = fold_sizes[fold_index] ** -0.5 * np.array([1 + 0.6 * bool(views[n].predicted) for n in numbers])
    base *= np.array([1 if relatives[number] else 0.4 for number in numbers])
    anchors = base * np.exp(-log_lengths / 2)  # short domains teach more in the same time
    while True:
        anchor = random.choice(len(numbers), p=anchors / anchors.sum())
        chances = (
            base
            * np.exp(-5 * (log_lengths - log_lengths[anchor]) ** 2)
            * (0.1 + (classes == classes[anchor]))
        )
        chosen = random.choice(len(numbers), BATCH, replace=False, p=chances / chances.sum())
        pairs = [_pair(number, views, relatives[number], random) for number in numbers[chosen]]
        queries, templates, alignments = map(list, zip(*pairs, strict=True))
        yield Lesson(queries, templates, alignments, np.equal.outer(folds[chosen], folds[chosen]))


def _pair(
    number: int, views: dict[int, Views], relatives: list[tuple[int, np.ndarray | None]], random: Generator
) -> tuple[View, View, np.ndarray | None]:
    query = draw_query(views[number], random)
    # A structure finds itself without being taught, but a predicted map has much to learn from its own.
    if relatives and random.random() > (0.03 if query is views[number].whole else 0.15):
        other, alignment = relatives[random.integers(len(relatives))]
    else:
        other, alignment = number, np.arange(len(views[number].whole.origins))[:, None].repeat(2, axis=1)
    template = draw_template(views[other], random)
    if alignment is not None:
        sides = zip((query, template), alignment.T, strict=True)
        alignment = np.column_stack([_places(view.origins, positions) for view, positions in sides])
        alignment = alignment[(alignment >= 0).all(axis=1)]
    return query, template, alignment if alignment is not None and len(alignment) >= 15 else None


def _places(origins: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Where these positions of a domain are in a view of it, or -1."""
    places = np.full(max(origins.max(), positions.max(initial=0)) + 2, -1)
    places[origins] = np.arange(len(origins))
    return places[positions]


def losses(net: Network, lesson: Lesson) -> torch.Tensor:
    """Of the rankings by blocks and by residues, and of the known alignments."""
    levels = net(lesson.queries + lesson.templates)
    asked = [level.rows * torch.from_numpy(SIGNS) for level in levels]
    sizes = torch.from_numpy(np.log(levels[RESIDUES].lengths / 150)).float()

    def rank(head: int, chosen: np.ndarray) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The first template chosen for each query is its relative."""
        rows, starts, lengths = levels[head]
        log_sums = LogSums.apply(asked[head], rows, Pairing(starts, lengths, chosen + BATCH, GAPS[head]))
        m, n, p = sizes[:BATCH, None], sizes[chosen + BATCH], net.ranking[head]
        logits = log_sums * (p[0] + p[1] * m + p[2] * n).exp() + 5 * p[3] * n + 5 * p[4] * (m - n) ** 2
        ignored = np.take_along_axis(lesson.related, chosen, axis=1) & (np.arange(chosen.shape[1]) > 0)
        logits = logits.masked_fill(torch.from_numpy(ignored), -1e4)
        return log_sums, logits, -logits.log_softmax(1)[:, 0].mean()

    everyone = np.add.outer(np.arange(BATCH), np.arange(BATCH)) % BATCH
    _, logits, by_blocks = rank(BLOCKS, everyone)
    rivals = np.take_along_axis(everyone[:, 1:], logits[:, 1:].topk(RIVALS).indices.numpy(), axis=1)
    log_sums, _, by_residues = rank(RESIDUES, np.hstack([everyone[:, :1], rivals]))

    rows, starts, _ = levels[RESIDUES]
    known = {q: pairs for q, pairs in enumerate(lesson.alignments) if pairs is not None}
    pairs = np.concatenate([np.empty((0, 2), int), *(known[q] + starts[[q, BATCH + q]] for q in known)])
    skips = np.concatenate([[], *(np.diff(each.sum(axis=1)) - 2 for each in known.values())])
    i, k = torch.from_numpy(pairs).T
    score = (asked[RESIDUES].index_select(0, i) * rows.index_select(0, k)).sum()
    score = score - np.dot(GAPS[RESIDUES], [(skips > 0).sum(), skips.sum()])
    by_alignments = (log_sums[list(known), 0].sum() - score) / max(len(pairs), 1)
    return torch.stack([by_blocks, by_residues, by_alignments])


def fit(corpus: Corpus, views: dict[int, Views], checkpoint: Path, steps: int = STEPS) -> Network:
    torch.manual_seed(0)
    random, usable = np.random.default_rng(0), np.array(list(views))
    taught, aside = usable[~corpus.aside[usable]], usable[corpus.aside[usable]]
    net = Network(views[usable[0]].whole.features.shape[1])
    inner = [layer.weight for layer in (net.first, *net.mixing, net.pooled)]
    others = [each for each in net.parameters() if not any(each is matrix for matrix in inner)]
    muon, adam = Muon(inner, weight_decay=0.1), torch.optim.AdamW(others, weight_decay=0, fused=True)
    parts: dict[str, Any] = {"net": net, "muon": muon, "adam": adam}
    relatives, done = choose_relatives(corpus, taught, taught, random), 0
    trials = lessons(corpus, views, choose_relatives(corpus, aside, usable, random), random)
    tests = [next(trials) for _ in range(TESTS)]
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        done, random = saved["step"], np.random.default_rng(saved["step"])

    def modes_due(first: int, last: int) -> list[str]:
        return [mode for share, mode in LESSONS.items() if first <= int(share * steps) <= last]

    recent, start = [], done
    for step, lesson in zip(range(start, steps), lessons(corpus, views, relatives, random), strict=False):
        for mode in modes_due(0 if step == start else step, step)[-1:]:
            align_relatives(net.eval(), corpus, views, relatives, mode)
        found = losses(net.train(), lesson)
        net.zero_grad()
        (found @ torch.tensor(LOSS_WEIGHTS)).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 2)
        for optimiser, rate in zip((muon, adam), RATES, strict=True):
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / WARMING, 1 - step / steps)
            optimiser.step()
        recent.append(found.detach().numpy())
        if (step + 1) % CHECKPOINT == 0 or step + 1 == steps:
            with torch.no_grad():
                unseen = torch.stack([losses(net.eval(), test) for test in tests]).mean(0).numpy()
            _log.info(
                "step %d: losses %s, set aside %s", step + 1, np.mean(recent[-CHECKPOINT:], axis=0), unseen
            )
            draft = checkpoint.with_suffix(".draft")
            torch.save({"step": step + 1} | {name: part.state_dict() for name, part in parts.items()}, draft)
            draft.replace(checkpoint)
    return net.eval()
