"""A file's id: its name without endings and, where another folder has that name too, with its folder's."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

COMPRESSION = r"(?i:\.(gz|xz|bz2|zst))?"
# An ending looks like a word. The ".1" of a SCOPe id and the ".A" of a chain do not.
_ENDINGS = re.compile(rf"(?<=.)(\.pdbnum)?(\.([a-z][a-z0-9]+|[A-Z]{{3}}|RR))?{COMPRESSION}$")
_ARCHIVE_ENDINGS = re.compile(rf"(?<=.)(\.result)?\.(zip|tgz|tar){COMPRESSION}$")

Folder = tuple[str, ...]


def id_of(name: str) -> str:
    return _ENDINGS.sub("", os.path.split(name)[1], count=1)


def distinct_ids(names: Iterable[str]) -> dict[str, str]:
    """By name, for the files that share their `id_of` with one in another folder: protein1_ranked_0."""
    sharing = defaultdict(list)
    for name in names:
        sharing[id_of(name)].append(name)
    taken = set(sharing)
    ids: dict[str, str] = {}
    for id, group in sharing.items():
        if len(group) == 1:
            continue
        folders = {name: Path(os.path.normpath(Path(name).absolute())).parent.parts[1:] for name in group}
        if len(distinct := sorted(set(folders.values()))) == 1:
            continue
        taken.remove(id)
        of_folder = {}
        for folder, telling in zip(distinct, _telling_parts(distinct), strict=True):
            plain = "_".join([*(_ARCHIVE_ENDINGS.sub("", part) for part in telling), id])
            of_folder[folder], count = plain, 1
            while of_folder[folder] in taken:
                count += 1
                of_folder[folder] = f"{plain}_{count}"
            taken.add(of_folder[folder])
        ids |= {name: of_folder[folder] for name, folder in folders.items()}
    return ids


def _telling_parts(folders: list[Folder]) -> list[Folder]:
    """The fewest parts at the ends of these paths that tell them apart, less those that all end in."""
    while all(folders) and len({folder[-1] for folder in folders}) == 1:
        folders = [folder[:-1] for folder in folders]
    depth = 1
    while len({folder[-depth:] for folder in folders}) < len(folders):
        depth += 1
    return [folder[-depth:] for folder in folders]
