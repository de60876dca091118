"""The members of tar and zip archives, which are read without unpacking."""

from __future__ import annotations

import tarfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from ccframe.inputs.ids import STRUCTURE
from ccframe.inputs.streams import check_size, decompressed, read_bounded
from ccframe.model import InputError

Member = tuple[str, Callable[[], Path | bytes]]
"""A name, and what gives its content until the next member is asked for."""


def members(path: Path) -> Iterator[Member]:
    """The files in an archive as they are stored, named by its path and theirs; or else the file itself."""
    head = b""
    # To open each of half a million models for this would hold up the first of them for a minute.
    if not STRUCTURE.search(path.name):
        with decompressed(path) as stream:
            head = stream.read(tarfile.BLOCKSIZE)
    if is_tar(head):
        yield from _tar_members(path)
    elif head.startswith(b"PK") and zipfile.is_zipfile(path) and not _is_one_document(path):
        yield from _zip_members(path)
    else:
        yield str(path), lambda: path


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def is_hidden(name: str) -> bool:
    return any(part == "__MACOSX" or (part[0] == "." and part != "..") for part in PurePosixPath(name).parts)


def _is_one_document(path: Path) -> bool:
    """NumPy's bundles, PyTorch's files and workbooks are zip files too."""
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if path.suffix.lower() != ".zip" and names and all(name.endswith(".npy") for name in names):
        return True
    return any(name.endswith(("/data.pkl", "[Content_Types].xml")) for name in names)


def _tar_members(path: Path) -> Iterator[Member]:
    def content(member: tarfile.TarInfo, name: str) -> bytes:
        check_size(member.size, name)
        opened = archive.extractfile(member) if member.isfile() or member.islnk() else None
        if opened is None:
            raise InputError(f"{name}: a link, or not a regular file")
        return opened.read()

    seen: Counter[PurePosixPath] = Counter()
    with decompressed(path) as stream:
        goes_on = True
        while goes_on:
            with tarfile.open(fileobj=stream, mode="r:") as archive:
                for member in archive:
                    if not member.isdir() and not is_hidden(member.name):
                        seen[own := PurePosixPath(member.name)] += 1
                        # A name that comes again gets a folder, as if it had been unpacked apart.
                        name = f"{path}/{own}" if seen[own] == 1 else f"{path}/{seen[own]}/{own}"
                        yield name, partial(content, member, name)
                goes_on = _seek_next_tar(stream, archive.offset)


def _seek_next_tar(stream: IO[bytes], end: int) -> bool:
    """Whether another follows, as after `cat a.tar b.tar`.

    tarfile takes a cut or damaged header for the end and, with `ignore_zeros`, passes over it in silence.
    """
    stream.seek(end)
    if (block := stream.read(tarfile.BLOCKSIZE)) != bytes(tarfile.BLOCKSIZE):
        raise EOFError("the archive ends too soon")
    while block and not block.strip(b"\0"):
        block = stream.read(tarfile.BLOCKSIZE)
    if block:
        stream.seek(stream.tell() - len(block))
    return bool(block)


def _zip_members(path: Path) -> Iterator[Member]:
    def content(member: zipfile.ZipInfo, name: str) -> bytes:
        check_size(member.file_size, name)
        with archive.open(member) as opened:
            return read_bounded(opened, name)

    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.is_dir() and not is_hidden(member.filename):
                name = f"{path}/{member.filename}"
                yield name, partial(content, member, name)
