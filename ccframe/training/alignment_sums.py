"""The sum over all local alignments, as a function that PyTorch can differentiate."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from numba.cpython.unsafe.numbers import trailing_zeros

from ccframe.aligners import kernels
from ccframe.aligners.descriptors import DIMENSIONS, LETTER, packed
from ccframe.aligners.striped import Profile, Workspace
from ccframe.model.ragged import Pieces
from ccframe.plugin.jit import kernel
from ccframe.plugin.simd import LANES, bits, fma, load, store

_UNLIKELY = 2e-4  # such pairs are nearly all, and together weigh little
_NEGLIGIBLE = 0.01  # of a query's largest gradient: most rivals are, and cost no backward sweep


class Pairing(NamedTuple):
    """Map p is `lengths[p]` rows from `starts[p]`. Map q is a query, and `chosen[q]` are its templates."""

    starts: np.ndarray
    lengths: np.ndarray
    codes: np.ndarray | int  # each row's letter
    chosen: np.ndarray
    gaps: tuple[float, float]


class LogSums(torch.autograd.Function):
    """Its gradient is the probability of each pair of residues, and takes no notice of the rounding.

    `asked` has the descriptors, and then any substitutions.
    """

    @staticmethod
    def forward(context: Any, asked: torch.Tensor, offered: torch.Tensor, pairing: Pairing) -> torch.Tensor:
        starts, lengths, codes, chosen, gaps = pairing
        queries = (asked.numpy()[starts[q] : starts[q] + lengths[q]] for q in range(len(chosen)))
        profiles = [profile_of(each) for each in queries]
        stored = packed(offered.numpy(), codes)
        work = Workspace.of(max(profiles, key=lambda profile: profile.width), lengths.max())
        context.saved = profiles, asked.numpy(), offered.numpy(), stored, pairing, work
        sums = [
            _log_sums(profile, Pieces(starts[templates], lengths[templates], stored), gaps, work)
            for profile, templates in zip(profiles, chosen, strict=True)
        ]
        return torch.from_numpy(np.array(sums, np.float32))

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        profiles, asked, offered, stored, (starts, lengths, _, chosen, gaps), work = context.saved
        of_asked, of_offered = np.zeros_like(asked), np.zeros_like(offered)
        for q, (profile, slopes) in enumerate(zip(profiles, gradient.numpy(), strict=True)):
            matter = abs(slopes) > max(_NEGLIGIBLE * abs(slopes).max(), 1e-5)
            templates, own = chosen[q][matter], slice(starts[q], starts[q] + lengths[q])
            described = Pieces(starts[templates], lengths[templates], stored)
            sides = asked[own], offered, of_asked[own], of_offered
            _add_gradients(profile, described, gaps, slopes[matter], work, *sides)
        return torch.from_numpy(of_asked), torch.from_numpy(of_offered), None


def profile_of(asked: np.ndarray) -> Profile:
    return Profile.of(asked[:, :DIMENSIONS], asked[:, DIMENSIONS:] if asked.shape[1] > DIMENSIONS else 0)


@kernel
def _log_sums(query: Profile, templates: Pieces, gaps: tuple[float, float], work: Workspace) -> np.ndarray:
    out = np.empty(len(templates.lengths))
    for t, n in enumerate(templates.lengths):
        kernels.fill_seed(query, templates, t, work)
        everything, log_scale = kernels.forward(query.width, n, 0.0, 1.0, gaps[0], gaps[1], work)
        out[t] = np.log(everything) + log_scale
    return out


@kernel
def _add_gradients(
    query: Profile,
    templates: Pieces,
    gaps: tuple[float, float],
    slopes: np.ndarray,
    work: Workspace,
    asked: np.ndarray,
    offered: np.ndarray,
    of_asked: np.ndarray,
    of_offered: np.ndarray,
) -> None:
    """A descriptor is one vector."""
    width, offered, of_offered = query.width, offered.ravel(), of_offered.ravel()
    descriptors, sums = asked[:, :DIMENSIONS].copy().ravel(), np.zeros(len(asked) * DIMENSIONS, np.float32)
    for t, n in enumerate(templates.lengths):
        kernels.fill_seed(query, templates, t, work)
        everything, _ = kernels.forward(width, n, 0.0, 1.0, gaps[0], gaps[1], work)
        kernels.backward(width, n, everything, gaps[0], gaps[1], work)
        for k in range(n):
            row = templates.first_rows[t] + k
            own, total = load(offered, row), load(of_offered, row)
            for s in range(width):
                lanes = bits(load(work.matches, k * width + s) > _UNLIKELY)
                while lanes:
                    lane: int = trailing_zeros(lanes)  # type: ignore[call-arg]
                    lanes &= lanes - 1
                    i, slope = lane * width + s, work.matches[(k * width + s) * LANES + lane] * slopes[t]
                    total = fma(load(descriptors, i), slope, total)
                    store(sums, i, fma(own, slope, load(sums, i)))
                    if asked.shape[1] > DIMENSIONS:
                        of_asked[i, DIMENSIONS + templates.rows[row, LETTER]] += slope
            store(of_offered, row, total)
    for i in range(len(asked)):
        for d in range(DIMENSIONS):
            of_asked[i, d] += sums[i * DIMENSIONS + d]
