"""What a plugin sees of a library: the maps, no labels, and a place for what it derives from them."""

from __future__ import annotations

import hashlib
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ccframe.model import Contacts, Map, MapSet, Representation
from ccframe.model.alignment import offsets_of
from ccframe.model.mapset import Coordinates, listed
from ccframe.model.ragged import Pieces, Ragged, Table, read_only, table_of

Arrays = Mapping[str, np.ndarray]
FromMaps = Callable[[Iterable[Map]], Arrays]

LARGE = 100_000
"""Past so many templates, a search uses a library's lookup tables."""

_CONTACTS_VERSION = 2  # raise it when a representation's weights change
_RECENT = 8  # batches whose contacts are kept, since the scorers ask for what the aligner just did
_OF_COORDINATES = (None, Representation.SMOOTH, Representation.BINARY)


class ArraysByMap(Mapping[str, np.ndarray]):
    """What a plugin derived from each template, joined. `[name]` is a whole array, and reads all of it."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._continued: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if not name.endswith("offsets"):
            return self._table[name].rows
        if name not in self._continued:
            self._continued[name] = read_only(offsets_of(self._table[name].rows))
        return self._continued[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)

    def offsets(self, name: str) -> np.ndarray:
        """Template t gave the rows `offsets[t]:offsets[t + 1]`."""
        return self._table[name].offsets

    def locate(self, name: str, indices: np.ndarray) -> Pieces:
        """These templates' rows. Only they are read from the file and verified."""
        return self._table[name].locate(indices)


class Templates:
    """Maps under one representation. Safe to share between threads."""

    calibrations: Sequence[Any] = ()  # the JSON documents that a library holds

    def __init__(self, maps: MapSet, representation: str | None = None) -> None:
        self.maps = maps
        self.representation = representation
        self._derived: dict[str, Arrays] = {}
        self._derived_by_map: dict[str, ArraysByMap] = {}
        self._lookup_tables: dict[str, Table] = {}
        self._recent: deque[tuple[bytes, Contacts]] = deque(maxlen=_RECENT)
        self._lock = threading.RLock()

    @property
    def holds_domains(self) -> bool:
        """Whether their maker has cut the chains, so that a template of several lobes is one domain."""
        return False

    @property
    def shards(self) -> Sequence[Templates]:
        """The same templates, file by file."""
        return [self]

    def __len__(self) -> int:
        return len(self.maps)

    def __getitem__(self, index: int) -> Map:
        return self.maps[index]

    def dense(self, index: int) -> np.ndarray:
        """One template's weights."""
        return self.maps[index].to_dense(self.representation)

    def coordinates(self, indices: np.ndarray) -> Coordinates:
        """These templates' CA and CB atoms, in the order given."""
        return self.maps.coordinates(indices)

    def contacts(self, indices: np.ndarray) -> Contacts:
        """These templates' weights, sparse and read-only, in the order given."""
        if self.representation == Representation.DISTANCE:  # dense, and too large to keep for a library
            return Contacts.of(map(self.dense, indices))
        key = np.asarray(indices, np.int64).tobytes()
        if (found := dict(self._recent.copy()).get(key)) is None:
            self._recent.append((key, found := self._sparse(indices)))
        return found

    def _sparse(self, indices: np.ndarray) -> Contacts:
        from ccframe.plugin.contact_kernel import contacts_of

        # A structure's contacts are found sooner than they would be read. Those of other maps are stored.
        are_listed = self.representation not in _OF_COORDINATES or not self.maps.are_structures[indices].all()
        pairs = self.listed_contacts().locate("pairs", indices) if are_listed else None
        return contacts_of(self.coordinates(indices), pairs, self.representation == Representation.BINARY)

    def listed_contacts(self) -> ArraysByMap:
        """The weights of the templates that have no coordinates."""
        representation = self.representation
        if representation in _OF_COORDINATES and self.maps.are_structures.all():
            return ArraysByMap({"pairs": Ragged(np.zeros(len(self) + 1, np.int64), listed(None, absent=0))})
        parameters = (representation and str(representation), _CONTACTS_VERSION)
        return self.derived_by_map("contacts", parameters, partial(_listed_contacts, representation))

    def derived(self, plugin: str, parameters: Any, compute: Callable[[], Arrays]) -> Arrays:
        """Read-only arrays that `compute` makes from all the templates, from the library if it has them.

        `parameters` is anything whose repr changes when the result would: a version, option values.
        """
        path = _path(plugin, (self.representation, parameters))
        with self._lock:
            if path not in self._derived:
                self._derived[path] = {n: read_only(a) for n, a in self._arrays(path, compute).items()}
            return self._derived[path]

    def derived_by_map(self, plugin: str, parameters: Any, compute: FromMaps) -> ArraysByMap:
        """Like `derived`, for rows that depend on one map each, and not on the representation.

        `compute` gets a list of one map, perhaps in another process, and the arrays are concatenated.
        One whose name ends in `offsets` starts at 0 for each map, and is continued from the last.
        """
        path = _path(plugin, parameters)
        with self._lock:
            if path not in self._derived_by_map:
                self._derived_by_map[path] = ArraysByMap(self._table(path, compute))
            return self._derived_by_map[path]

    def lookup_table(self, plugin: str, parameters: Any, compute: Callable[[], Table]) -> Table:
        """Lists by which a search finds its way in one of the `shards` of a large library. Else empty.

        Only a build calls `compute`. A search reads and verifies just the lists that it asks for.
        """
        path = _path(plugin, parameters)
        if path not in self._lookup_tables:
            self._lookup_tables[path] = self._lookup_table(path, compute)
        return self._lookup_tables[path]

    # A library and a build override these three.

    def _lookup_table(self, path: str, compute: Callable[[], Table]) -> Table:
        return {}

    def _arrays(self, path: str, compute: Callable[[], Arrays]) -> Arrays:
        return compute()

    def _table(self, path: str, compute: FromMaps) -> Table:
        return table_by_map(compute, self.maps)


def table_by_map(compute: FromMaps, maps: Iterable[Map]) -> Table:
    """One map at a time, so that each one's rows can later be verified, copied or dropped by themselves."""
    return table_of(
        [
            {name: np.diff(rows) if name.endswith("offsets") else rows for name, rows in arrays.items()}
            for arrays in (compute([template]) for template in maps)
        ]
    )


def _path(plugin: str, key: Any) -> str:
    return f"{plugin}/{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"


def _listed_contacts(representation: str | None, maps: Iterable[Map]) -> Arrays:
    (template,) = maps
    is_found = template.kind == "coordinates" and representation in _OF_COORDINATES
    return {"pairs": listed(None if is_found else template.to_dense(representation), absent=0)}
