"""Numba, as ccframe's kernels use it. Importing this costs a third of a second, so do it late."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from numbers import Number
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

# Kernels depend on these without naming them: for their options, and for the operators of vectors.
_COMPILER_FILES = (__file__, str(Path(__file__).with_name("simd.py")))

# Once glibc has freed so large a block, it keeps the kernels' scratch memory instead of mapping it anew.
np.empty(30 << 20, np.uint8)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile `function` on first use, without the GIL, and cache it on disk if there is somewhere to."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no writable cache folder: compile in each process
        compiled._cache = _Cache(function)
    return compiled


def inner_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that cannot allocate arrays, and so does not count references to those that it is given.

    The counts are atomic, so threads that share an array would otherwise slow each other down.
    """
    return kernel(function, _nrt=False, no_cfunc_wrapper=True)


class _Cache(FunctionCache):
    """Numba's own watches only the kernel's file, and raises when a disk is full or an entry is broken."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        digest = hashlib.sha256(b"".join(map(_digest_of, _COMPILER_FILES)))
        digest.update(_compiled_in(self._py_func))
        return super()._index_key(signature, codegen), digest.hexdigest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling may raise anything, as for a type that has been renamed since
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:
            # The index is written first, and may now name a file that holds older code.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


@cache
def _digest_of(file: str) -> bytes:
    return hashlib.sha256(Path(file).read_bytes()).digest()


def _compiled_in(function: Any, callers: tuple[Any, ...] = ()) -> bytes:
    """All that Numba copies into a kernel: its code, the constants that it names, the kernels it calls."""
    codes = list(_with_nested(function.__code__))
    names = sorted({name for code in codes for name in code.co_names})

    def described(value: Any) -> bytes:
        if is_jitted(value):
            return b"" if value.py_func in callers else _compiled_in(value.py_func, (*callers, function))
        if isinstance(value, tuple):
            return b"(%b)" % b",".join(map(described, value))
        if isinstance(value, np.ndarray):
            return f"{value.dtype}{value.shape}".encode() + value.tobytes()
        if isinstance(value, Number | str | bytes | np.dtype):
            return repr(value).encode()
        return repr(getattr(value, "_fields", "")).encode()  # a named tuple's class

    named = [function.__globals__.get(name) for name in names]
    modules = [vars(value) for value in named if isinstance(value, ModuleType)]
    named += [module.get(name) for module in modules for name in names]
    own = [(code.co_code, code.co_consts, code.co_names) for code in codes]
    return described((*own, function.__defaults__, *named))


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)
