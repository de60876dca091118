"""Fits the splitter of `ccframe.domains.network` from a random start."""

from __future__ import annotations

import logging
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from ccframe.domains.network import BLOCK, inputs, logits
from ccframe.model.contents import Contents
from ccframe.training.muon import Muon
from ccframe.training.splitter_chains import LOOSE, UNKNOWN, Chain, Chains

EXAMPLES = 720_000

_FEWEST, _WARM_UP = 20, 3000  # examples
_ROUND = 1000  # examples that are drawn together, and between two checkpoints
_STEP = 700  # blocks
_LAYERS, _BLOCK_WIDTH, _PAIR_WIDTH, _HEADS, _UNITS = 8, 64, 32, 16, 64
_RATE, _DECAY = 4e-3, 0.1

Weights = dict[str, torch.Tensor]
Batch = tuple[torch.Tensor, torch.Tensor]  # as `_example` gives them, with an axis of chains after the first

_log = logging.getLogger("ccframe.training")


def fit(chains: Chains, checkpoint: Path, effort: float = 1) -> dict[str, np.ndarray]:
    """The arrays of `splitter.npz`. It goes on from `checkpoint` if that exists."""
    total, done = max(round(EXAMPLES * effort), _FEWEST), 0
    weights = _random_weights(*_example(chains.small[0]))
    hidden = {name for name, each in weights.items() if len(each) == _LAYERS and "bias" not in name}
    others = [each for name, each in weights.items() if name not in hidden]
    optimisers = [
        Muon([each for name, each in weights.items() if name in hidden], _DECAY),
        torch.optim.AdamW(others, weight_decay=_DECAY, fused=True),
    ]
    if checkpoint.exists():
        done, saved, states = torch.load(checkpoint, weights_only=True)
        for name, each in weights.items():
            each.data.copy_(saved[name])
        for optimiser, state in zip(optimisers, states, strict=True):
            optimiser.load_state_dict(state)
    while done < total:
        size, losses = min(_ROUND, total - done), []
        batches = _batches(chains, size, np.random.default_rng(done))
        for number, batch in enumerate(batches):
            loss = _loss(weights, *batch)
            loss.backward()
            losses.append(loss.item())
            _step(weights, optimisers, done + size * (number + 0.5) / len(batches), total)
        done += size
        _log.info("splitter: %d of %d examples, loss %.3f", done, total, sum(losses) / size)
        torch.save((done, weights, [each.state_dict() for each in optimisers]), checkpoint.with_stem("draft"))
        checkpoint.with_stem("draft").replace(checkpoint)
    return {name: each.detach().numpy() for name, each in weights.items()}


def _random_weights(blocks: np.ndarray, pairs: np.ndarray) -> Weights:
    """By name: layers, outputs, inputs, the scale at the start, and whether there is a bias."""
    shapes = {
        "blocks": (1, _BLOCK_WIDTH, len(blocks) - 2 * BLOCK, 1, True),
        "pairs": (1, _PAIR_WIDTH, len(pairs) - 2, 1, True),
        "shares": (_LAYERS, _HEADS, _PAIR_WIDTH, 1, False),
        "values": (_LAYERS, _HEADS, _PAIR_WIDTH, 1, False),
        "block_units": (_LAYERS, _UNITS, 2 * _BLOCK_WIDTH + 2 * _HEADS, 1, True),
        "to_blocks": (_LAYERS, _BLOCK_WIDTH, _UNITS, 0.3, False),
        "ends": (_LAYERS, _HEADS, _BLOCK_WIDTH, 0.5, True),
        "pair_units": (_LAYERS, _UNITS, _PAIR_WIDTH + 2 * _HEADS, 1, False),
        "to_pairs": (_LAYERS, _PAIR_WIDTH, _UNITS, 0.3, False),
        "inside": (1, BLOCK, _BLOCK_WIDTH, 0.1, True),
        "same": (1, 1, _PAIR_WIDTH, 0.1, True),
    }
    weights, random = {}, torch.Generator().manual_seed(0)
    for name, (layers, outputs, width, scale, has_bias) in shapes.items():
        weights[name] = torch.randn(layers, outputs, width, generator=random) * scale / width**0.5
        weights |= {f"{name}.bias": torch.zeros(layers, outputs, 1)} if has_bias else {}
    return {name: each.requires_grad_() for name, each in weights.items()}


def _example(chain: Chain) -> tuple[np.ndarray, np.ndarray]:
    """By blocks and by pairs of them: the inputs, then what the output should be and how much that counts."""
    owners = np.pad(chain.owners, (0, -len(chain.owners) % BLOCK), constant_values=UNKNOWN).reshape(-1, BLOCK)
    shares = (owners[..., None] == np.arange(owners.max() + 1)).mean(axis=1)  # of each domain in each block
    lobed = shares[:, np.unique(chain.owners[chain.lobed & (chain.owners >= 0)])]
    unsure = lobed @ lobed.T
    counted = np.outer(shares.sum(axis=1), shares.sum(axis=1)) - unsure
    same = (shares @ shares.T - unsure) / counted.clip(min=1e-3)
    # Among many small domains most pairs are plainly apart, and would drown the few that are not.
    sizes = shares @ shares.sum(axis=0)
    counted /= np.minimum(shares.sum(), 2.5 * np.maximum.outer(sizes, sizes)).clip(min=1)
    blocks, pairs = inputs(Contents.of(chain.map), np.arange(len(chain.map)))
    return (
        np.concatenate([blocks, owners.T >= 0, (owners.T >= LOOSE) / BLOCK], dtype=np.float32),
        np.concatenate([pairs, [same, counted]], dtype=np.float32),
    )


def _batches(chains: Chains, size: int, random: np.random.Generator) -> list[Batch]:
    """Chains of like length, padded to one of few shapes, since PyTorch prepares its products for each."""
    examples, batches = [_example(chains.draw(random)) for _ in range(size)], []
    examples.sort(key=lambda each: -each[0].shape[1])
    while examples:
        m = -(-examples[0][0].shape[1] // 4) * 4
        chosen, examples = examples[: max(_STEP // m, 1)], examples[max(_STEP // m, 1) :]
        blocks = torch.zeros(len(chosen[0][0]), len(chosen), m, dtype=torch.bfloat16)
        pairs = torch.zeros(len(chosen[0][1]), len(chosen), m, m, dtype=torch.bfloat16)
        for number, (of_blocks, of_pairs) in enumerate(chosen):
            own = slice(of_blocks.shape[1])
            blocks[:, number, own], pairs[:, number, own, own] = map(torch.from_numpy, (of_blocks, of_pairs))
        batches.append((blocks, pairs))
    return [batches[number] for number in random.permutation(len(batches))]


def _loss(weights: Weights, blocks: torch.Tensor, pairs: torch.Tensor) -> torch.Tensor:
    """In nats, summed over blocks. The pass is in 16 bits, which recent processors do three times as fast."""
    halved = {name: each.bfloat16().unbind() for name, each in weights.items()}
    inside, same = logits(halved, blocks[: -2 * BLOCK], pairs[:-2], torch.cat, torch.relu_)
    entropy = partial(binary_cross_entropy_with_logits, reduction="sum")
    (are_inside, known), (are_same, counted) = blocks[-2 * BLOCK :].float().chunk(2), pairs[-2:].float()
    return entropy(inside.float(), are_inside, known) / 2 + entropy(same.float(), are_same, counted)


def _step(weights: Weights, optimisers: list[torch.optim.Optimizer], done: float, total: int) -> None:
    torch.nn.utils.clip_grad_norm_(list(weights.values()), 1.0)
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = _RATE * min(done / _WARM_UP, 1, (1 - done / total) / 0.7)
        optimiser.step()
        optimiser.zero_grad()
