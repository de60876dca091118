"""The linear layers, which are most of the model's work, in each precision."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Linear = Callable[[Tensor], Tensor]


def in_float32(weight: Tensor, bias: Tensor) -> Linear:
    if weight.is_cpu and torch.backends.mkldnn.is_available():
        # oneDNN uses AVX-512 wherever there is any. PyTorch's default is half as fast on AMD's.
        return lambda rows: functional.linear(rows.to_mkldnn(), weight, bias).to_dense()
    return lambda rows: functional.linear(rows, weight, bias)


def in_int8(weight: Tensor, bias: Tensor) -> Linear:
    """Each row of the weights, and each token, is rounded on a scale of its own."""
    rounded, scales = _rounded(weight)
    rounded, scales = rounded.T.contiguous(), scales.T

    def linear(rows: Tensor) -> Tensor:
        tokens, own = _rounded(rows)
        products = torch._int_mm(tokens, rounded).float().mul_(own)
        return torch.addcmul(bias, products, scales, out=products)

    return linear


def _rounded(rows: Tensor) -> tuple[Tensor, Tensor]:
    scales = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-12) / 127
    return (rows / scales).round_().to(torch.int8), scales
