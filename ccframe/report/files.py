"""Where output goes."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TextIO

from ccframe.model import OptionError

Destination = str | os.PathLike[str] | TextIO | None
"""A path, an open text stream, or None for stdout."""

_STORES = (b"SQLite format 3", b"\x89HDF")


def save(pieces: Iterable[str], file: Destination) -> None:
    """Write each piece as it comes. Work that fails before its first piece leaves a file as it was."""
    if isinstance(file, str | os.PathLike) and Path(file).is_file():
        with Path(file).open("rb") as existing:
            if existing.read(16).startswith(_STORES):
                raise OptionError(f"{file} is a library or a results index; name another file to write")
    remaining = iter(pieces)
    first = next(remaining, "")
    with ExitStack() as stack:
        if isinstance(file, str | os.PathLike):
            file = stack.enter_context(Path(file).open("w", encoding="utf-8"))
        for piece in chain([first], remaining):
            print(piece, end="", file=file or sys.stdout, flush=True)
