"""The index's fit: a query's vectors should come nearer to a relative's than to those of any other fold.

It goes on from what the index learnt along with the descriptors, in far larger batches and with the windows.
"""

from __future__ import annotations

import logging
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator

from ccframe.aligners.descriptors import BLOCK
from ccframe.model.alignment import offsets_of
from ccframe.training import descriptors, networks
from ccframe.training.corpus import Corpus
from ccframe.training.views import View, Views, draw_query, draw_template

BATCH, STEPS, RATE = 512, 700, 3e-3  # a longer fit learns its superfamilies by heart, and loses new ones
ITSELF = 0.3  # the share of queries whose template is another map of the same domain
LOBES = 0.15  # and of those that are a lobe of their template, which only a window can find
SHARPNESS = 9.0

_log = logging.getLogger("ccframe.training")


@torch.no_grad()
def pool(net: networks.Descriptors, views: Sequence[View]) -> dict[int, torch.Tensor]:
    """The descriptor network's hidden numbers by block, under each view's `id`."""
    pooled = {}
    for first in range(0, len(views), 32):
        hidden, starts, lengths = net.hidden(some := views[first : first + 32])
        blocks = hidden.view(-1, BLOCK, networks.HIDDEN).mean(1).to(networks.PRODUCTS)
        for view, start, n in zip(some, starts // BLOCK, -(-lengths // BLOCK), strict=True):
            pooled[id(view)] = blocks[start : start + n]
    return pooled


def vectors(net: networks.Index, pooled: Sequence[torch.Tensor]) -> tuple[torch.Tensor, np.ndarray]:
    lengths = np.array(list(map(len, pooled)))
    padding = pooled[0].new_zeros(-lengths.sum() % 1024, networks.HIDDEN)  # as for the descriptors
    return net(torch.cat([*pooled, padding]), offsets_of(lengths)[:-1], lengths)


def fit(
    corpus: Corpus, views: dict[int, Views], pupil: descriptors.Pupil, steps: int = STEPS
) -> networks.Index:
    torch.manual_seed(0)
    pooled = pool(pupil.descriptors.eval(), [view for own in views.values() for view in own.all()])
    random, usable = np.random.default_rng(0), np.array(list(views))
    taught, aside = usable[~corpus.aside[usable]], usable[corpus.aside[usable]]
    relatives = descriptors.choose_relatives(corpus, taught, taught, random)
    relatives |= descriptors.choose_relatives(corpus, aside, usable, random)
    net = pupil.index.train()
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.1, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=steps, pct_start=0.1)

    def pair(number: int, random: Generator) -> tuple[View, View, int]:
        own, others = views[number], relatives[number]
        if own.lobes and random.random() < LOBES:
            lobe = own.lobes[random.integers(len(own.lobes))]
            return lobe, own.chain if random.random() < 0.3 else own.whole, number
        other = others[random.integers(len(others))][0] if others and random.random() > ITSELF else number
        return draw_query(own, random), draw_template(views[other], random), other

    def loss(among: np.ndarray, random: Generator) -> torch.Tensor:
        chosen = random.choice(among, BATCH).tolist()
        *sides, others = zip(*(pair(number, random) for number in chosen), strict=True)
        asked, offered = (vectors(net, [pooled[id(view)] for view in side]) for side in sides)
        related = descriptors.related(corpus, np.append(chosen, others)) & ~np.eye(BATCH, dtype=bool)
        logits = SHARPNESS * net.similarities(*asked, *offered)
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
