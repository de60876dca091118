"""The files that a library or a results index was made from, so that no output replaces one."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from ccframe.model import StoreError
from ccframe.outputs import INDEX_START, start_of
from ccframe.store.index import Index
from ccframe.store.library import Library

Origins = Callable[[str], Iterator[Path]]
"""Given a file's name, where such a file may be that went into a store. They are too many to visit all."""


def origins_of(path: Path) -> list[Origins]:
    """Nothing for a missing or damaged store, which its command will make or refuse."""
    with suppress(StoreError, OSError):
        return _queries(path) if start_of(path).startswith(INDEX_START) else [_templates(Library(path))]
    return []


def _templates(library: Library) -> Origins:
    """Their paths are as typed, so they are sought from here and from the library's folder."""
    sources = library.maps.sources

    def named(name: str) -> Iterator[Path]:
        pattern = re.escape(name.encode(errors="backslashreplace"))
        places = [match.start() for match in re.finditer(pattern, sources.pieces.rows.data)]
        for source in sources.take(np.searchsorted(sources.pieces.offsets, places, "right") - 1):
            yield from (Path(source), library.path.parent / source)

    return named


def _queries(path: Path) -> list[Origins]:
    """Of a folder only the files that were searched count, since outputs may lie among them."""
    with closing(Index(path)) as index, index.reading() as connection:
        runs = [dict(row) for row in connection.execute("SELECT * FROM runs")]
        given = {Path(file) for run in runs for file in json.loads(run.get("files") or run["inputs"])}
        libraries = {Path(each["path"]) for run in runs for each in json.loads(run["libraries"])}
        sources = {source for (source,) in connection.execute("SELECT source FROM queries")}
    folders = set(filter(Path.is_dir, given))
    bases = {base for folder in folders for base in (folder, *folder.parents)}  # where the commands ran

    def named(name: str) -> Iterator[Path]:
        yield from given - folders
        yield from (base / source for source in sources if name in source for base in bases)

    return [named, *(each for library in libraries for each in origins_of(library))]
