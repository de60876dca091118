"""Where the model runs, and how precisely. It is settled without PyTorch, which takes seconds to import."""

import os
from functools import cache
from typing import NamedTuple

from ccframe import OptionError

DEVICE, PRECISION = "CCFRAME_ESM_DEVICE", "CCFRAME_ESM_PRECISION"


class Hardware(NamedTuple):
    device: str  # as PyTorch names it, or "auto"
    precision: str  # of a CPU's linear layers. All else, and all on a GPU, is float32.

    @classmethod
    def chosen(cls) -> "Hardware":
        device = os.environ.get(DEVICE, "").strip().lower() or "auto"
        precision = os.environ.get(PRECISION, "").strip().lower() or "auto"
        if precision not in ("auto", "float32"):
            raise OptionError(f"{PRECISION} is auto or float32, not {precision!r}")
        in_bytes = precision == "auto" and device in ("auto", "cpu") and multiplies_bytes()
        return cls(device, "int8" if in_bytes else "float32")


@cache
def multiplies_bytes() -> bool:
    """Without AVX-512 VNNI, PyTorch's 8-bit product is slower than its float32 one."""
    from llvmlite import binding

    try:
        return bool(binding.get_host_cpu_features().get("avx512vnni"))
    except RuntimeError:  # LLVM does not know this processor
        return False
