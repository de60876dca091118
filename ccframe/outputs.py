"""Writes a file whole or not at all, and never over an input."""

from __future__ import annotations

import errno
import os
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO, TextIO

from ccframe.model.errors import OptionError

PathLike = str | os.PathLike[str]
Destination = PathLike | TextIO | None
"""A path, an open text stream, or None for stdout."""

INDEX_START, _LIBRARY_START = b"SQLite format 3", b"\x89HDF"
# These stand for a stream that is already open, even where the shell has sent it to a plain file.
_OPEN_STREAM = re.compile(r"/dev/(stdout|stderr|fd/)|/proc/")


class Inputs:
    """Files, and all the files in folders, known by what they are and not by how they were named."""

    def __init__(self, paths: Iterable[PathLike | None]) -> None:
        self._unvisited: list[Path] = []
        self._visited: dict[tuple[int, int], Path] = {}
        self._finders: list[Callable[[str], Iterable[Path]]] = []
        self.add(paths)

    def add_finder(self, finder: Callable[[str], Iterable[Path]]) -> None:
        """For inputs that are too many to list: it is asked for those that have an output's name."""
        self._finders.append(finder)

    def add(self, paths: Iterable[PathLike | None]) -> None:
        self._unvisited += map(Path, filter(None, paths))

    def find(self, file: Path) -> Path | None:
        """The input that `file` is. Folders are walked only now, since most outputs are new files."""
        for name in {file.name, file.resolve().name}:
            self._unvisited += (path for finder in self._finders for path in finder(name))
        while self._unvisited:
            path = self._unvisited.pop()
            with suppress(OSError, ValueError):
                # A member of an archive is named by the archive's path and then its own.
                path = next(filter(Path.is_file, path.parents), path)
                if self._visited.setdefault(_identity(path), path) is path and path.is_dir():
                    self._unvisited += (child for child in path.iterdir() if not child.name.startswith("."))
        return self._visited.get(_identity(file))


_protected: ContextVar[tuple[Inputs, ...]] = ContextVar("protected", default=())


@contextmanager
def protecting(paths: Iterable[PathLike | None] = ()) -> Iterator[Inputs]:
    """Within the block, nothing is written over these files, or over a file in these folders."""
    inputs = Inputs(paths)
    token = _protected.set((*_protected.get(), inputs))
    try:
        yield inputs
    finally:
        _protected.reset(token)


def refuse_input(path: PathLike) -> None:
    """Raise OptionError if writing to `path` would replace a protected file."""
    if Path(path).is_file():
        for inputs in _protected.get():
            if found := inputs.find(Path(path)):
                raise OptionError(f"that would overwrite {found}, which is an input; name another output")


@contextmanager
def replacing(path: PathLike, *, wait: bool = False) -> Iterator[Path]:
    """Yield a hidden draft's path. The draft takes the place of `path` only if the block ends well.

    Its folder's name is always the same, so that the next writer clears what a killed one left.
    While another is at work, this one waits or is refused.
    """
    import filelock

    refuse_input(path)
    target = Path(os.path.realpath(path))  # a link keeps pointing at the output
    folder = target.with_name(f".{target.name[:50]}.{zlib.crc32(os.fsencode(target.name)):08x}.partial")
    draft = folder / "draft"
    with _naming(path, folder), ExitStack() as stack:
        if target.exists() and not os.access(target, os.W_OK):  # a rename would not ask
            raise OSError(errno.EACCES, "")
        folder.mkdir(exist_ok=True)  # the lock would make missing parents too
        try:
            stack.enter_context(filelock.FileLock(folder / "lock", timeout=-1 if wait else 0))
        except filelock.Timeout:
            raise OptionError(f"{path} is being written by another process") from None
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        draft.unlink(missing_ok=True)
        yield draft
        refuse_input(path)  # inputs that are read lazily are known only by now
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def writing(path: PathLike) -> Iterator[BinaryIO]:
    """A binary stream that becomes the file at `path` when the block ends well, or else a pipe or device."""
    path = Path(path)
    if _OPEN_STREAM.match(str(path)) or (path.exists() and not path.is_file()):
        with _naming(path, path), path.open("ab") as stream:
            yield stream
        return
    if start_of(path).startswith((INDEX_START, _LIBRARY_START)):
        raise OptionError(f"{path} is a library or a results index; name another file to write")
    with replacing(path) as draft, draft.open("xb") as stream:
        yield stream


def start_of(path: Path) -> bytes:
    """A plain file's first bytes, which tell a library or an index. Nothing for a pipe or a folder."""
    if not path.is_file():
        return b""
    with path.open("rb") as stream:
        return stream.read(16)


def save(pieces: Iterable[str], file: Destination) -> None:
    """Write text, each piece as it comes."""
    if isinstance(file, str | os.PathLike):
        with writing(file) as stream:
            for piece in pieces:
                stream.write(piece.encode())
                stream.flush()
    else:
        for piece in pieces:
            print(piece, end="", file=file or sys.stdout, flush=True)


@contextmanager
def _naming(path: PathLike, opened: Path) -> Iterator[None]:
    """A full disk names no file, and a draft's name would mean nothing to the user."""
    try:
        yield
    except OSError as error:
        if error.errno and str(error.filename or opened).startswith(str(opened)):
            cause = f"cannot be written: {os.strerror(error.errno)}"
            raise OSError(error.errno, cause, os.fspath(path)) from error
        raise


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
