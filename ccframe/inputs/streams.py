"""Undoes compression, within the limit on a file's size."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ccframe.model import InputError
from ccframe.plugin.loader import MAX_BYTES

_CHUNK = 1 << 20


@contextmanager
def decompressed(content: Path | bytes) -> Iterator[IO[bytes]]:
    from xopen import xopen

    if isinstance(content, bytes):
        with xopen(io.BytesIO(content), "rb", threads=0) as stream:
            yield stream
        return
    # By its number, since xopen would believe a name, and browsers leave .gz on what they have unpacked.
    with (
        content.open("rb", buffering=0) as file,
        open(file.fileno(), "rb", closefd=False) as nameless,
        xopen(nameless, "rb", threads=0) as stream,
    ):
        yield stream


def read_bounded(stream: IO[bytes], name: str) -> bytes:
    data = io.BytesIO()
    while data.write(stream.read(_CHUNK)):
        check_size(data.tell(), name)
    return data.getvalue()


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name}: past the limit of {MAX_BYTES >> 30} GiB for one file, uncompressed")


def unreadable(name: str, error: Exception) -> InputError:
    """For anything raised while reading: each decompressor and kind of archive has exceptions of its own."""
    if isinstance(error, InputError):
        return error
    return InputError(f"{name}: {getattr(error, 'strerror', None) or f'damaged or truncated ({error})'}")
