"""A file's id: its name without endings and, where another file has that too, with what tells them apart."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ccframe.model import Map

COMPRESSION = r"(?i:\.(gz|xz|bz2|zst))?"
STRUCTURE = re.compile(rf"\.(cif|bcif|pdb|ent|pqr){COMPRESSION}$")
MAP = re.compile(rf"\.(rr|npy|npz|map|mat|con|pkl|psicov|stage[12]){COMPRESSION}$")
# An ending looks like a word. The ".1" of a SCOPe id and the ".A" of a chain do not.
_ENDINGS = re.compile(rf"(?<=.)(\.pdbnum)?(\.([a-z][a-z0-9]+|[A-Z]{{3}}|RR))?{COMPRESSION}$")
_ARCHIVE_ENDINGS = re.compile(rf"(?<=.)(\.result)?\.(zip|tgz|tar){COMPRESSION}$")

Folder = tuple[str, ...]


def id_of(name: str) -> str:
    return _ENDINGS.sub("", os.path.split(name)[1], count=1)


def distinct_ids(names: Iterable[str]) -> dict[str, str]:
    """By name, for the files that share their `id_of` with another: protein1_ranked_0, or model.cif."""
    sharing = defaultdict(list)
    for name in names:
        sharing[id_of(name)].append(name)
    taken = dict.fromkeys(sharing, 1)
    ids: dict[str, str] = {}
    for id, group in sharing.items():
        if len(group) == 1:
            continue
        folders = {name: Path(os.path.normpath(Path(name).absolute())).parent.parts[1:] for name in group}
        files = defaultdict(set)
        for name, folder in folders.items():
            files[folder].add(os.path.split(name)[1])
        distinct = sorted(files)
        del taken[id]
        of_file = {}
        for folder, telling in zip(distinct, _telling_parts(distinct), strict=True):
            main = _main_file(files[folder])
            for file in sorted(files[folder]):
                parts = *(_ARCHIVE_ENDINGS.sub("", part) for part in telling), id if file == main else file
                of_file[folder, file] = claim("_".join(parts), taken)
        ids |= {name: of_file[folder, os.path.split(name)[1]] for name, folder in folders.items()}
    return ids


def claim(id: str, taken: dict[str, int]) -> str:
    """The id or, if that is taken, the first of id_2, id_3... that is not."""
    own = id
    while own in taken:
        taken[id] += 1
        own = f"{id}_{taken[id]}"
    taken[own] = 1
    return own


class Ids:
    """Those that a command has given out. A chain of x.pdb and a record may both ask for x_A."""

    def __init__(self) -> None:
        self.taken: dict[str, int] = {}
        self._given: dict[tuple[str, str], str] = {}

    def of(self, id: str, source: str) -> str:
        """The same again for the same source, since a file may be named twice."""
        if (id, source) not in self._given:
            self._given[id, source] = claim(id, self.taken)
        return self._given[id, source]

    def distinct(self, maps: list[Map]) -> list[Map]:
        owns = (self.of(protein.id, protein.source) for protein in maps)
        return [each if each.id == id else replace(each, id=id) for each, id in zip(maps, owns, strict=True)]


def _main_file(files: set[str]) -> str | None:
    """The one that keeps their stem, so that a structure's id does not depend on the notes beside it."""
    first, *others = list(filter(STRUCTURE.search, files)) or list(filter(MAP.search, files)) or files
    return None if others else first


def _telling_parts(folders: list[Folder]) -> list[Folder]:
    """The fewest parts at the ends of these paths that tell them apart, less those that all end in."""
    if len(folders) == 1:
        return [()]
    while all(folders) and len({folder[-1] for folder in folders}) == 1:
        folders = [folder[:-1] for folder in folders]
    depth = 1
    while len({folder[-depth:] for folder in folders}) < len(folders):
        depth += 1
    return [folder[-depth:] for folder in folders]
