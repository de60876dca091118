"""The index's fit: a query's vectors should come nearer to a relative's than to those of any other fold."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from numpy.random import Generator
from scipy import sparse
from torch import nn

from ccframe.aligners import windows
from ccframe.aligners.descriptors import BLOCK
from ccframe.model.alignment import offsets_of
from ccframe.training import descriptors
from ccframe.training.corpus import Corpus
from ccframe.training.descriptors import Spread
from ccframe.training.views import View, Views, draw_query, draw_template

BLOCK_WIDTH, WINDOW_WIDTH, BATCH, STEPS = 96, 256, 192, 2100
ITSELF = 0.15  # the share of queries whose template is another map of the same domain
LOBES = 0.2  # and of those that are a lobe of their template, which only a window can find
SHARPNESS, DROPOUT = 14.0, 0.1

_log = logging.getLogger("ccframe.training")


@cache
def _pooling(blocks: int) -> sparse.csr_array:
    return sparse.csr_array(windows.pooling(blocks)[0])


class Network(nn.Module):
    """`aligners.windows.vectors` and `aligners.index.similarities`, for several maps at once."""

    def __init__(self) -> None:
        super().__init__()
        self.block = nn.Linear(descriptors.HIDDEN, BLOCK_WIDTH)
        self.window = nn.Linear(windows.TERMS * BLOCK_WIDTH + 1, WINDOW_WIDTH)
        self.last = nn.Linear(WINDOW_WIDTH, windows.DIMENSIONS)
        self.price = nn.Parameter(torch.tensor([0.02, 0.02]))

    def forward(self, pooled: Sequence[torch.Tensor]) -> tuple[torch.Tensor, np.ndarray]:
        """All the maps' vectors, and where each map's begin."""
        parts, starts = [_pooling(len(each)) for each in pooled], offsets_of(list(map(len, pooled)))
        columns = np.concatenate([part.indices + start for part, start in zip(parts, starts, strict=False)])
        rows = offsets_of(np.concatenate([np.diff(part.indptr) for part in parts]))
        matrix = sparse.csr_array((np.concatenate([part.data for part in parts]), columns, rows))
        sizes = [windows.pooling(len(each))[1] for each in pooled]
        terms = Spread.apply(matrix, self.block(torch.cat(list(pooled)).float()).relu())
        terms = nn.functional.dropout(terms.view(-1, windows.TERMS * BLOCK_WIDTH), DROPOUT, self.training)
        hidden = self.window(torch.cat([terms, torch.from_numpy(np.concatenate(sizes))], 1)).relu()
        return nn.functional.normalize(self.last(hidden)), offsets_of(list(map(len, sizes)))

    def similarities(
        self, queries: Sequence[torch.Tensor], templates: Sequence[torch.Tensor]
    ) -> torch.Tensor:
        def whole_against_windows(
            whole: torch.Tensor, vectors: torch.Tensor, offsets: np.ndarray
        ) -> torch.Tensor:
            counts = np.diff(offsets)
            owners = torch.from_numpy(np.arange(len(counts)).repeat(counts))
            prices = self.price[0] + self.price[1] * torch.from_numpy(np.log(counts).repeat(counts)).float()
            cosines = vectors @ whole.T - prices.index_fill(0, torch.from_numpy(offsets[:-1]), 0)[:, None]
            best = torch.full((len(counts), len(whole)), -9.0)
            return best.scatter_reduce(0, owners[:, None].expand_as(cosines), cosines, "amax")

        (asked, of_queries), (offered, of_templates) = self(queries), self(templates)
        in_templates = whole_against_windows(asked[of_queries[:-1]], offered, of_templates)
        return torch.maximum(
            in_templates.T, whole_against_windows(offered[of_templates[:-1]], asked, of_queries)
        )


@torch.no_grad()
def pool(net: descriptors.Network, views: Sequence[View]) -> dict[int, torch.Tensor]:
    """The descriptor network's hidden numbers by block, under each view's `id`."""
    pooled = {}
    for first in range(0, len(views), 32):
        hidden, starts, lengths = net.hidden(some := views[first : first + 32])
        blocks = hidden.view(-1, BLOCK, descriptors.HIDDEN).mean(1).half()
        for view, start, n in zip(some, starts // BLOCK, -(-lengths // BLOCK), strict=True):
            pooled[id(view)] = blocks[start : start + n]
    return pooled


def fit(
    corpus: Corpus, views: dict[int, Views], pooled: dict[int, torch.Tensor], steps: int = STEPS
) -> Network:
    torch.manual_seed(0)
    random, usable = np.random.default_rng(0), np.array(list(views))
    taught, aside = usable[~corpus.aside[usable]], usable[corpus.aside[usable]]
    relatives = descriptors.choose_relatives(corpus, taught, taught, random)
    relatives |= descriptors.choose_relatives(corpus, aside, usable, random)
    net = Network()
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.1)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps, pct_start=0.1)

    def pair(number: int, random: Generator) -> tuple[View, View]:
        own, others = views[number], relatives[number]
        if own.lobes and random.random() < LOBES:
            lobe = own.lobes[random.integers(len(own.lobes))]
            return lobe, own.chain if random.random() < 0.3 else own.whole
        other = others[random.integers(len(others))][0] if others and random.random() > ITSELF else number
        return draw_query(own, random), draw_template(views[other], random)

    def loss(among: np.ndarray, random: Generator) -> torch.Tensor:
        chosen = random.choice(among, BATCH, p=corpus.thinning[among] / corpus.thinning[among].sum()).tolist()
        sides = zip(*(pair(number, random) for number in chosen), strict=True)
        logits = SHARPNESS * net.similarities(*([pooled[id(view)] for view in side] for side in sides))
        related = np.equal.outer(corpus.groups[chosen], corpus.groups[chosen]) & ~np.eye(BATCH, dtype=bool)
        return -logits.masked_fill(torch.from_numpy(related), -1e4).log_softmax(1).diagonal().mean()

    for step in range(1, steps + 1):
        optimiser.zero_grad()
        (found := loss(taught, random)).backward()
        optimiser.step()
        rates.step()
        if step % 350 == 0:
            net.eval()
            with torch.no_grad():
                unseen = np.mean([loss(aside, np.random.default_rng(seed)) for seed in range(10)])
            _log.info("step %d: loss %.3f, set aside %.3f", step, found.item(), unseen)
            net.train()
    return net.eval()
