"""The splitter: a network that says which blocks of a chain share a domain, and which residues are in any.

It reads a map's `Contents` alone, so it serves structures and predicted maps alike.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ccframe.model.contents import LONG_RANGE, Contents

BLOCK = 8  # residues

_HALF = BLOCK // 2
_SEPARATIONS = (3, 4, 5, LONG_RANGE, 12, 24, 48)  # at which the bins of a residue's contacts start


def inputs(contents: Contents, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of these residues: features by m blocks, and features by m by m pairs of blocks."""
    weights, n = contents.weights, len(positions)
    weights = weights if n == len(weights) else weights[np.ix_(positions, positions)]
    m, (i, j) = -(-n // BLOCK), np.divmod(np.flatnonzero(weights > 0), n)
    i, j = i[i < j], j[i < j]
    w, ladders = weights[i, j], _ladders(weights, i, j)
    bins = np.digitize(positions[j] - positions[i], _SEPARATIONS[1:])
    far = w * (j - i >= LONG_RANGE)

    def by_residue(ends: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(ends, values, m * BLOCK)

    def by_pieces(values: np.ndarray, size: int = BLOCK) -> np.ndarray:
        count = m * BLOCK // size
        upper = np.bincount(i // size * count + j // size, values, count**2).astype(np.float32)
        return upper.reshape(count, count) + upper.reshape(count, count).T

    sums = [by_residue(ends, w * (bins == each)) for ends in (i, j) for each in range(len(_SEPARATIONS))]
    sums += [by_residue(i, each) + by_residue(j, each) for each in (*ladders, far * w)]
    sums.append(np.cumsum(by_residue(i, w) - by_residue(j, w)).clip(min=0) / 8)  # across a cut after it
    shape, distances = np.zeros((5, m * BLOCK)), np.full((2 * m, 2 * m), np.inf, np.float32)
    shape[0, :n] = 1
    if contents.points is not None:
        points, starts = contents.points[positions], np.arange(0, n, _HALF)
        shape[1, :n] = 1
        for step in (1, 2, 3):
            spans = np.linalg.norm(points[step:] - points[:-step], axis=1)
            shape[1 + step, : len(spans)] = np.minimum(spans / 4 - 1 - step / 4, 2)
        centres = np.add.reduceat(points, starts) / np.diff(starts, append=n)[:, None].astype(np.float32)
        distances[: len(starts), : len(starts)] = sum(np.square(axis[:, None] - axis) for axis in centres.T)
    blocks = np.vstack([np.log1p(sums), shape]).reshape(-1, m, BLOCK).swapaxes(1, 2).reshape(-1, m)

    along = np.arange(m, dtype=np.float32) - np.arange(m, dtype=np.float32)[:, None]
    links = by_pieces(w * w + 2 * sum(ladders)) + 2 * (abs(along) <= 1)
    # The halves of two blocks show how these lie to each other, and on which side of a boundary they touch.
    halves = np.log1p(by_pieces(w, _HALF)), 3 / (1 + distances / 10**2)
    pairs = [each[a::2, b::2] for each in halves for a in (0, 1) for b in (0, 1)]
    pairs += [np.log1p(by_pieces(each)) for each in (far * w, *ladders)]
    pairs.append(2 / (1 + distances[::2, ::2] / 25**2))
    pairs += [along == 0, 2 / (1 + abs(along) / 2), 2 / (1 + abs(along) / 12), along / (4 + along**2) * 4]
    return blocks.astype(np.float32), np.array([*pairs, *_diffusion(links)], np.float32)


def logits(
    weights: Mapping[str, Any], blocks: Any, pairs: Any, join: Callable[..., Any], relu: Callable[[Any], Any]
) -> tuple[Any, Any]:
    """That each residue of a block is in a domain; and that two blocks are in the same, if they are in any.

    The arrays are NumPy's or PyTorch's, with that library's `concatenate` and a `relu` in place. Their axes
    are features, chains and blocks. Those of `weights` are layers, outputs and inputs.
    """
    _, chains, m = blocks.shape
    square, count = (-1, chains, m, m), chains * m

    def linear(name: str, values: Any, layer: int = 0) -> Any:
        product = weights[name][layer] @ values.reshape(len(values), -1)
        return product + weights[f"{name}.bias"][layer] if f"{name}.bias" in weights else product

    blocks, pairs = linear("blocks", blocks), linear("pairs", pairs)
    for layer in range(len(weights["shares"])):
        # Each head weighs a block's companions. A share of exactly 0 lets a long chain's far end be ignored.
        shares = relu(linear("shares", pairs, layer)).reshape(square)
        heads, scale = len(shares), 1 / (1 + shares.sum(-1)[..., None])
        # How the companions of one block stand to another block, and what they are like themselves.
        triangles = scale * (shares @ linear("values", pairs, layer).reshape(square))
        by_head = blocks.reshape(heads, -1, count).swapaxes(1, 2).reshape(heads, chains, m, -1)
        around = (scale * (shares @ by_head)).reshape(heads, count, -1).swapaxes(1, 2)
        seen = join([x.reshape(-1, count) for x in (blocks, around, scale**0.5, triangles.diagonal(0, 2, 3))])
        blocks = blocks + linear("to_blocks", relu(linear("block_units", seen, layer)), layer)
        triangles = triangles + linear("ends", blocks, layer).reshape(scale.shape)
        seen = join([pairs.reshape(square), triangles, triangles.swapaxes(2, 3)])
        pairs = pairs + linear("to_pairs", relu(linear("pair_units", seen, layer)), layer)
    same = linear("same", pairs).reshape(chains, m, m)
    return linear("inside", blocks).reshape(-1, chains, m), same + same.swapaxes(1, 2)


def _ladders(weights: np.ndarray, i: np.ndarray, j: np.ndarray) -> list[np.ndarray]:
    """How far each contact is the middle of five rungs between two strands: parallel, and antiparallel."""
    width, padded = len(weights) + 4, np.pad(weights, 2)
    cells, rungs = (i + 2) * width + j + 2, np.arange(-2, 3)[:, None]
    return [padded.take(cells + rungs * (width + way)).min(axis=0) * (j - i > 4) for way in (1, -1)]


def _diffusion(links: np.ndarray) -> list[np.ndarray]:
    """How alike the places are that random walks from two blocks reach, in 1, 2, 4, 8 and 16 steps."""
    scale = links.sum(axis=1) ** -0.5
    walks, cosines = links * scale * scale[:, None], []
    for _ in range(5):
        walks = walks @ walks + np.float32(1e-15)  # the processor is slow with far smaller numbers
        scale = walks.diagonal() ** -0.5
        cosines.append(2 * walks * scale * scale[:, None])
    return cosines
