"""Reads pickles of plain arrays. Nothing that a file names is imported or called, not even from NumPy."""

from __future__ import annotations

import io
import pickle
import pickletools
import re
from typing import Any

import numpy as np

from ccframe.model import InputError
from ccframe.plugin import Source

_PLAIN_TYPE = re.compile(r"[biuf][1248]")
_MOST_OPCODES = 50_000  # a predictor's results take a few thousand, whatever the size of their arrays
_DEEPEST = 4  # containers within containers, past what any predictor nests a map in


class _Recorded:
    """Stands in for one of NumPy's constructors, and only notes what it was given.

    NumPy's own would allocate any shape that a file asks for, and trust the state of its types.
    """

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Dtype(_Recorded):
    def resolve(self) -> np.dtype | None:
        code, order = self.arguments[0], self.state[1]
        return np.dtype(code).newbyteorder(order) if _PLAIN_TYPE.fullmatch(code) else None


class _Array(_Recorded):
    def resolve(self) -> np.ndarray | None:
        shape, dtype, is_fortran, data = self.state[-4:]
        return _view(data, dtype, shape, "F" if is_fortran else "C")


class _Buffer(_Array):
    """How protocol 5 holds an array."""

    def resolve(self) -> np.ndarray | None:
        data, dtype, shape, order, *axes = self.arguments
        array = _view(data, dtype, shape, "C" if axes else order)
        return array.transpose(axes[0]) if axes and array is not None else array


class _JaxArray(_Array):
    """AlphaFold's results hold these where it did not convert them."""

    def resolve(self) -> np.ndarray | None:
        array = _Array()
        array.state = self.arguments[2]
        return array.resolve()


def _bytes(text: str = "", encoding: str = "latin1") -> bytes:
    """How Python 3 writes bytes under protocol 2."""
    return text.encode("latin-1")


_STAND_INS: dict[tuple[str, str], Any] = {
    ("numpy", "dtype"): _Dtype,
    ("numpy", "ndarray"): _Recorded,
    **{(f"numpy.{core}.multiarray", "_reconstruct"): _Array for core in ("core", "_core")},
    **{(f"numpy.{core}.multiarray", "scalar"): _Recorded for core in ("core", "_core")},
    **{(f"numpy.{core}.numeric", "_frombuffer"): _Buffer for core in ("core", "_core")},
    ("jax._src.array", "_reconstruct_array"): _JaxArray,
    ("_codecs", "encode"): _bytes,
    ("__builtin__", "bytes"): _bytes,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _STAND_INS:
            raise InputError(
                f"the pickle refers to {f'{module}.{name}'[:80]!r}, and only plain arrays are read"
            )
        # A new function each time, since a pickle can set attributes on whatever it is handed.
        return lambda *arguments: _STAND_INS[module, name](*arguments)


def unpickle(source: Source) -> Any:
    """Dicts, lists, strings, numbers and arrays. Other values of NumPy's come as None."""
    try:
        _check_sizes(source.data)
        return _resolved(_Unpickler(io.BytesIO(source.data), encoding="latin-1").load(), 0, {})
    except InputError as error:
        raise source.error(str(error)) from None
    except Exception as error:  # pickle documents that bad data can raise nearly anything
        raise source.error(f"a damaged or truncated pickle ({type(error).__name__})") from error


def _check_sizes(data: bytes) -> None:
    """The unpickler allocates by the lengths and memo indices in a file before it checks them."""
    for count, (opcode, argument, _) in enumerate(pickletools.genops(data)):
        if count > _MOST_OPCODES:
            raise InputError("the pickle holds many small objects, and only plain arrays are read")
        if opcode.name in ("PUT", "LONG_BINPUT") and argument > count + 1:  # type: ignore[operator]
            raise pickle.UnpicklingError


def _resolved(value: Any, depth: int, seen: dict[int, Any]) -> Any:
    if isinstance(value, str | bytes | int | float):
        return value
    if depth > _DEEPEST:
        return None
    if id(value) not in seen:
        seen[id(value)] = None
        if isinstance(value, _Array):
            seen[id(value)] = value.resolve()
        elif isinstance(value, dict):
            names = (key for key in value if isinstance(key, str | bytes))
            seen[id(value)] = {key: _resolved(value[key], depth + 1, seen) for key in names}
        elif isinstance(value, list | tuple) and depth == 0:
            seen[id(value)] = [_resolved(item, depth + 1, seen) for item in value]
    return seen[id(value)]


def _view(data: Any, recorded: _Dtype, shape: tuple[int, ...], order: Any) -> np.ndarray | None:
    if (dtype := recorded.resolve()) is None:
        return None
    data = _bytes(data) if isinstance(data, str) else data
    return np.frombuffer(data, dtype).reshape(shape, order=order)
