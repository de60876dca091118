"""A library of templates. schemas/library.json describes the file."""

from __future__ import annotations

import bisect
import hashlib
import json
import operator
import os
from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ccframe.model import Classification, Map, MapSet, StoreError
from ccframe.model.alignment import offsets_of
from ccframe.model.classification import Taxonomy
from ccframe.model.mapset import KINDS
from ccframe.model.ragged import Chained, Ragged, Table, Texts, chained, encoded
from ccframe.plugin import Templates
from ccframe.plugin.templates import LARGE, Arrays
from ccframe.stats.calibration import is_unfounded
from ccframe.store.library_file import LibraryFile, arrays_of, slices_of, write_file
from ccframe.store.library_manifest import MANIFEST, Manifest
from ccframe.store.library_maps import PackedMaps
from ccframe.store.library_templates import (
    BY_MAP,
    WHOLE,
    ShardedTemplates,
    StoredTemplates,
    look_like_domains,
)

_ID_ORDER = "id_order"  # so that one id is found without reading all
_ENTRIES, _COPIES, _TAXA = "entry_offsets", "copies", "taxa"
NO_COPIES = np.empty((0, 2), np.int64)


class Entry(NamedTuple):
    """A structure whose chains are templates, all in one frame."""

    name: str
    templates: range  # their positions


class Library:
    """A library, opened for reading: `len(library)`, `library["d1mbaa_"]`, `library[0]`.

    It is one file, or a folder of such. It needs no closing, is safe to share between threads, and pickles as
    its path. Its data are read and verified when they are first used.
    """

    def __new__(cls, path: str | os.PathLike[str], **_: Any) -> Library:
        return object.__new__(ShardedLibrary if Path(path).is_dir() else cls)

    def __init__(self, path: str | os.PathLike[str], *, share: float = 1) -> None:
        self.path = Path(path)
        self._absolute_path = self.path.absolute()
        self.file = file = LibraryFile(self.path, share=share)
        self.modified = file.modified
        self._templates: dict[str | None, Templates] = {}
        try:
            self.content_hash: str = file.attributes["content_hash"]
            self.format_version: int = file.attributes["format_version"]
            self.maps, classes = _format_1(file) if self.format_version == 1 else _later_format(file)
            self._labels, named, names = (Texts(classes[name]) for name in ("labels", "named", "names"))
            self.classification = Classification(
                file.attributes["scheme"],
                _TextsByText(self.maps.ids, self._labels),
                _TextsByText(named, names),
            )
        except KeyError as error:
            raise file.damaged(f"{error.args[0]} is missing") from error

    @property
    def shards(self) -> Sequence[Library]:
        """Its files, each as a library."""
        return [self]

    @cached_property
    def starts(self) -> np.ndarray:
        """The position of each shard's first template, and then their number."""
        return offsets_of([len(shard) for shard in self.shards])

    @cached_property
    def ids(self) -> list[str]:
        return list(self.maps.ids)

    def index(self, id: str) -> int:
        """The position of a template. Raises KeyError if there is none of that id."""
        if (index := self._find(id)) is None:
            raise KeyError(id)
        return index

    def _find(self, id: str) -> int | None:
        ids = self.maps.ids
        # A dictionary is a hundred times as quick to ask, but those of a large library would fill the memory.
        if _ID_ORDER not in self.file.sizes or (len(ids) <= LARGE and not self.documents.get("is_shard")):
            return ids.positions.get(id)
        order = self.file.array(_ID_ORDER)
        index = order.item(bisect.bisect_left(order, id, hi=len(order) - 1, key=ids.__getitem__))
        return index if ids[index] == id else None

    def labels_at(self, indices: np.ndarray) -> list[str | None]:
        return [label or None for label in self._labels.take(indices)]

    def __len__(self) -> int:
        return len(self.maps)

    def __contains__(self, id: object) -> bool:
        return isinstance(id, str) and self._find(id) is not None

    def __getitem__(self, key: str | int) -> Map:
        index = self.index(key) if isinstance(key, str) else operator.index(key)
        return replace(self.maps[index], label=self._labels[index] or None)

    def __iter__(self) -> Iterator[Map]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<Library {self.path}: {len(self):,} templates>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self._absolute_path, self.content_hash, self.modified)

    def templates(self, representation: str | None = None, threads: int | None = None) -> Templates:
        """What plugins see of the library. The first call's `threads` compute whatever it lacks."""
        if representation not in self._templates:
            self._templates.setdefault(representation, self._new_templates(representation, threads))
        return self._templates[representation]

    def _new_templates(self, representation: str | None, threads: int | None) -> Templates:
        calibrations, domains = self._sound_calibrations, self.documents.get("holds_domains")
        return StoredTemplates(self.maps, representation, self.file, calibrations, domains, threads)

    @property
    def holds_domains(self) -> bool:
        """Or else whole chains. The build records it; for an older library a sample of the maps tells."""
        return self.templates().holds_domains

    @cached_property
    def entry_offsets(self) -> np.ndarray:
        """Entry e, which was one structure, has the templates `entry_offsets[e]:entry_offsets[e + 1]`."""
        return self.file.array(_ENTRIES) if _ENTRIES in self.file.sizes else self.maps.entry_offsets

    def entry_of(self, index: int) -> Entry:
        """The structure that the template at this position is a chain of. A lone one is its own."""
        at = self.entry_offsets.searchsorted(index, "right")
        templates = range(*self.entry_offsets[at - 1 : at + 1].tolist())
        return Entry(self.maps.entry_name(index) if len(templates) > 1 else self.maps.ids[index], templates)

    @cached_property
    def copies(self) -> np.ndarray:
        """Rows of a template and the one that it is a near copy of, which is no copy itself. Sorted."""
        return self.file.array(_COPIES) if _COPIES in self.file.sizes else NO_COPIES

    @cached_property
    def taxonomy(self) -> Taxonomy:
        """Of its templates' taxa, and of all that are known to lie above them."""
        if _TAXA not in self.file.sizes:
            return {}
        rows = zip(self.file.array(_TAXA).tolist(), Texts(self.file.table("taxonomy")["names"]), strict=True)
        return {taxon: (parent, name) for (taxon, parent), name in rows}

    @property
    def labelled(self) -> int:
        """How many templates have a label."""
        return int(np.count_nonzero(self._labels.pieces.lengths > 1))

    @cached_property
    def _sound_calibrations(self) -> tuple[Any, ...]:
        return tuple(
            each for each in self.calibrations.values() if not is_unfounded(each, self.classification)
        )

    @cached_property
    def documents(self) -> dict[str, Any]:
        """The file's JSON values, by name."""
        texts = {name: self.file.array(f"documents/{name}") for name in self.file.names("documents")}
        return {name: json.loads(text[:-1].tobytes()) for name, text in texts.items()}

    @property
    def calibrations(self) -> dict[str, Any]:
        """JSON values, in the order of their names."""
        return dict(sorted(self.documents.get("calibrations", {}).items()))

    @property
    def derived_sizes(self) -> dict[str, int]:
        """The bytes that plugins have prepared, by `<plugin>/<key>`."""
        sizes: Counter[str] = Counter()
        for path, size in (item for shard in self.shards for item in shard.file.sizes.items()):
            if path.split("/")[0] in (WHOLE, BY_MAP):
                sizes["/".join(path.split("/")[1:3])] += size
        return dict(sizes)

    def verify(self) -> None:
        """Raise StoreError if any part of it is damaged."""
        for shard in self.shards:
            shard.file.verify_all()

    def info(self) -> dict[str, Any]:
        """What `ccframe library info` shows."""
        lengths, labels = (
            self.maps.lengths,
            {label for each in self.shards for label in each._labels if label},
        )
        kinds = np.bincount(self.maps.kinds, minlength=len(KINDS)).tolist()
        return {
            "path": str(self.path),
            "templates": len(self),
            "residues": int(lengths.sum()),
            "lengths": {
                "shortest": int(lengths.min()),
                "median": int(np.median(lengths)),
                "longest": int(lengths.max()),
            },
            "kinds": {kind: count for kind, count in zip(KINDS, kinds, strict=True) if count},
            "holds": "domains" if self.holds_domains else "chains",
            "scheme": self.classification.scheme,
            "labelled": self.labelled,
            "folds": len(set(map(self.classification.fold, labels))),
            "names": len(self.classification.names),
            "described": int(np.count_nonzero(self.maps.table["descriptions"].lengths > 1)),
            "with_taxon": int(np.count_nonzero(self.maps.table["taxids"].rows)),
            "entries": len(self.entry_offsets) - 1,
            "near_copies": len(self.copies),
            "origin": self.documents.get("origin") or None,
            "shards": len(self.shards),
            "bytes": sum(len(shard.file) for shard in self.shards),
            "derived": self.derived_sizes,
            "calibrations": list(self.calibrations),
            "format_version": self.format_version,
            "written_by": self.shards[-1].file.attributes["written_by"],
            "content_hash": self.content_hash,
        }


class ShardedLibrary(Library):
    """A folder of library files, and a manifest that lists them."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self._templates = Path(path), {}
        self._absolute_path, self.manifest = self.path.absolute(), Manifest.read(self.path)
        names = self.manifest.shards
        self._shards = shards = [Library(self.path / name, share=1 / len(names)) for name in names]
        self.modified = max((self.path / MANIFEST).stat().st_mtime_ns, *(each.modified for each in shards))
        self.content_hash = hashlib.sha256("".join(each.content_hash for each in shards).encode()).hexdigest()
        self.format_version = min(each.format_version for each in shards)
        self.maps = PackedMaps(chained([each.maps.table for each in shards], self.starts))
        self._labels = Texts(Chained([each._labels.pieces for each in shards], self.starts))
        classes: list[Any] = [each.classification for each in shards]
        scheme = next((each.scheme for each in classes if each.scheme != "plain"), "plain")
        by_label = ChainMap(*(each.names for each in classes))
        self.classification = Classification(scheme, _TextsByText(self.maps.ids, self._labels), by_label)

    @property
    def shards(self) -> Sequence[Library]:
        return self._shards

    def _find(self, id: str) -> int | None:
        found = ((start, shard._find(id)) for start, shard in self._placed())
        return next((start + index for start, index in found if index is not None), None)

    def _placed(self) -> Iterator[tuple[int, Library]]:
        return zip(self.starts.tolist(), self.shards, strict=False)

    def _new_templates(self, representation: str | None, threads: int | None) -> Templates:
        shards = [shard.templates(representation, threads) for shard in self.shards]
        return ShardedTemplates(self.maps, shards, self._sound_calibrations)

    @cached_property
    def entry_offsets(self) -> np.ndarray:
        return np.concatenate([[0], *(start + shard.entry_offsets[1:] for start, shard in self._placed())])

    @cached_property
    def copies(self) -> np.ndarray:
        return np.concatenate([start + shard.copies for start, shard in self._placed()])

    @cached_property
    def taxonomy(self) -> Taxonomy:
        rows = (row for shard in self.shards for row in shard.taxonomy.items())
        return dict(sorted(rows, key=lambda row: bool(row[1][0])))  # one that knows the parent comes last

    @cached_property
    def documents(self) -> dict[str, Any]:
        return {**self.shards[0].documents, "calibrations": self.manifest.calibrations}


class _TextsByText(Mapping[str, str]):
    """Decoded when it is first used. An empty text is none."""

    def __init__(self, keys: Texts, values: Texts) -> None:
        self._keys, self._values = keys, values

    @cached_property
    def _decoded(self) -> dict[str, str]:
        return {key: value for key, value in zip(self._keys, self._values, strict=True) if value}

    def __getitem__(self, key: str) -> str:
        return self._decoded[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._decoded)

    def __len__(self) -> int:
        return len(self._decoded)

    def __repr__(self) -> str:
        return repr(self._decoded)


def _later_format(file: LibraryFile) -> tuple[MapSet, Table]:
    table = file.table("maps")
    if file.attributes["format_version"] == 2:
        table = {**_undescribed(len(table["kinds"])), **table}
    return PackedMaps({name: table[name] for name in PackedMaps.COLUMNS}), file.table("classification")


def _undescribed(count: int) -> Table:
    """The columns that formats 1 and 2 lack."""
    blank = Texts.of_bytes(np.zeros(count, np.uint8)).pieces
    taxids = Ragged(blank.offsets, np.zeros(count, np.uint32))
    return {"predictors": blank, "descriptions": blank, "taxids": taxids, "taxnames": blank}


def _format_1(file: LibraryFile) -> tuple[MapSet, Table]:
    """Its arrays are those of a MapSet in memory, and can only be verified whole."""

    def texts(path: str) -> Ragged:
        return Texts.of_bytes(file.array(path)).pieces

    def ragged(offsets: str, rows: str) -> Ragged:
        return Ragged(file.array(f"maps/{offsets}"), file.array(f"maps/{rows}"))

    count = len(kinds := file.array("maps/kinds"))
    table = {
        **{name: texts(f"maps/{name}") for name in ("ids", "sources")},
        **{name: ragged("offsets", name) for name in ("letters", "ca", "cb", "numbering")},
        **{f"{name}s": ragged(f"{name}_offsets", f"{name}s") for name in ("score", "distance")},
        "kinds": Ragged(np.arange(count + 1), kinds),
        **_undescribed(count),
        "plddt": Ragged(np.zeros(count + 1, np.int64), np.empty(0, np.float32)),
    }
    return MapSet(table), {name: texts(f"classification/{name}") for name in ("labels", "named", "names")}


@lru_cache(maxsize=8)  # a worker is sent the same few libraries with every task
def _reopen(path: Path, content_hash: str, modified: int) -> Library:
    """`modified` only keeps a worker from using the file as it was before a calibration was stored."""
    library = Library(path)
    if library.content_hash != content_hash:
        raise StoreError(f"{path} was changed while it was in use")
    return library


@dataclass
class Contents:
    """All that goes into a library's file."""

    maps: PackedMaps
    classification: Classification
    documents: dict[str, Any] = field(default_factory=dict)
    content_hash: str | None = None  # an earlier file's, if its templates and labels were the same
    derived: dict[str, Arrays] = field(default_factory=dict)  # by <plugin>/<key>
    derived_by_map: dict[str, Table] = field(default_factory=dict)
    copies: np.ndarray = field(default_factory=NO_COPIES.copy)

    def write(self, path: Path) -> None:
        """This is not atomic: see `drafting`."""
        scheme, labels = self.classification.scheme, self.classification.labels
        ids, names = list(self.maps.ids), dict(sorted(self.classification.names.items()))
        classes = {
            "labels": [labels.get(id, "") for id in ids],
            "named": names,
            "names": names.values(),
        }
        arrays = arrays_of(self.maps.table, "maps")
        arrays |= arrays_of(
            {name: Texts.of(texts).pieces for name, texts in classes.items()}, "classification"
        )
        attributes = {
            "content_hash": self.content_hash or _digest(scheme, arrays),
            "scheme": scheme,
            "written_by": f"ccframe {version('ccframe')}",
        }
        arrays[_ID_ORDER] = np.argsort(np.array(ids, object))
        arrays[_ENTRIES], arrays[_COPIES] = self.maps.entry_offsets, self.copies
        taxonomy = dict(sorted(self.classification.taxonomy.items()))
        arrays[_TAXA] = np.array(
            [(taxon, above) for taxon, (above, _) in taxonomy.items()], np.uint32
        ).reshape(-1, 2)
        arrays |= arrays_of({"names": Texts.of(name for _, name in taxonomy.values()).pieces}, "taxonomy")
        if self.documents.get("holds_domains") is None:  # SCOPe, CATH and ECOD classify nothing but domains
            is_classified = scheme != "plain" and all(classes["labels"])
            self.documents["holds_domains"] = is_classified or look_like_domains(self.maps)
        arrays |= {f"documents/{name}": encoded(json.dumps(value)) for name, value in self.documents.items()}
        for group, prepared in self.derived.items():
            arrays |= {f"{WHOLE}/{group}/{name}": array for name, array in prepared.items()}
        for group, table in self.derived_by_map.items():
            arrays |= arrays_of(table, f"{BY_MAP}/{group}")
        write_file(path, attributes, arrays)


def _digest(scheme: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(scheme.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.shape}".encode())
        for data in slices_of(array):
            digest.update(data.data)
    return digest.hexdigest()
