"""The descriptor network and the index's, as PyTorch fits them: for several maps at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import nn

from ccframe.aligners import kernels, windows
from ccframe.aligners.descriptors import (
    BEST_LETTER,
    BLOCK,
    DIMENSIONS,
    MIDDLE,
    REACHES,
    SHARED,
    SIGNS,
    STEP,
    STRONGEST,
)
from ccframe.aligners.striped import Rows
from ccframe.model.alignment import offsets_of
from ccframe.model.letters import HALF_BIT, KINDS, blosum
from ccframe.plugin.simd import LANES
from ccframe.training.views import View

HIDDEN, MATRICES = 96, 4  # a residue's numbers, and the substitution matrices that it mixes
BLOCK_WIDTH, WINDOW_WIDTH = 128, 384
FEATURE_DROPOUT, WINDOW_DROPOUT = 0.08, 0.1  # a feature is dropped for a whole map at a time

# A processor with instructions for 16-bit products takes a fifth of the time, and any other far longer.
PRODUCTS = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


class Described(NamedTuple):
    """Maps end to end, at one level."""

    asked: torch.Tensor  # as a query: with its signs, and then any substitutions
    offered: torch.Tensor  # as a template: within the range that can be stored
    starts: np.ndarray
    lengths: np.ndarray
    codes: np.ndarray | int


def _linear(layer: nn.Linear, rows: torch.Tensor) -> torch.Tensor:
    parts = rows, layer.weight, layer.bias
    return nn.functional.linear(*(each.to(PRODUCTS) for each in parts))


def _spread(matrix: sparse.csr_array, rows: torch.Tensor) -> torch.Tensor:
    """A sparse matrix times these rows, several times faster than PyTorch or SciPy would have it."""
    count, width = len(matrix.indptr) - 1, rows.shape[1] // LANES
    out, dense = np.empty((count, rows.shape[1]), np.float32), rows.float().contiguous().numpy()
    listed = Rows(matrix.indptr[:-1], matrix.indptr[1:], matrix.indices, matrix.data)
    kernels.multiply(listed, count, dense.ravel(), width, out.ravel())
    return torch.from_numpy(out)


class _Spread(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: sparse.csr_array, rows: torch.Tensor) -> torch.Tensor:
        context.matrix = matrix
        return _spread(matrix, rows)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, _spread(context.matrix.T.tocsr(), gradient)


class _Seen(torch.autograd.Function):
    """What a residue sees: itself, the residues `reach` before and after it, and its partners in contacts."""

    @staticmethod
    def forward(context: Any, hidden: torch.Tensor, reach: int, contacts: Any) -> torch.Tensor:
        context.saved, shared = (reach, contacts), hidden[:, :SHARED].contiguous()
        seen = torch.empty(len(hidden), HIDDEN + 4 * SHARED, dtype=PRODUCTS)
        own, before, after, later, earlier = seen.split([HIDDEN, *[SHARED] * 4], 1)
        own[:], before[:reach], after[-reach:] = hidden, 0, 0
        before[reach:], after[:-reach] = shared[:-reach], shared[reach:]
        later[:], earlier[:] = (_spread(each, shared) for each in contacts)
        return seen

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        reach, contacts = context.saved
        own, before, after, later, earlier = gradient.split([HIDDEN, *[SHARED] * 4], 1)
        shared = _spread(contacts[1], later).add_(_spread(contacts[0], earlier))
        shared[:-reach] += before[reach:]
        shared[reach:] += after[:-reach]
        own = own.to(torch.float32, copy=True)
        own[:, :SHARED] += shared
        return own, None, None


def _bounded(rows: torch.Tensor) -> torch.Tensor:
    return rows * (1 + rows.square().sum(1, keepdim=True) / STRONGEST).rsqrt()


def rounded(offered: torch.Tensor) -> torch.Tensor:
    """As a library stores them."""
    return ((offered / STEP + MIDDLE).round() - MIDDLE) * STEP


def _sides(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    rows = _bounded(rows)
    return rows * torch.from_numpy(SIGNS), rows.clamp(-MIDDLE * STEP, MIDDLE * STEP)


class Descriptors(nn.Module):
    """`aligners.descriptors.describe`."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.first = nn.Linear(features, HIDDEN)
        self.mixing: Any = nn.ModuleList(nn.Linear(HIDDEN + 4 * SHARED, HIDDEN) for _ in REACHES)
        self.residue = nn.Linear(HIDDEN, DIMENSIONS)
        self.pooled = nn.Linear(HIDDEN, 2 * HIDDEN)
        self.block = nn.Linear(2 * HIDDEN, DIMENSIONS)
        self.mixture, self.liking = nn.Linear(HIDDEN, MATRICES), nn.Linear(HIDDEN, KINDS - 1)
        self.matrices = nn.Parameter(0.05 * torch.randn(KINDS, MATRICES, KINDS - 1))
        # Corrects the sums for length, within a batch.
        self.ranking = nn.Parameter(torch.tensor([[-1.5, 0, 0, 0, 0], [-0.7, 0, 0, 0, 0]]))
        with torch.no_grad():
            # Or every pair would score above 0 at first, and any long alignment would win.
            self.residue.bias[0] = self.block.bias[0] = 0.8
            self.matrices[:, 0], self.mixture.bias[0] = torch.from_numpy(blosum()[:, 1:] * HALF_BIT), 0.5
            self.mixture.weight[0] = self.liking.weight[:] = 0

    def hidden(self, views: Sequence[View]) -> tuple[torch.Tensor, np.ndarray, np.ndarray]:
        """By residue, with each map's start and length."""
        # Maps lie end to end on whole blocks, parted by rows that are kept at zero.
        lengths = np.array([len(view.features) for view in views])
        starts = offsets_of(-(-lengths // BLOCK) + max(REACHES) // BLOCK) * BLOCK
        size = -(-starts[-1] // 256) * 256  # few shapes, for each of which PyTorch prepares its products
        features = torch.zeros(size, self.first.in_features)
        inside, row_sizes = np.zeros((size, 1), np.float32), np.zeros(size + 1, np.int32)
        kept = nn.functional.dropout(
            torch.ones(len(views), features.shape[1]), FEATURE_DROPOUT, self.training
        )
        for view, start, n, scale in zip(views, starts, lengths, kept, strict=False):
            torch.mul(torch.from_numpy(view.features), scale, out=features[start : start + n])
            inside[start : start + n], row_sizes[start + 1 : start + n + 1] = 1, np.diff(view.later.indptr)
        partners = np.concatenate([view.later.indices + at for view, at in zip(views, starts, strict=False)])
        weights = np.concatenate([view.later.data for view in views])
        later = sparse.csr_array((weights, partners, np.cumsum(row_sizes)), (size, size))
        contacts, mask = (later, later.T.tocsr()), torch.from_numpy(inside).to(PRODUCTS)

        hidden = (_linear(self.first, features).relu_() * mask).float()
        for layer, reach in zip(self.mixing, REACHES, strict=True):
            hidden = hidden + (_linear(layer, _Seen.apply(hidden, reach, contacts)).relu_() * mask).float()
        return hidden, starts[:-1], lengths

    def forward(self, views: Sequence[View], queries: int) -> tuple[Described, Described, torch.Tensor]:
        """Residues, blocks, and the hidden numbers by block. Only the first `queries` get substitutions."""
        hidden, starts, lengths = self.hidden(views)
        codes = np.zeros(len(hidden), np.uint8)
        for view, start in zip(views, starts, strict=True):
            codes[start : start + len(view.codes)] = view.codes
        asked, offered = _sides(_linear(self.residue, hidden).float())
        end = starts[queries] if queries < len(views) else len(hidden)
        asked = torch.cat([asked[:end], self.substitutions(hidden[:end], codes[:end])], 1)
        pooled = hidden.view(-1, BLOCK, HIDDEN).mean(1)
        blocks = _sides(_linear(self.block, _linear(self.pooled, pooled).relu_()).float())
        return (
            Described(asked, offered, starts, lengths, codes),
            Described(*blocks, starts // BLOCK, -(-lengths // BLOCK), 0),
            pooled,
        )

    def substitutions(self, hidden: torch.Tensor, codes: np.ndarray) -> torch.Tensor:
        own = torch.from_numpy(codes).long()
        matrices = self.matrices.flatten(1).index_select(0, own).view(-1, MATRICES, KINDS - 1)
        scores = (self.mixture(hidden)[:, :, None] * matrices).sum(1) + self.liking(hidden)
        return nn.functional.pad(BEST_LETTER * (scores / BEST_LETTER).tanh() * (own > 0)[:, None], (1, 0))


@cache
def _pooling(blocks: int, whole_only: bool) -> tuple[sparse.csr_array, np.ndarray]:
    weights, sizes = windows.pooling(blocks)
    count = 1 if whole_only else len(sizes)
    return sparse.csr_array(weights[: count * windows.TERMS]), sizes[:count]


class Index(nn.Module):
    """`aligners.windows.vectors` and `aligners.index.similarities`."""

    def __init__(self) -> None:
        super().__init__()
        self.block = nn.Linear(HIDDEN, BLOCK_WIDTH)
        self.window = nn.Linear(windows.TERMS * BLOCK_WIDTH + 1, WINDOW_WIDTH)
        self.last = nn.Linear(WINDOW_WIDTH, windows.DIMENSIONS)
        self.price = nn.Parameter(torch.tensor([0.02, 0.02]))

    def forward(
        self, pooled: torch.Tensor, starts: np.ndarray, lengths: np.ndarray, whole_only: bool = False
    ) -> tuple[torch.Tensor, np.ndarray]:
        """The vectors of the maps that have these rows of `pooled`, and where each map's begin."""
        parts, sizes = zip(*(_pooling(n, whole_only) for n in lengths.tolist()), strict=True)
        columns = np.concatenate([part.indices + start for part, start in zip(parts, starts, strict=True)])
        rows = offsets_of(np.concatenate([np.diff(part.indptr) for part in parts]))
        weights = np.concatenate([part.data for part in parts])
        matrix = sparse.csr_array((weights, columns, rows), (len(rows) - 1, len(pooled)))
        terms = _Spread.apply(matrix, _linear(self.block, pooled).relu_().float())
        terms = nn.functional.dropout(
            terms.view(-1, windows.TERMS * BLOCK_WIDTH), WINDOW_DROPOUT, self.training
        )
        hidden = _linear(self.window, torch.cat([terms, torch.from_numpy(np.concatenate(sizes))], 1)).relu_()
        return nn.functional.normalize(_linear(self.last, hidden).float()), offsets_of(list(map(len, sizes)))

    def similarities(
        self, asked: torch.Tensor, of_queries: np.ndarray, offered: torch.Tensor, of_templates: np.ndarray
    ) -> torch.Tensor:
        """By query and template, from what `forward` gave for each side."""
        in_templates = self._against_windows(asked[of_queries[:-1]], offered, of_templates)
        return torch.maximum(
            in_templates.T, self._against_windows(offered[of_templates[:-1]], asked, of_queries)
        )

    def _against_windows(
        self, whole: torch.Tensor, vectors: torch.Tensor, offsets: np.ndarray
    ) -> torch.Tensor:
        counts = np.diff(offsets)
        owners = torch.from_numpy(np.arange(len(counts)).repeat(counts))
        prices = self.price[0] + self.price[1] * torch.from_numpy(np.log(counts).repeat(counts)).float()
        cosines = vectors @ whole.T - prices.index_fill(0, torch.from_numpy(offsets[:-1]), 0)[:, None]
        best = torch.full((len(counts), len(whole)), -9.0)
        return best.scatter_reduce(0, owners[:, None].expand_as(cosines), cosines, "amax")


class Classes(nn.Module):
    """A direction for each superfamily, near which its members' vectors should lie. Only the fits use it.

    It sets each map against all other folds at once, where a batch has only a few.
    """

    SHARPNESS = 12.0

    def __init__(self, superfamilies: np.ndarray, folds: np.ndarray) -> None:
        """Both are by domain, and superfamilies are numbered from 0."""
        super().__init__()
        self.superfamilies = torch.from_numpy(superfamilies)
        self.folds = torch.zeros(superfamilies.max() + 1, dtype=torch.long)
        self.folds[self.superfamilies] = torch.from_numpy(np.unique(folds, return_inverse=True)[1])
        self.own = nn.Parameter(0.02 * torch.randn(len(self.folds), windows.DIMENSIONS))
        self.shared = nn.Parameter(0.03 * torch.randn(int(self.folds.max()) + 1, windows.DIMENSIONS))

    def forward(self, vectors: torch.Tensor, domains: np.ndarray) -> torch.Tensor:
        """The mean loss of naming these domains' superfamilies and folds."""
        directions = nn.functional.normalize(self.own + self.shared.index_select(0, self.folds))
        chances = (self.SHARPNESS * vectors @ directions.T).softmax(1)
        wanted = self.superfamilies[domains][:, None]
        of_fold = (chances * (self.folds == self.folds[wanted])).sum(1)
        return -(chances.gather(1, wanted).log().mean() + of_fold.log().mean()) / 2
