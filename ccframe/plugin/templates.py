"""What a plugin sees of a library: the maps, no labels, and a place for what it derives from them."""

from __future__ import annotations

import hashlib
import logging
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ccframe.model import Contacts, Map, MapSet
from ccframe.model.mapset import Coordinates

Arrays = Mapping[str, np.ndarray]
FromMaps = Callable[[Iterable[Map]], Arrays]

_log = logging.getLogger("ccframe")
_CONTACTS_VERSION = 1  # raise it when a representation's weights or the layout of Contacts change
_SLOW_TO_PREPARE = 1000  # templates


class Templates:
    """Maps under one representation. Safe to share between threads.

    `stored(path)` returns the arrays that a library holds under `derived/<path>`, or None.
    """

    def __init__(
        self,
        maps: MapSet,
        representation: str | None = None,
        stored: Callable[[str], Arrays | None] | None = None,
    ) -> None:
        self.maps = maps
        self.representation = representation
        self.computed: dict[str, Arrays] = {}  # by path: what `library prepare` has to store
        self._stored = stored
        self._known: dict[str, Arrays] = {}
        self._lock = threading.RLock()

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
        """These templates' weights, sparse, in the order given."""
        if self.representation == "distance":  # dense, and too large to keep for a whole library
            return Contacts.of(map(self.dense, indices))
        compute = partial(self._gather, partial(_contacts, self.representation))
        arrays = self.derived("contacts", _CONTACTS_VERSION, compute)
        return Contacts(**{**arrays, "first_rows": self.maps.offsets[:-1]}).take(indices)

    def derived(self, plugin: str, parameters: Any, compute: Callable[[], Arrays]) -> Arrays:
        """Read-only arrays that `compute` makes from all the templates, from the library if it has them.

        `parameters` is anything whose repr changes when the result would: a version, option values.
        """
        return self._arrays(plugin, (self.representation, parameters), compute)

    def derived_by_map(self, plugin: str, parameters: Any, compute: FromMaps) -> Arrays:
        """Like `derived`, for rows that depend on one map each, and not on the representation.

        A build calls `compute` on parts of the library, in other processes, and concatenates the arrays.
        One whose name ends in `offsets` starts at 0 in each part, and is continued from the last.
        """
        return self._arrays(plugin, parameters, partial(self._gather, compute))

    def _gather(self, compute: FromMaps) -> Arrays:
        return compute(self.maps)

    def _arrays(self, plugin: str, key: Any, compute: Callable[[], Arrays]) -> Arrays:
        path = f"{plugin}/{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"
        with self._lock:
            if path not in self._known:
                arrays = self._stored(path) if self._stored else None
                if arrays is None:
                    if self._stored and len(self) >= _SLOW_TO_PREPARE:
                        _log.warning(
                            "the library holds no %s data for these settings, so they are computed now; "
                            "`ccframe library prepare` stores them",
                            plugin,
                        )
                    arrays = self.computed[path] = compute()
                for array in arrays.values():
                    # Numba would compile a kernel twice, for mapped and for computed arrays.
                    array.flags.writeable = False
                self._known[path] = arrays
            return self._known[path]


def _contacts(representation: str | None, maps: Iterable[Map]) -> Arrays:
    arrays = Contacts.of(template.to_dense(representation) for template in maps)._asdict()
    del arrays["first_rows"]  # they are the maps' own offsets
    return arrays
