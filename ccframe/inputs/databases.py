"""Finds the databases among the files that the user named, and opens them, in an archive too."""

from __future__ import annotations

import posixpath
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from ccframe.inputs.streams import decompressed
from ccframe.model import InputError
from ccframe.plugin import Database, DatabaseFormat, Entry, LoadOptions, Registry


class Found(NamedTuple):
    format: DatabaseFormat
    prefix: str
    names: list[str]  # of all its files
    options: LoadOptions

    def entries(self) -> Iterator[Entry]:
        endings = {name: name.removeprefix(self.prefix) for name in self.names}
        wanted = [name for name in self.names if self.format.reads(endings[name], self.options)]
        with ExitStack() as stack:
            if archive := next(filter(Path.is_file, Path(self.prefix).parents), None):
                files = _unpacked(archive, wanted, stack)
            else:
                files = {name: stack.enter_context(Path(name).open("rb")) for name in wanted}
            database = Database(self.prefix, {endings[name]: file for name, file in files.items()})
            yield from self.format.entries(database, self.options)


class Databases(NamedTuple):
    """The formats to look for, and how to read them."""

    registry: Registry
    options: LoadOptions

    def among(self, names: Iterable[str]) -> dict[str, Found]:
        """By the names of their files."""
        left, owners = set(names), dict[str, Found]()
        for format in self.registry.databases.values():
            for prefix in format.prefixes(frozenset(left)):
                own = sorted(filter(re.compile(f"{re.escape(prefix)}(?:{format.endings})").fullmatch, left))
                owners |= dict.fromkeys(own, Found(format, prefix, own, self.options))
                left.difference_update(own)
        return owners

    def named(self, path: Path) -> Found | None:
        """The one that has this prefix."""
        try:
            if not path.with_name(f"{path.name}.index").is_file():
                return None
            beside = [str(each) for each in path.parent.iterdir() if each.name.startswith(path.name)]
        except (OSError, ValueError):
            return None
        return next((each for each in self.among(beside).values() if each.prefix == str(path)), None)


def _unpacked(path: Path, wanted: list[str], stack: ExitStack) -> Mapping[str, IO[bytes]]:
    """Into nameless files, which vanish with the process. A link is followed only to another of them."""
    files: dict[str, IO[bytes]] = {}
    links: dict[str, str] = {}
    for member, content in _members(path):
        if (name := f"{path}/{member}") not in wanted:
            continue
        if isinstance(content, str):
            links[name] = f"{path}/{posixpath.normpath(content)}"
            continue
        files[name] = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        try:
            shutil.copyfileobj(content, files[name], 1 << 20)
        except OSError as error:
            if not error.errno:  # the decompressor's
                raise
            cause = f"cannot be unpacked into {tempfile.gettempdir()}: {error.strerror}"
            raise InputError(f"{path} {cause}; set TMPDIR, or unpack it yourself") from error
    for _ in links:  # one may lead to another
        files |= {name: files[target] for name, target in links.items() if target in files}
    return files


def _members(path: Path) -> Iterator[tuple[PurePosixPath, IO[bytes] | str]]:
    """Each one's content, or where it points."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            for name in zipped.namelist():
                with zipped.open(name) as opened:
                    yield PurePosixPath(name), opened
        return
    with decompressed(path) as stream, tarfile.open(fileobj=stream, mode="r:", ignore_zeros=True) as archive:
        for member in archive:
            own = PurePosixPath(member.name)
            if member.issym() or member.islnk():
                yield own, str(own.parent / member.linkname) if member.issym() else member.linkname
            elif member.isfile() and (content := archive.extractfile(member)):
                yield own, content
        while stream.read(1 << 20):  # gzip's checksum is at the end
            pass
