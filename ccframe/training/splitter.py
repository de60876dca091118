"""Fits the splitter of `ccframe.domains.network`, from a random start."""

from __future__ import annotations

import logging
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch.nn.functional import binary_cross_entropy_with_logits

from ccframe.domains.network import BLOCK, LAYERS, inputs, logits
from ccframe.model.contents import Contents
from ccframe.training.muon import Muon
from ccframe.training.splitter_chains import LOOSE, UNKNOWN, Chain, Chains

EXAMPLES = 140_000

_ROUND = 2000  # examples that are drawn together, and between two checkpoints
_STEP = 20  # examples
_CELLS = 9000  # pairs of blocks in one pass, which then stays in the processor's cache
_BLOCK_WIDTH, _PAIR_WIDTH, _HEADS, _UNITS = 48, 32, 16, 48
_RATE, _DECAY = 4e-3, 0.1

Weights = dict[str, torch.Tensor]
Example = tuple[np.ndarray, ...]

_log = logging.getLogger("ccframe.training")


def fit(chains: Chains, checkpoint: Path, effort: float = 1) -> dict[str, np.ndarray]:
    """The arrays of `splitter.npz`. It goes on from `checkpoint` if that exists."""
    total = max(round(EXAMPLES * effort), 2 * _STEP)
    weights = _random_weights(*_example(chains.small[0])[:2])
    hidden = {name for name in weights if name[0].isdigit() and "bias" not in name}
    optimisers = [
        Muon([each for name, each in weights.items() if name in hidden], _DECAY),
        torch.optim.AdamW(
            [each for name, each in weights.items() if name not in hidden], weight_decay=_DECAY
        ),
    ]
    done = 0
    if checkpoint.exists():
        done, saved, states = torch.load(checkpoint, weights_only=True)
        for name, each in weights.items():
            each.data.copy_(saved[name])
        for optimiser, state in zip(optimisers, states, strict=True):
            optimiser.load_state_dict(state)
    while done < total:
        size, pending, losses = min(_ROUND, total - done), 0, []
        batches = _batches(chains, size, np.random.default_rng(done))
        for number, batch in enumerate(batches):
            loss = _loss(weights, *map(torch.from_numpy, batch))
            loss.backward()
            losses.append(loss.item())
            pending += len(batch[0])
            if pending >= _STEP or number == len(batches) - 1:
                _step(weights, optimisers, done + size * number / len(batches), total)
                pending = 0
        done += size
        _log.info("splitter: %d of %d examples, loss %.3f", done, total, sum(losses) / size)
        torch.save((done, weights, [each.state_dict() for each in optimisers]), checkpoint.with_stem("draft"))
        checkpoint.with_stem("draft").replace(checkpoint)
    return {name: each.detach().numpy() for name, each in weights.items()}


def _random_weights(blocks: np.ndarray, pairs: np.ndarray) -> Weights:
    """By name: outputs, inputs, the scale at the start, and whether there is a bias."""
    shapes = {
        "blocks": (_BLOCK_WIDTH, len(blocks), 1, True),
        "pairs": (_PAIR_WIDTH, len(pairs), 1, True),
        "inside": (BLOCK, _BLOCK_WIDTH, 0.1, True),
        "same": (1, _PAIR_WIDTH, 0.1, True),
    }
    for layer in range(LAYERS):
        shapes |= {
            f"{layer}.shares": (_HEADS, _PAIR_WIDTH, 1, False),
            f"{layer}.values": (_HEADS, _PAIR_WIDTH, 1, False),
            f"{layer}.block_units": (_UNITS, 2 * _BLOCK_WIDTH + 2 * _HEADS, 1, True),
            f"{layer}.blocks": (_BLOCK_WIDTH, _UNITS, 0.3, False),
            f"{layer}.ends": (_HEADS, _BLOCK_WIDTH, 0.5, True),
            f"{layer}.pair_units": (_UNITS, _PAIR_WIDTH + 2 * _HEADS, 1, False),
            f"{layer}.pairs": (_PAIR_WIDTH, _UNITS, 0.3, False),
        }
    weights, random = {}, torch.Generator().manual_seed(0)
    for name, (outputs, width, scale, has_bias) in shapes.items():
        weights[name] = torch.randn(outputs, width, generator=random) * scale / width**0.5
        weights |= {f"{name}.bias": torch.zeros(outputs, 1)} if has_bias else {}
    return {name: each.requires_grad_() for name, each in weights.items()}


def _example(chain: Chain) -> Example:
    """The two inputs, and then for each of the two outputs what it should be and how much that counts."""
    owners = np.pad(chain.owners, (0, -len(chain.owners) % BLOCK), constant_values=UNKNOWN).reshape(-1, BLOCK)
    shares = (owners[..., None] == np.arange(owners.max() + 1)).mean(axis=1)  # of each domain in each block
    lobed = shares[:, np.unique(chain.owners[chain.lobed & (chain.owners >= 0)])]
    unsure = lobed @ lobed.T
    counted = np.outer(shares.sum(axis=1), shares.sum(axis=1)) - unsure
    same = (shares @ shares.T - unsure) / counted.clip(min=1e-3)
    # Among many small domains most pairs are plainly apart, and would drown the few that are not.
    sizes = shares @ shares.sum(axis=0)
    counted /= np.minimum(shares.sum(), 2.5 * np.maximum.outer(sizes, sizes)).clip(min=1)
    wanted = owners.T >= 0, (owners.T >= LOOSE) / BLOCK, same, counted
    features = inputs(Contents.of(chain.map), np.arange(len(chain.map)))
    return *features, *(each.astype(np.float32) for each in wanted)


def _batches(chains: Chains, size: int, random: Generator) -> list[Example]:
    """Examples are padded to one of few shapes, since PyTorch prepares its products anew for each."""
    by_size, batches = defaultdict(list), []
    for _ in range(size):
        example = _example(chains.draw(random))
        m = example[0].shape[1]
        more = -m % (2 if m < 24 else 4 if m < 56 else 8)
        axes = (1,), (1, 2), (1,), (1,), (0, 1), (0, 1)  # those of blocks
        by_size[m + more].append(
            [
                np.pad(x, [(0, more * (k in own)) for k in range(x.ndim)])
                for x, own in zip(example, axes, strict=True)
            ]
        )
    for m, examples in by_size.items():
        count = np.clip(_CELLS // m**2, 1, _STEP // 2)
        for start in range(0, len(examples), count):
            chosen = (examples[k % len(examples)] for k in range(start, start + count))
            batches.append(tuple(map(np.stack, zip(*chosen, strict=True))))
    return [batches[number] for number in random.permutation(len(batches))]


def _loss(weights: Weights, blocks: torch.Tensor, pairs: torch.Tensor, *wanted: torch.Tensor) -> torch.Tensor:
    """In nats, summed over blocks. The pass is in 16 bits, which recent processors do three times as fast."""
    halved = {name: each.bfloat16() for name, each in weights.items()}
    blocks, pairs = (each.swapaxes(0, 1).bfloat16().contiguous() for each in (blocks, pairs))
    inside, same = logits(halved, blocks, pairs, torch.cat, torch.relu_)
    entropy = partial(binary_cross_entropy_with_logits, reduction="sum")
    of_residues = entropy(inside.swapaxes(0, 1).float(), wanted[0], wanted[1])
    return of_residues / 2 + entropy(same.float(), wanted[2], wanted[3])


def _step(weights: Weights, optimisers: list[torch.optim.Optimizer], done: float, total: int) -> None:
    torch.nn.utils.clip_grad_norm_(list(weights.values()), 1.0)
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = _RATE * min(done / 500, 1, (1 - done / total) / 0.6)
        optimiser.step()
        optimiser.zero_grad()
