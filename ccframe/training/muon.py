"""The Muon optimiser (Jordan et al., 2024), in the processor's quickest precision, unlike PyTorch's."""

from __future__ import annotations

from collections.abc import Iterable

import torch

from ccframe.training.networks import PRODUCTS


class Muon(torch.optim.Optimizer):
    """For matrices, or stacks of them.

    Steps are sized like AdamW's, and orthogonalised so that no direction swamps the rest.
    """

    def __init__(self, matrices: Iterable[torch.Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "momentum": 0.95, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            mean = self.state[matrix].setdefault("mean", torch.zeros_like(matrix))
            mean.lerp_(matrix.grad, 1 - group["momentum"])
            direction = _orthogonalised(matrix.grad.lerp(mean, group["momentum"]))
            matrix -= group["lr"] * (
                0.2 * max(matrix.shape[-2:]) ** 0.5 * direction + group["weight_decay"] * matrix
            )


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Brings each singular value near 1, by five rounds of a quintic polynomial."""
    if matrix.shape[-2] > matrix.shape[-1]:
        return _orthogonalised(matrix.mT).mT
    matrix = (matrix / (matrix.norm(dim=(-2, -1), keepdim=True) + 1e-12)).to(PRODUCTS)
    for _ in range(5):
        gram = matrix @ matrix.mT
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix.float()
