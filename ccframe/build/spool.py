"""Arrays that grow on disk, so that a build need not hold a library in memory."""

from __future__ import annotations

import mmap
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np


def concatenate_on_disk(parts: Iterable[Mapping[str, np.ndarray]], folder: Path) -> dict[str, np.ndarray]:
    """Join the parts' arrays by name, mapped from nameless files that not even a kill leaves behind.

    An array named `...offsets` starts at 0 in every part, and continues from the last part in the result.
    """
    files: dict[str, IO[bytes]] = {}
    empty: dict[str, np.ndarray] = {}
    ends: dict[str, int] = {}
    with ExitStack() as stack:
        for part in parts:
            for name, array in part.items():
                if name not in files:
                    files[name] = stack.enter_context(tempfile.TemporaryFile(dir=folder))
                    empty[name] = array[:0]
                if name.endswith("offsets"):
                    last = int(array[-1])
                    array = array[1:] + ends[name] if name in ends else array
                    ends[name] = ends.get(name, 0) + last
                files[name].write(array.tobytes())
        return {name: _mapped(file, empty[name]) for name, file in files.items()}


def _mapped(file: IO[bytes], empty: np.ndarray) -> np.ndarray:
    file.flush()
    if not file.tell():
        return empty
    mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return np.frombuffer(mapping, empty.dtype).reshape(-1, *empty.shape[1:])
