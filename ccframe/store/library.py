"""A library of templates. schemas/library.json describes the file."""

from __future__ import annotations

import hashlib
import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, replace
from functools import cached_property, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ccframe.model import Classification, Map, MapSet, StoreError
from ccframe.model.mapset import KINDS
from ccframe.plugin import Templates
from ccframe.plugin.templates import Arrays
from ccframe.store.library_file import LibraryFile, blocks_of, write_file

MAP_ARRAYS = tuple(field.name for field in fields(MapSet) if field.name not in ("ids", "sources"))


class Library:
    """A library file, opened for reading: `len(library)`, `library["d1mbaa_"]`, `library[0]`.

    It needs no closing, is safe to share between threads, and pickles as its path.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._absolute_path = self.path.absolute()
        self._file = LibraryFile(self.path)
        self._templates: dict[str | None, Templates] = {}
        arrays = self._file.group("maps")
        try:
            self.content_hash: str = self._file.attributes["content_hash"]
            self.maps = MapSet(
                ids=_unpack(arrays["ids"]),
                sources=_unpack(arrays["sources"]),
                **{name: arrays[name] for name in MAP_ARRAYS},
            )
            self.classification = self._read_classification()
        except KeyError as error:
            raise self._file.damaged(f"{error.args[0]} is missing") from error

    def _read_classification(self) -> Classification:
        arrays = self._file.group("classification")
        labels, named, names = (_unpack(arrays[name]) for name in ("labels", "named", "names"))
        return Classification(
            self._file.attributes["scheme"],
            {id: label for id, label in zip(self.ids, labels, strict=True) if label},
            dict(zip(named, names, strict=True)),
        )

    @property
    def ids(self) -> list[str]:
        return self.maps.ids

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {id: index for index, id in enumerate(self.ids)}

    def index(self, id: str) -> int:
        """The position of a template. Raises KeyError if there is none of that id."""
        return self._indices[id]

    def __len__(self) -> int:
        return len(self.maps)

    def __contains__(self, id: object) -> bool:
        return id in self._indices

    def __getitem__(self, key: str | int) -> Map:
        template = self.maps[self.index(key) if isinstance(key, str) else operator.index(key)]
        return replace(template, label=self.classification.labels.get(template.id))

    def __iter__(self) -> Iterator[Map]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<Library {self.path}: {len(self):,} templates>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self._absolute_path, self.content_hash)

    def templates(self, representation: str | None = None) -> Templates:
        """What plugins see of the library."""
        return self._templates.setdefault(representation, Templates(self.maps, representation, self.derived))

    @property
    def derived_sizes(self) -> dict[str, int]:
        """The bytes that plugins have prepared, by `<plugin>/<key>`."""
        sizes: dict[str, int] = {}
        for path, size in self._file.sizes.items():
            if path.startswith("derived/"):
                group = "/".join(path.split("/")[1:3])
                sizes[group] = sizes.get(group, 0) + size
        return sizes

    def derived(self, path: str) -> dict[str, np.ndarray] | None:
        """The arrays stored under `derived/<path>`, if any."""
        return self._file.group(f"derived/{path}") or None

    def info(self) -> dict[str, Any]:
        """What `ccframe library info` shows."""
        lengths, labels = self.maps.lengths, self.classification.labels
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
            "scheme": self.classification.scheme,
            "labelled": len(labels),
            "folds": len(set(map(self.classification.fold, labels.values()))),
            "names": len(self.classification.names),
            "bytes": len(self._file),
            "derived": self.derived_sizes,
            "format_version": self._file.attributes["format_version"],
            "written_by": self._file.attributes["written_by"],
            "content_hash": self.content_hash,
        }


@lru_cache(maxsize=8)  # a worker is sent the same few libraries with every task
def _reopen(path: Path, content_hash: str) -> Library:
    library = Library(path)
    if library.content_hash != content_hash:
        raise StoreError(f"{path} was changed while it was in use")
    return library


def write_library(
    path: Path, maps: MapSet, classification: Classification, derived: Mapping[str, Arrays]
) -> None:
    """`derived` is by `<plugin>/<key>`. This is not atomic: see `ccframe.build`."""
    names = dict(sorted(classification.names.items()))
    arrays = {
        "maps/ids": _pack(maps.ids),
        "maps/sources": _pack(maps.sources),
        **{f"maps/{name}": getattr(maps, name) for name in MAP_ARRAYS},
        "classification/labels": _pack(classification.labels.get(id, "") for id in maps.ids),
        "classification/named": _pack(names),
        "classification/names": _pack(names.values()),
    }
    digest = hashlib.sha256(classification.scheme.encode())
    for name, array in arrays.items():
        digest.update(f"{name} {array.shape}".encode())
        for block in blocks_of(array):
            digest.update(block.data)
    attributes = {
        "content_hash": digest.hexdigest(),
        "scheme": classification.scheme,
        "written_by": f"ccframe {version('ccframe')}",
    }
    for group, prepared in derived.items():
        arrays |= {f"derived/{group}/{name}": array for name, array in prepared.items()}
    write_file(path, attributes, arrays)


def _pack(texts: Iterable[str]) -> np.ndarray:
    """Texts as one run of bytes, which reads far faster than HDF5's strings."""
    joined = "".join(text.replace("\0", "") + "\0" for text in texts)
    return np.frombuffer(joined.encode(errors="backslashreplace"), np.uint8)


def _unpack(packed: np.ndarray) -> list[str]:
    return packed.tobytes().decode().split("\0")[:-1]
