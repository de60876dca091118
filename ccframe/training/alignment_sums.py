"""The sum over all local alignments, as a function that PyTorch can differentiate."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch

from ccframe.aligners import kernels, scan
from ccframe.aligners.striped import Profile, Workspace
from ccframe.model.alignment import offsets_of
from ccframe.model.ragged import Pieces
from ccframe.plugin.jit import kernel
from ccframe.plugin.simd import LANES

_NEGLIGIBLE = 0.01  # of a query's largest gradient: most rivals are, and cost no backward sweep


class Pairing(NamedTuple):
    """Map p is `lengths[p]` rows from `starts[p]`. Map q is a query, and `chosen[q]` are its templates."""

    starts: np.ndarray
    lengths: np.ndarray
    chosen: np.ndarray
    gaps: tuple[float, float]


class LogSums(torch.autograd.Function):
    """Its gradient is the probability of each pair of residues."""

    @staticmethod
    def forward(context: Any, asked: torch.Tensor, offered: torch.Tensor, pairing: Pairing) -> torch.Tensor:
        starts, lengths, chosen, gaps = pairing
        profiles = [Profile.of(asked.numpy()[starts[q] : starts[q] + lengths[q]]) for q in range(len(chosen))]
        context.saved = profiles, asked.numpy(), offered.numpy(), pairing
        sums = [
            scan.log_sums(profile, Pieces(starts[templates], lengths[templates], offered.numpy()), gaps)
            for profile, templates in zip(profiles, chosen, strict=True)
        ]
        return torch.from_numpy(np.array(sums, np.float32))

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        profiles, asked, offered, (starts, lengths, chosen, gaps) = context.saved
        of_asked, of_offered = np.zeros_like(asked), np.zeros_like(offered)
        work = Workspace.of(max(profiles, key=lambda profile: profile.width), lengths.max())
        for q, (profile, slopes) in enumerate(zip(profiles, gradient.numpy(), strict=True)):
            matter = abs(slopes) > max(_NEGLIGIBLE * abs(slopes).max(), 1e-5)
            templates, own = chosen[q][matter], slice(starts[q], starts[q] + lengths[q])
            sizes = lengths[templates]
            rows = np.repeat(starts[templates] - offsets_of(sizes)[:-1], sizes) + np.arange(sizes.sum())
            posterior = np.empty((len(rows), profile.width * LANES), np.float32)
            described = Pieces(starts[templates], sizes, offered)
            _posteriors(profile, described, gaps, work, posterior.ravel())
            by_row = slopes[matter].repeat(sizes)[:, None]
            striped = np.zeros((posterior.shape[1], asked.shape[1]), np.float32)
            striped[profile.columns] = asked[own]
            of_offered[rows] += posterior @ striped * by_row
            of_asked[own] += (posterior.T @ (offered[rows] * by_row))[profile.columns]
        return torch.from_numpy(of_asked), torch.from_numpy(of_offered), None


@kernel
def _posteriors(
    query: Profile, templates: Pieces, gaps: tuple[float, float], work: Workspace, out: np.ndarray
) -> None:
    done = 0
    for t, n in enumerate(templates.lengths):
        kernels.fill_seed(query, templates, t, work)
        everything, _ = kernels.forward(query.width, n, 0.0, 1.0, gaps[0], gaps[1], work)
        kernels.backward(query.width, n, everything, gaps[0], gaps[1], work)
        for cell in range(n * query.width * LANES):
            out[np.uint64(done + cell)] = work.matches[np.uint64(cell)]
        done += n * query.width * LANES
