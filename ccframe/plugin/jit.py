"""Numba, as ccframe's kernels use it. Importing this costs a third of a second, so do it late."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile `function` on first use, without the GIL, and cache it on disk if there is somewhere to."""
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no writable cache folder: compile in each process
        compiled.enable_caching()
    return compiled


def inner_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that cannot allocate arrays, and so does not count references to those that it is given.

    The counts are atomic, so threads that share an array would otherwise slow each other down.
    """
    return kernel(function, _nrt=False, no_cfunc_wrapper=True)
