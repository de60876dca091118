"""Foldcomp's compressed structures, alone and in its databases."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator, Set
from dataclasses import replace

import numpy as np

from ccframe import Map
from ccframe.plugin import (
    Database,
    DatabaseFormat,
    Entry,
    Loader,
    LoadOptions,
    Records,
    Source,
    default_registry,
    hookimpl,
)

API_VERSION = 1

_MAGIC = b"FCMP"
_HEADER = struct.Struct("<4xH6xB3xI4xI48x")  # residues, anchors, torsions of side chains, bytes of the title
# The torsions of each kind of residue, in Foldcomp's order: one for each atom beyond N, CA and C.
_TORSIONS = np.array([2, 8, 5, 5, 3, 6, 6, 1, 7, 5, 5, 6, 5, 8, 4, 3, 4, 11, 9, 4] + [0] * 12)
_ENDINGS = re.compile(r"(\.(fcz|pdb|cif|ent|gz))+$")


class FczLoader(Loader):
    """Foldcomp's .fcz files."""

    name = "fcz"

    def recognise(self, source: Source) -> int:
        return 80 if source.data.startswith(_MAGIC) else 0

    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        import foldcomp

        if not _is_whole(source.data):
            raise source.error("a damaged or truncated Foldcomp file")
        try:
            title, text = foldcomp.decompress(source.data)
        except (foldcomp.error, ValueError) as error:
            raise source.error(f"a damaged Foldcomp file ({error})") from error
        maps = default_registry().loaders["pdb"].load(replace(source, data=text.encode()), options)
        # Where the structure had no title, Foldcomp puts its file's name.
        description = "" if _ENDINGS.sub("", title) == source.id else title
        return [
            replace(each, description=description, format=each.format.replace("PDB", "Foldcomp"))
            for each in maps
        ]


def _is_whole(data: bytes) -> bool:
    """Foldcomp trusts the counts in a file, and crashes the process where they are wrong."""
    if len(data) < _HEADER.size:
        return False
    residues, anchors, torsions, title = _HEADER.unpack_from(data)
    backbone = _HEADER.size + 40 * anchors + title + 13
    if anchors < 2 or len(data) < backbone + 9 * residues + torsions + 8:
        return False
    places = np.frombuffer(data, "<i4", anchors, _HEADER.size)
    kinds = np.frombuffer(data, np.uint8, 8 * residues, backbone)[::8] >> 3
    are_in_order = places[0] == 0 and places[-1] == residues - 1 and (np.diff(places) >= 0).all()
    return bool(are_in_order and _TORSIONS[kinds].sum() == torsions)


class Foldcomp(DatabaseFormat):
    """Foldcomp's databases."""

    name = "foldcomp"
    endings = r"(\.(\d+|index|dbtype|lookup|source))?"

    def prefixes(self, names: Set[str]) -> list[str]:
        indexed = (name.removesuffix(".index") for name in names if name.endswith(".index"))
        return sorted(prefix for prefix in indexed if f"{prefix}.lookup" in names)

    def entries(self, database: Database, options: LoadOptions) -> Iterator[Entry]:
        records = Records(database)
        for line in filter(bytes.strip, database.open(".lookup")):
            key, name, *_ = line.decode(errors="replace").rstrip().split("\t")
            if int(key) in records:  # a subset keeps the whole database's list
                yield Entry(_ENDINGS.sub("", name), records[int(key)])


@hookimpl
def register_loaders(register: Callable[[Loader], None]) -> None:
    register(FczLoader())


@hookimpl
def register_databases(register: Callable[[DatabaseFormat], None]) -> None:
    register(Foldcomp())
