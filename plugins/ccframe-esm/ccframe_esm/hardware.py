"""Where the model runs, and how precisely. It is settled without PyTorch, which takes seconds to import."""

import os
from functools import cache
from typing import NamedTuple

from ccframe import OptionError

DEVICE, PRECISION = "CCFRAME_ESM_DEVICE", "CCFRAME_ESM_PRECISION"
WITH_BFLOAT16 = "int8+bfloat16"  # the latter for attention's two products


class Hardware(NamedTuple):
    device: str  # as PyTorch names it, or "auto"
    precision: str  # of a CPU's matrix products. All else, and all on a GPU, is float32.

    @classmethod
    def chosen(cls) -> "Hardware":
        device = os.environ.get(DEVICE, "").strip().lower() or "auto"
        precision = os.environ.get(PRECISION, "").strip().lower() or "auto"
        if precision not in ("auto", "float32"):
            raise OptionError(f"{PRECISION} is auto or float32, not {precision!r}")
        if precision == "float32" or device not in ("auto", "cpu") or not has_feature("avx512vnni"):
            return cls(device, "float32")
        return cls(device, WITH_BFLOAT16 if has_feature("avx512bf16") else "int8")


@cache
def has_feature(name: str) -> bool:
    """Without the instructions for it, PyTorch's product in a lower precision is slower than in float32."""
    from llvmlite import binding

    try:
        return bool(binding.get_host_cpu_features().get(name))
    except RuntimeError:  # LLVM does not know this processor
        return False
