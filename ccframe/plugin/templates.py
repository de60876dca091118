"""What a plugin sees of a library: the maps, no labels, and a place for what it derives from them."""

from __future__ import annotations

import hashlib
import logging
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ccframe.model import Contacts, Map, MapSet

Arrays = Mapping[str, np.ndarray]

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

    def contacts(self, indices: np.ndarray) -> Contacts:
        """These templates' weights, sparse, in the order given."""
        if self.representation == "distance":  # dense, and too large to keep for a whole library
            return Contacts.of(map(self.dense, indices))
        arrays = self.derived(
            "contacts", _CONTACTS_VERSION, lambda: Contacts.of(map(self.dense, range(len(self))))._asdict()
        )
        return Contacts(**arrays).take(indices)

    def derived(self, plugin: str, parameters: Any, compute: Callable[[], Arrays]) -> Arrays:
        """Read-only arrays that `compute` makes from all the templates, from the library if it has them.

        `parameters` is anything whose repr changes when the result would: a version, option values.
        """
        key = hashlib.sha256(repr((self.representation, parameters)).encode()).hexdigest()[:16]
        path = f"{plugin}/{key}"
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
