"""A library of templates. schemas/library.json describes the file."""

from __future__ import annotations

import bisect
import hashlib
import json
import operator
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ccframe.model import Classification, Map, MapSet, StoreError
from ccframe.model.mapset import KINDS
from ccframe.model.ragged import Ragged, Table, Texts, encoded
from ccframe.plugin import Templates
from ccframe.plugin.templates import Arrays
from ccframe.stats.calibration import is_unfounded
from ccframe.store.library_file import LibraryFile, arrays_of, slices_of, write_file
from ccframe.store.library_maps import PackedMaps
from ccframe.store.library_templates import BY_MAP, WHOLE, StoredTemplates, look_like_domains

_ID_ORDER = "id_order"  # so that one id is found without reading all


class Library:
    """A library file, opened for reading: `len(library)`, `library["d1mbaa_"]`, `library[0]`.

    It needs no closing, is safe to share between threads, and pickles as its path.
    Its data are read and verified when they are first used.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._absolute_path = self.path.absolute()
        self.file = file = LibraryFile(self.path)
        self._templates: dict[str | None, Templates] = {}
        try:
            self.content_hash: str = file.attributes["content_hash"]
            self.format_version: int = file.attributes["format_version"]
            self.maps, classes = _format_1(file) if self.format_version == 1 else _format_2(file)
            self._labels, named, names = (Texts(classes[name]) for name in ("labels", "named", "names"))
            self.classification = Classification(
                file.attributes["scheme"],
                _TextsByText(self.maps.ids, self._labels),
                _TextsByText(named, names),
            )
        except KeyError as error:
            raise file.damaged(f"{error.args[0]} is missing") from error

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
        if _ID_ORDER not in self.file.sizes:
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
        return _reopen, (self._absolute_path, self.content_hash, self.file.modified)

    def templates(self, representation: str | None = None, threads: int | None = None) -> Templates:
        """What plugins see of the library. The first call's `threads` compute whatever it lacks."""
        calibrations, domains = self._sound_calibrations, self.documents.get("holds_domains")
        templates = StoredTemplates(self.maps, representation, self.file, calibrations, domains, threads)
        return self._templates.setdefault(representation, templates)

    @property
    def holds_domains(self) -> bool:
        """Or else whole chains. The build records it; for an older library a sample of the maps tells."""
        return self.templates().holds_domains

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
        for path, size in self.file.sizes.items():
            if path.split("/")[0] in (WHOLE, BY_MAP):
                sizes["/".join(path.split("/")[1:3])] += size
        return dict(sizes)

    def verify(self) -> None:
        """Raise StoreError if any part of the file is damaged."""
        self.file.verify_all()

    def info(self) -> dict[str, Any]:
        """What `ccframe library info` shows."""
        lengths, labels = self.maps.lengths, list(filter(None, self._labels))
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
            "labelled": len(labels),
            "folds": len(set(map(self.classification.fold, set(labels)))),
            "names": len(self.classification.names),
            "bytes": len(self.file),
            "derived": self.derived_sizes,
            "calibrations": list(self.calibrations),
            "format_version": self.format_version,
            "written_by": self.file.attributes["written_by"],
            "content_hash": self.content_hash,
        }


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


def _format_2(file: LibraryFile) -> tuple[MapSet, Table]:
    table = file.table("maps")
    return PackedMaps({name: table[name] for name in PackedMaps.COLUMNS}), file.table("classification")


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
        "predictors": Texts.of_bytes(np.zeros(count, np.uint8)).pieces,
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
