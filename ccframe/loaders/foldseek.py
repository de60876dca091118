"""Foldseek's databases. The chains that were one file become one entry, which `FoldseekLoader` reads."""

from __future__ import annotations

import json
import logging
import re
import struct
from collections.abc import Iterator, Set
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np

from ccframe.loaders.chains import beta_carbons
from ccframe.model import InputError, Map
from ccframe.model.map import MAX_LENGTH, check_length
from ccframe.model.numbering import numbering_of
from ccframe.plugin import Database, DatabaseFormat, Entry, Loader, LoadOptions, Records, Source

_SIGNATURE = b"Foldseek entry\n"  # then a line of JSON about the chains, then their coordinates
_DERIVED = re.compile(r"(_seq|_ss|_ca|_h|_gpu|_pad|_padded)+$")  # databases that Foldseek makes from another
_CATH_DOMAIN = re.compile(r"af_\w+_(\d+(?:\.\d+){3})")
_PAIR = np.dtype([("key", "<u4"), ("value", "<u4")])
_BINARY_MAPPING = bytes([19, 0, 23, 12, 1])
_NODE = np.dtype(
    [("number", "<i4"), ("taxon", "<i4"), ("parent", "<i4"), ("rank", "<u8"), ("name", "<u8")], True
)

_log = logging.getLogger("ccframe")


class Foldseek(DatabaseFormat):
    """Foldseek's databases, clustered or not."""

    name = "foldseek"
    endings = (
        r"(_(seq|ss|ca|h|clu|aln|mapping|taxonomy|profile|fcz|id|gpu|pad|padded))*"
        r"(\.(\d+|idx|index|dbtype|lookup|source|version|md5sum))*"
    )

    def prefixes(self, names: Set[str]) -> list[str]:
        headed = {name.removesuffix("_h.index") for name in names if name.endswith("_h.index")}
        return sorted(
            prefix
            for prefix in headed
            if f"{prefix}.index" in names
            and not (_DERIVED.search(prefix) and _DERIVED.sub("", prefix) in headed)
        )

    def reads(self, ending: str, options: LoadOptions) -> bool:
        members = "(_seq)?" * options.cluster_members
        parts = rf"{members}(_h|_ca|_mapping|_taxonomy)?(\.(\d+|index|dbtype|lookup|source))?"
        return ending == "_seq.index" or bool(re.fullmatch(parts, ending))

    def entries(self, database: Database, options: LoadOptions) -> Iterator[Entry]:
        part = "_seq" if options.cluster_members and "_seq.index" in database.files else ""
        if f"{part}_ca.index" not in database.files:
            raise InputError(
                f"{database.prefix} has no coordinates ({part}_ca), as when one is made from sequences; "
                "make it from structures, or give the sequences as FASTA"
            )
        letters, headers, coordinates = (Records(database, part + each) for each in ("", "_h", "_ca"))
        keys, taxonomy = letters.keys, _Taxonomy(database)
        if not part and "_seq.index" in database.files:
            _log.info(
                "%s is clustered: its %s representatives are read, and --cluster-members reads all %s",
                *(database.prefix, f"{len(keys):,}", f"{sum(1 for _ in database.open('_seq.index')):,}"),
            )
        groups, repeated = _looked_up(database, keys)
        files = _files_of_several(database, groups)
        taxa = _values(keys, _mapping(database, f"{part}_mapping"))

        def chain_at(row: int) -> tuple[tuple[int, str], dict[str, Any], bytes]:
            key = keys.item(row)
            name, description = [*_text(headers[key]).split(maxsplit=1), "", ""][:2]
            sequence, data = _text(letters[key]).upper(), coordinates[key]
            group, (stem, _, chain) = groups.item(row), name.rpartition("_")
            # A copy for GPUs may have other groups than its `.source`. A chain past the limit fails alone.
            if not stem.startswith(files.get(group, "")) or len(sequence) > MAX_LENGTH:
                stem = name
            if key in repeated:  # as of files in several folders
                stem, name = f"{group}_{stem}", f"{group}_{name}"
            about = {"id": name or str(key), "chain": chain, "description": description, "sequence": sequence}
            return (
                (group, stem),
                {**about, "bytes": len(data), "lineage": taxonomy.lineage(taxa.item(row))},
                data,
            )

        # The models of one file share a group, but not a stem.
        for (_, stem), rows in groupby(
            map(chain_at, np.argsort(groups, kind="stable")), lambda each: each[0]
        ):
            _, chains, data = zip(*rows, strict=True)
            name = stem if len(chains) > 1 else chains[0]["id"]
            yield Entry(name, b"".join([_SIGNATURE, json.dumps(chains).encode(), b"\n", *data]))


def _text(data: bytes) -> str:
    return data.decode(errors="replace").strip("\0 \t\r\n")


def _looked_up(database: Database, keys: np.ndarray) -> tuple[np.ndarray, set[int]]:
    """Each key's file as a number, and the keys whose name an earlier one has."""
    alone = keys.astype(np.int64)
    if ".lookup" not in database.files:
        return alone, set()
    names = np.fromiter(
        (hash(line.partition(b"\t")[2].partition(b"\t")[0]) for line in database.open(".lookup")), np.int64
    )
    is_first = np.zeros(len(names), bool)
    is_first[np.unique(names, return_index=True)[1]] = True
    lines = zip(database.open(".lookup"), is_first, strict=True)
    repeated = {int(line.partition(b"\t")[0]) for line, first in lines if not first and line.strip()}
    groups = _values(keys, database.numbers(".lookup", _PAIR, (0, 2)), absent=-1)
    return np.where(groups < 0, groups.max(initial=0) + 1 + alone, groups), repeated


def _files_of_several(database: Database, groups: np.ndarray) -> dict[int, str]:
    """The names, without endings, of the files that gave several chains."""
    numbers, sizes = np.unique(groups, return_counts=True)
    if not (wanted := set(numbers[sizes > 1].tolist())) or ".source" not in database.files:
        return {}
    rows = (_text(line).partition("\t") for line in database.open(".source") if line.strip())
    return {int(number): name.partition(".")[0] for number, _, name in rows if int(number) in wanted}


def _mapping(database: Database, ending: str) -> np.ndarray:
    if ending not in database.files:
        return np.empty(0, _PAIR)
    if (stream := database.open(ending)).read(len(_BINARY_MAPPING)) == _BINARY_MAPPING:
        return np.sort(np.frombuffer(stream.read(), _PAIR), order="key")
    return database.numbers(ending, _PAIR, (0, 1))


def _values(keys: np.ndarray, pairs: np.ndarray, absent: int = 0) -> np.ndarray:
    if not len(pairs):
        return np.full(len(keys), absent)
    found = pairs[pairs["key"].searchsorted(keys).clip(max=len(pairs) - 1)]
    return np.where(found["key"] == keys, found["value"].astype(np.int64), absent)


class _Taxonomy:
    """NCBI's tree, as MMseqs2 stores it."""

    def __init__(self, database: Database) -> None:
        self.lineage = lru_cache(maxsize=1 << 16)(self._lineage)
        self._node_of = np.empty(0, np.int32)
        if "_taxonomy" not in database.files:
            return
        stream = database.open("_taxonomy")
        version, count, highest = struct.unpack("<iQi", stream.read(16))
        if version != 2:
            raise InputError(
                f"{database.prefix}_taxonomy is of version {version}, not 2; remove it to do without"
            )
        self._nodes = np.frombuffer(stream.read(count * _NODE.itemsize), _NODE)
        self._node_of = np.frombuffer(stream.read(4 * (highest + 1)), "<i4")
        stream.seek(4 * count * (5 + 2 * (2 * count).bit_length()), 1)  # tables for common ancestors
        size, _, strings = struct.unpack("<QII", stream.read(16))
        self._texts, self._starts = stream.read(size), np.frombuffer(stream.read(4 * strings), "<u4")

    def _lineage(self, taxon: int) -> list[tuple[int, str]]:
        """It and those above it, each with its name."""
        names = {taxon: ""} if taxon else {}
        while 0 < taxon < len(self._node_of) and self._node_of[taxon] >= 0:
            *_, parent, _, name = self._nodes[self._node_of[taxon]].tolist()
            start = self._starts.item(name)
            names[taxon] = _text(self._texts[start : self._texts.index(0, start)])
            if parent in names:  # the root is its own
                break
            taxon = parent
        return list(names.items())


class FoldseekLoader(Loader):
    """An entry of a Foldseek database."""

    name = "foldseek"

    def recognise(self, source: Source) -> int:
        return 90 if source.data.startswith(_SIGNATURE) else 0

    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        line, _, data = source.data.removeprefix(_SIGNATURE).partition(b"\n")
        chains, maps, start = json.loads(line), [], 0
        for chain in chains:
            sequence, own = chain["sequence"], data[start : (start := start + chain["bytes"])]
            check_length(len(sequence), source.name)
            if not re.fullmatch("[A-Z]+", sequence) or len(own) < 6 * len(sequence) + 6:
                raise source.error(f"the letters or the coordinates of {chain['id']} are damaged")
            ca, label = _alpha_carbons(own, len(sequence)), _CATH_DOMAIN.fullmatch(chain["id"])
            cb, notes = beta_carbons(sequence, ca)
            (taxid, taxname), *above = list(map(tuple, chain["lineage"])) or [(None, "")]
            numbers = np.arange(1, len(ca) + 1)
            maps.append(
                Map(
                    chain["id"],
                    "coordinates",
                    ca,
                    cb,
                    sequence=sequence,
                    numbering=numbering_of(numbers, chain["chain"].encode()) if len(chains) > 1 else None,
                    format="Foldseek database, CA only",
                    label=label and label[1],
                    notes=notes,
                    description=chain["description"],
                    taxid=taxid,
                    taxname=taxname,
                    lineage=tuple(above),
                )
            )
        return maps


def _alpha_carbons(data: bytes, length: int) -> np.ndarray:
    """All x, all y, all z: as float32, or each as a start and then steps in thousandths of an Å."""
    if len(data) >= 12 * length:
        return np.frombuffer(data, "<f4", 3 * length).reshape(3, length).T
    axes = np.frombuffer(data, [("start", "<i4"), ("steps", "<i2", (length - 1,))], 3)
    return np.column_stack([axes["start"], axes["steps"]]).cumsum(axis=1).T.astype(np.float32) / np.float32(
        1000
    )
