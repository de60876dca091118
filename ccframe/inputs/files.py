"""Walks files, folders and archives, and undoes compression, all without writing anything."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ccframe.model import InputError
from ccframe.plugin import Source
from ccframe.plugin.loader import MAX_BYTES

_CHUNK = 16 << 20
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    b"BZh": bz2.open,
}
# zipfile raises RuntimeError for a member that is encrypted, or compressed in a way that it lacks.
_READ_ERRORS = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)
_ARCHIVE_ERRORS = (*_READ_ERRORS, tarfile.TarError, zipfile.BadZipFile)
# An ending looks like a word. The ".1" of a SCOPe id and the ".A" of a chain do not.
_ENDINGS = re.compile(r"(?<=.)(\.pdbnum)?(\.([a-z][a-z0-9]+|[A-Z]{3}|RR))?(?i:\.(gz|xz|bz2))?$")

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class InputFile:
    """A file that has been found but not yet decompressed. It is cheap to send to a worker."""

    name: str  # a path, or an archive's path and then its member's
    content: Path | bytes | InputError = field(repr=False)

    @property
    def id(self) -> str:
        """The file's name without its format and compression endings."""
        return _ENDINGS.sub("", PurePosixPath(self.name).name, count=1)

    def read(self) -> Source:
        if isinstance(self.content, InputError):
            raise self.content
        try:
            with self._open() as raw:
                return Source(self.id, self.name, _read_within_limit(raw, self.name))
        except _READ_ERRORS as error:
            raise _unreadable(self.name, error) from error

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The decompressed bytes as a stream, of any size."""
        if isinstance(self.content, InputError):
            raise self.content
        try:
            with self._open() as raw:
                yield _decompressed(raw)
        except _READ_ERRORS as error:
            raise _unreadable(self.name, error) from error

    def _open(self) -> IO[bytes]:
        assert not isinstance(self.content, InputError)
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        _check_size(self.content.stat().st_size, self.name)
        return self.content.open("rb")


def iter_sources(paths: PathLike | Iterable[PathLike]) -> Iterator[InputFile]:
    """Every file in these files, folders and archives: folders by name, archives as they are stored.

    It never raises. What cannot be reached comes as a file whose `read` says why.
    """
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        found = False
        for file in _walk(path, frozenset()):
            found = True
            yield file
        if not found:
            yield InputFile(str(path), InputError(f"{path}: there are no files in it"))


def _walk(path: Path, ancestors: frozenset[Path]) -> Iterator[InputFile]:
    try:
        if path.is_file():
            yield from _unpack(path)
        elif path.is_dir():
            if (real := path.resolve()) not in ancestors:  # a link may lead back up
                for name in sorted(child.name for child in path.iterdir()):
                    if not _is_hidden(name):
                        yield from _walk(path / name, ancestors | {real})
        elif ancestors:
            raise InputError(f"{path}: a broken link, or not a regular file")
        else:
            with path.open("rb") as pipe:
                data = pipe.read(_CHUNK)
                while len(data) <= MAX_BYTES and (more := pipe.read(len(data))):
                    data += more
            _check_size(len(data), str(path))
            yield InputFile(str(path), data)
    except _ARCHIVE_ERRORS as error:
        yield InputFile(str(path), _unreadable(str(path), error))


def _unpack(path: Path) -> Iterator[InputFile]:
    with path.open("rb") as raw:
        stream = _decompressed(raw)
        head = stream.read(tarfile.BLOCKSIZE)
        stream.seek(0)
        if head[257:262] == b"ustar":
            yield from _tar_members(path, stream)
        elif head.startswith(b"PK") and zipfile.is_zipfile(stream) and not _is_one_document(path, stream):
            yield from _zip_members(path, stream)
        else:
            yield InputFile(str(path), path)


def _is_one_document(path: Path, stream: IO[bytes]) -> bool:
    """NumPy's bundles, PyTorch's files and workbooks are zip files too."""
    with zipfile.ZipFile(stream) as archive:
        names = archive.namelist()
    if path.suffix.lower() != ".zip" and names and all(name.endswith(".npy") for name in names):
        return True
    return any(name.endswith(("/data.pkl", "[Content_Types].xml")) for name in names)


def _tar_members(path: Path, stream: IO[bytes]) -> Iterator[InputFile]:
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            if member.isdir() or _is_hidden(member.name):
                continue
            name = f"{path}/{PurePosixPath(member.name)}"
            try:
                _check_size(member.size, name)
                opened = archive.extractfile(member) if member.isfile() or member.islnk() else None
                if opened is None:
                    raise InputError(f"{name}: a link, or not a regular file")
                yield InputFile(name, opened.read())
            except (InputError, KeyError) as error:
                yield InputFile(name, _unreadable(name, error))
        # tarfile takes a cut or damaged header for the end, and a checksum is only checked when reached.
        stream.seek(archive.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("the archive ends too soon")
        stream.read(_CHUNK)


def _zip_members(path: Path, stream: IO[bytes]) -> Iterator[InputFile]:
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            if member.is_dir() or _is_hidden(member.filename):
                continue
            name = f"{path}/{member.filename}"
            try:
                _check_size(member.file_size, name)
                with archive.open(member) as opened:
                    yield InputFile(name, opened.read(member.file_size + 1))
            except _ARCHIVE_ERRORS as error:
                yield InputFile(name, _unreadable(name, error))


def _is_hidden(name: str) -> bool:
    return any(part == "__MACOSX" or (part[0] == "." and part != "..") for part in PurePosixPath(name).parts)


def _decompressed(raw: IO[bytes]) -> IO[bytes]:
    magic = raw.read(6)
    raw.seek(0)
    return next((opener(raw) for start, opener in _DECOMPRESSORS.items() if magic.startswith(start)), raw)


def _read_within_limit(raw: IO[bytes], name: str) -> bytes:
    stored = raw.seek(0, io.SEEK_END)
    raw.seek(0)
    stream = _decompressed(raw)
    if stream is raw:
        return raw.read()
    data = stream.read(_CHUNK)
    if len(data) < _CHUNK:
        return data
    # Measure before keeping, so that a small file that expands without end takes no memory.
    while stream.read(_CHUNK):
        size = stream.tell()
        # Nor much time: well into a file, its rate of expansion foretells its size to within a quarter.
        _check_size(max(size, 0.8 * size * stored / raw.tell()) if size > 8 * _CHUNK else size, name)
    stream.seek(0)
    return stream.read()


def _check_size(size: float, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name}: past the limit of {MAX_BYTES >> 30} GiB for one file, uncompressed")


def _unreadable(name: str, error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    return InputError(f"{name}: {getattr(error, 'strerror', None) or f'damaged or truncated ({error})'}")
