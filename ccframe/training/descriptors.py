"""The descriptor network's fit.

Dot products of descriptors are the scores of a sum over local alignments. The sum should rank a query's
relative above other folds, and their alignment should be likely. No other aligner teaches that: at first only
two maps of one domain have a known alignment, and later the annealed aligner adds those that it is sure of.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from ccframe.aligners.batch import align_batch
from ccframe.aligners.descriptors import BLOCKS, DIMENSIONS, GAPS, RESIDUES, packed
from ccframe.aligners.schedule import SCHEDULES
from ccframe.aligners.striped import StripedQuery
from ccframe.model import Contacts
from ccframe.model.ragged import Pieces
from ccframe.scorers.kernels import traces
from ccframe.training import networks
from ccframe.training.alignment_sums import LogSums, Pairing, profile_of
from ccframe.training.corpus import FOLD, SUPERFAMILY, Corpus
from ccframe.training.muon import Muon
from ccframe.training.views import View, Views, draw_query, draw_template

BATCH, STEPS = 32, 32000
CHECKPOINT, TESTS = 1000, 40  # steps between checkpoints, and the unseen batches that each reports on
RATES, WARMING = (3e-3, 1e-3), 100  # for the inner matrices and for the rest; the steps over which they rise
LOSS_WEIGHTS = (1.0, 1.0, 3.0, 0.3)
RIVALS = 6  # templates that a query is compared with residue by residue, besides its relative
RELATIVES = (6, 10, 4)  # that a domain is paired with: of its fold, its superfamily and its family
TRUSTED_RC = 0.4  # below this an alignment is too likely to be wrong to learn from
LESSONS = {0.04: "fast", 0.3: "default"}  # when the relatives are aligned, and in which mode
NAMELESS = 0.25  # the share of queries that come without their letters

Relatives = dict[int, list[tuple[int, np.ndarray | None]]]  # by domain: others, and the alignment if known

_log = logging.getLogger("ccframe.training")


class Pupil(nn.Module):
    """The index's network learns along, so that the hidden numbers come to tell whole superfamilies apart."""

    def __init__(self, corpus: Corpus, features: int) -> None:
        super().__init__()
        self.descriptors, self.index = networks.Descriptors(features), networks.Index()
        self.classes = networks.Classes(corpus.superfamilies, corpus.groups)


class Lesson(NamedTuple):
    """Query q and template q are related."""

    queries: list[View]
    templates: list[View]
    domains: np.ndarray  # those of the queries, then those of the templates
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
    net: networks.Descriptors, corpus: Corpus, views: dict[int, Views], relatives: Relatives, mode: str
) -> None:
    """Give each pair the annealed aligner's alignment, where its r_c can be trusted."""
    numbers, asked, stored = list(views), [], []
    for first in range(0, len(numbers), 64):
        some = [views[number].whole for number in numbers[first : first + 64]]
        found = net(some, len(some))[RESIDUES]
        rows, spans = packed(found.offered.numpy(), found.codes), np.c_[found.starts, found.lengths].cumsum(1)
        asked += [found.asked[start:stop].numpy() for start, stop in spans]
        stored += [rows[start:stop] for start, stop in spans]
    places, offered = {number: place for place, number in enumerate(numbers)}, np.concatenate(stored)
    all_contacts = Contacts.of(corpus.structures[number].to_dense() for number in numbers)
    for number, pairs in relatives.items():
        chosen = np.array([places[other] for other, _ in pairs], int)
        weights, contacts = corpus.structures[number].to_dense(), all_contacts.take(chosen)
        query = StripedQuery.of(profile_of(asked[places[number]]), weights)
        described = Pieces(contacts.first_rows, contacts.lengths, offered)
        made = align_batch(query, contacts, described, SCHEDULES[mode])
        norms = np.linalg.norm(weights) * contacts.norms + 1e-9
        rc = traces(weights, contacts, made.offsets, made.pairs) / norms
        pairs[:] = [
            (other, alignment.pairs.astype(np.int16) if r > TRUSTED_RC else None)
            for (other, _), alignment, r in zip(pairs, made, rc, strict=True)
        ]


def lessons(
    corpus: Corpus, views: dict[int, Views], relatives: Relatives, random: Generator
) -> Iterator[Lesson]:
    """Queries of like length and mostly of one class, whose relatives are hard to tell apart."""
    numbers = np.array(list(relatives))
    log_lengths, folds = np.log(corpus.lengths[numbers]), np.unique(corpus.groups, return_inverse=True)[1]
    classes, own = np.array([ord(corpus.labels[number][0]) for number in numbers]), folds[numbers]
    base = np.bincount(own)[own] ** -0.4 * np.array([1 + 0.8 * bool(views[n].predicted) for n in numbers])
    base *= np.array([1 if relatives[number] else 0.4 for number in numbers])
    anchors = base * np.exp(-log_lengths / 2)  # short domains teach more in the same time
    while True:
        anchor = random.choice(len(numbers), p=anchors / anchors.sum())
        chances = (
            base
            * np.exp(-5 * (log_lengths - log_lengths[anchor]) ** 2)
            * (0.1 + (classes == classes[anchor]) + 2 * (own == own[anchor]))
        )
        chosen = random.choice(len(numbers), BATCH, replace=False, p=chances / chances.sum())
        pairs = [_pair(number, views, relatives[number], random) for number in numbers[chosen]]
        queries, templates, others, alignments = map(list, zip(*pairs, strict=True))
        domains = np.append(numbers[chosen], others)
        yield Lesson(queries, templates, domains, alignments, related(corpus, domains))


def related(corpus: Corpus, domains: np.ndarray) -> np.ndarray:
    """By query and template: those that are no rivals of the query's own template.

    One of its superfamily must come before the rest of its fold too.
    """
    folds, superfamilies = (
        np.equal.outer(*each[domains].reshape(2, -1)) for each in (corpus.groups, corpus.superfamilies)
    )
    return np.where(superfamilies.diagonal()[:, None], superfamilies, folds)


def _pair(
    number: int, views: dict[int, Views], relatives: list[tuple[int, np.ndarray | None]], random: Generator
) -> tuple[View, View, int, np.ndarray | None]:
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
    # Its own letters would give a domain away, and leave the maps nothing to learn.
    if random.random() < (NAMELESS if other != number else 1 - NAMELESS):
        query = query._replace(codes=np.zeros_like(query.codes))
    return query, template, other, alignment if alignment is not None and len(alignment) >= 15 else None


def _places(origins: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Where these positions of a domain are in a view of it, or -1."""
    places = np.full(max(origins.max(), positions.max(initial=0)) + 2, -1)
    places[origins] = np.arange(len(origins))
    return places[positions]


def losses(net: Pupil, lesson: Lesson) -> torch.Tensor:
    """Of the rankings by blocks and by residues, of the known alignments, and of the index's classes."""
    views = lesson.queries + lesson.templates
    *levels, pooled = net.descriptors(views, BATCH)
    sizes = torch.from_numpy(np.log(levels[RESIDUES].lengths / 150)).float()

    def rank(head: int, chosen: np.ndarray) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The first template chosen for each query is its relative."""
        asked, offered, starts, lengths, codes = levels[head]
        log_sums = LogSums.apply(asked, offered, Pairing(starts, lengths, codes, chosen + BATCH, GAPS[head]))
        m, n, p = sizes[:BATCH, None], sizes[chosen + BATCH], net.descriptors.ranking[head]
        logits = log_sums * (p[0] + p[1] * m + p[2] * n).exp() + 5 * p[3] * n + 5 * p[4] * (m - n) ** 2
        ignored = np.take_along_axis(lesson.related, chosen, axis=1) & (np.arange(chosen.shape[1]) > 0)
        logits = logits.masked_fill(torch.from_numpy(ignored), -1e4)
        return log_sums, logits, -logits.log_softmax(1)[:, 0].mean()

    everyone = np.add.outer(np.arange(BATCH), np.arange(BATCH)) % BATCH
    _, logits, by_blocks = rank(BLOCKS, everyone)
    rivals = np.take_along_axis(everyone[:, 1:], logits[:, 1:].topk(RIVALS).indices.numpy(), axis=1)
    log_sums, _, by_residues = rank(RESIDUES, np.hstack([everyone[:, :1], rivals]))

    asked, offered, starts, _, codes = levels[RESIDUES]
    known = {q: pairs for q, pairs in enumerate(lesson.alignments) if pairs is not None}
    pairs = np.concatenate([np.empty((0, 2), int), *(known[q] + starts[[q, BATCH + q]] for q in known)])
    skips = np.concatenate([[], *(np.diff(each.sum(axis=1)) - 2 for each in known.values())])
    i, k = torch.from_numpy(pairs).T
    own, stored = asked.index_select(0, i), offered.index_select(0, k)
    stored = stored + (networks.rounded(stored) - stored).detach()
    letters = DIMENSIONS + torch.from_numpy(codes[pairs[:, 1], None]).long()
    score = (own[:, :DIMENSIONS] * stored).sum() + own.gather(1, letters).sum()
    score = score - np.dot(GAPS[RESIDUES], [(skips > 0).sum(), skips.sum()])
    by_alignments = (log_sums[list(known), 0].sum() - score) / max(len(pairs), 1)

    vectors, _ = net.index(pooled, levels[BLOCKS].starts, levels[BLOCKS].lengths, whole_only=True)
    alone = np.array([(view.origins >= 0).mean() > 0.7 for view in views])  # not with another domain
    return torch.stack(
        [by_blocks, by_residues, by_alignments, net.classes(vectors[alone], lesson.domains[alone])]
    )


def fit(corpus: Corpus, views: dict[int, Views], checkpoint: Path, steps: int = STEPS) -> Pupil:
    torch.manual_seed(0)
    random, usable = np.random.default_rng(0), np.array(list(views))
    taught, aside = usable[~corpus.aside[usable]], usable[corpus.aside[usable]]
    net = Pupil(corpus, views[usable[0]].whole.features.shape[1])
    inner = [
        layer.weight for layer in (net.descriptors.first, *net.descriptors.mixing, net.descriptors.pooled)
    ]
    others = [each for each in net.parameters() if not any(each is matrix for matrix in inner)]
    muon, adam = Muon(inner, weight_decay=0.1), torch.optim.AdamW(others, weight_decay=0.03, fused=True)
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
            align_relatives(net.descriptors.eval(), corpus, views, relatives, mode)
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
