"""Finds the files in what the user names: files, pipes, folders and archives."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import IO

from ccframe.inputs.archives import is_hidden, members
from ccframe.inputs.databases import Databases, Found
from ccframe.inputs.ids import distinct_ids, id_of
from ccframe.inputs.side_files import BUNDLE, SEQUENCES, side_files
from ccframe.inputs.streams import check_size, decompressed, read_bounded, unreadable
from ccframe.model import InputError
from ccframe.plugin import Source

PathLike = str | os.PathLike[str]

_log = logging.getLogger("ccframe")


@dataclass(frozen=True)
class InputFile:
    """A file that has been found but not yet decompressed. It is cheap to send to a worker."""

    name: str  # a path, or an archive's path and then its member's
    content: Path | bytes | InputError = field(repr=False)
    distinct_id: str = ""  # where another file has its name, or its stem
    is_whole_source: bool = False  # its error is a mistyped path or a cut archive, so many files may be lost

    @property
    def id(self) -> str:
        return self.distinct_id or id_of(self.name)

    def read(self) -> Source:
        with self.open() as stream:
            if isinstance(self.content, Path):
                check_size(self.content.stat().st_size, self.name)
            return Source(self.id, self.name, read_bounded(stream, self.name), _bundle_chains(self.name))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The decompressed bytes as a stream, of any size."""
        if isinstance(self.content, InputError):
            raise self.content
        try:
            with decompressed(self.content) as stream:
                yield stream
        except Exception as error:
            raise unreadable(self.name, error) from error


def iter_sources(
    paths: PathLike | Iterable[PathLike],
    include: str = "*",
    *,
    maps_first: bool = False,
    databases: Databases | None = None,
) -> Iterator[InputFile]:
    """The files whose names match `include`: folders by name, archives as they are stored.

    Files of one name in different folders get distinct ids, and what only goes with a folder's proteins is
    passed over; with `maps_first`, so is every file of sequences beside structures or maps.
    With `databases`, such a one gives its entries in place of its files.
    It never raises. What cannot be reached comes as a file whose `read` says why.
    """
    listing = _Listing(paths, include, maps_first, databases)
    ids = distinct_ids(listing.names)
    if listing.passed_over:
        # An unconfigured Python shows only warnings, and sequences must not go unseen.
        sequences = set(filter(SEQUENCES.search, listing.passed_over))
        _log.log(
            logging.WARNING if sequences and not _log.isEnabledFor(logging.INFO) else logging.INFO,
            "%s%s: passed over, as going with the proteins beside it; name a file to have it read",
            min(sequences or listing.passed_over),
            f" and {len(listing.passed_over) - 1:,} more" * (len(listing.passed_over) > 1),
        )
    for entry in listing.entries:
        if isinstance(entry, InputFile):
            yield entry
        elif isinstance(entry, Found):
            yield from _entries(entry, listing)
        elif str(entry) not in listing.passed_over:
            yield from _files(entry, listing, ids) if entry.is_file() else [_pipe(entry, ids)]


def find_again(names: Iterable[str]) -> dict[str, InputFile]:
    """The files and members of archives that had these names and are still there. An archive is read once."""
    wanted: dict[Path, set[str]] = {}
    for name in names:
        with suppress(StopIteration, OSError, ValueError):
            path = next(filter(Path.is_file, [Path(name), *Path(name).parents]))
            wanted.setdefault(path, set()).add(name)
    files = {}
    for path, own in wanted.items():
        with suppress(Exception):
            for name, content in islice((member for member in members(path) if member[0] in own), len(own)):
                files[name] = InputFile(name, content())
    return files


def _bundle_chains(name: str) -> tuple[tuple[str, str], ...]:
    """The PDB divides a large entry among files with chains of one letter, and lists their own ids beside."""
    if bundle := BUNDLE.search(name):
        for file in find_again([f"{name[: bundle.start()]}-chain-id-mapping.txt"]).values():
            _, _, rest = file.read().text.partition(f"{bundle['file']}:")
            return tuple(re.findall(r"(?m)^[ \t]*(\S)[ \t]+(\S+)[ \t]*$", rest.partition(":")[0]))
    return ()


class _Listing:
    """All names, known before any file is read, so that ids do not depend on order or on shards."""

    def __init__(
        self,
        paths: PathLike | Iterable[PathLike],
        include: str,
        maps_first: bool,
        databases: Databases | None,
    ) -> None:
        given = list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
        self.include = include
        self.entries: list[Path | InputFile | Found] = []
        for path in given:
            named = databases and databases.named(path)
            self.entries += [named] if named else list(_walk(path, frozenset())) or [_empty(path)]
        names = [_names(entry) for entry in self.entries]
        self.owners = databases.among(chain.from_iterable(names)) if databases else {}
        if self.owners:
            self.entries = list(self._with_databases(names))
        found = (name for own in names for name in own if name not in self.owners)
        unreachable = {entry.name for entry in self.entries if isinstance(entry, InputFile)}
        included = [name for name in found if self.includes(name) and name not in unreachable]
        self.passed_over = side_files(included, maps_first) - set(map(str, given))
        self.names = [name for name in included if name not in self.passed_over]

    def _with_databases(self, names: list[list[str]]) -> Iterator[Path | InputFile | Found]:
        """Each stands once, where its first file did."""
        seen: dict[str, Found] = {}
        for entry, own in zip(self.entries, names, strict=True):
            for found in filter(None, map(self.owners.get, own)):
                if found.prefix not in seen:
                    yield seen.setdefault(found.prefix, found)
            if not all(name in self.owners for name in own):
                yield entry

    def includes(self, name: str) -> bool:
        return self.include == "*" or fnmatchcase(Path(name).name, self.include)


def _walk(path: Path, ancestors: frozenset[Path]) -> Iterator[Path | InputFile]:
    """Files and pipes, and what cannot be reached."""
    try:
        if path.is_file():
            yield path
        elif path.is_dir():
            if (real := path.resolve()) not in ancestors:  # a link may lead back up
                for name in sorted(child.name for child in path.iterdir()):
                    if not is_hidden(name):
                        yield from _walk(path / name, ancestors | {real})
        elif ancestors:
            raise InputError(f"{path}: a broken link, or not a regular file")
        else:
            path.stat()
            yield path
    except (OSError, ValueError, InputError) as error:
        is_missing = not ancestors and isinstance(error, FileNotFoundError | NotADirectoryError)
        yield InputFile(str(path), unreadable(str(path), error), is_whole_source=is_missing)


def _empty(path: Path) -> InputFile:
    return InputFile(str(path), InputError(f"{path}: there are no files in it"))


def _names(path: Path | InputFile | Found) -> list[str]:
    if not isinstance(path, Path):
        return path.names if isinstance(path, Found) else [path.name]
    if not path.is_file():
        return [str(path)]
    status = path.stat()
    return _member_names(path, (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=4096)
def _member_names(path: Path, _version: tuple[int, ...]) -> list[str]:
    names = []
    with suppress(Exception):  # it is reported in its turn
        for name, _ in members(path):
            names.append(name)
    return names or [str(path)]


def _files(path: Path, listing: _Listing, ids: dict[str, str]) -> Iterator[InputFile]:
    name = ""
    try:
        for name, read in members(path):
            if listing.includes(name) and name not in listing.passed_over and name not in listing.owners:
                content: Path | bytes | InputError
                try:
                    content = read()
                except Exception as error:
                    content = unreadable(name, error)
                yield InputFile(name, content, ids.get(name, ""))
    except Exception as error:
        yield InputFile(str(path), unreadable(str(path), error), is_whole_source=bool(name))
    else:
        if not name:
            yield _empty(path)


def _entries(database: Found, listing: _Listing) -> Iterator[InputFile]:
    try:
        for name, data in database.entries():
            if listing.includes(name):
                yield InputFile(f"{database.prefix}/{name}", data, name)
    except Exception as error:
        yield InputFile(database.prefix, unreadable(database.prefix, error), is_whole_source=True)


def _pipe(path: Path, ids: dict[str, str]) -> InputFile:
    try:
        with path.open("rb") as pipe:
            return InputFile(str(path), read_bounded(pipe, str(path)), ids.get(str(path), ""))
    except (OSError, InputError) as error:
        return InputFile(str(path), unreadable(str(path), error))
