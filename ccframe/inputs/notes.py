"""Notes that would repeat for each file of a run."""

from __future__ import annotations

import logging
import re
from collections import Counter

_NUMBER = re.compile(r"(\d+(?:,\d{3})*)")

_log = logging.getLogger("ccframe")


class Notes:
    """Logs the first few of each kind, and counts the rest. Notes of a kind differ only in their numbers."""

    def __init__(self, level: int | None = None, told: int = 3) -> None:
        # By default they must be seen, and an unconfigured Python shows only warnings.
        self._level = level or (logging.INFO if _log.isEnabledFor(logging.INFO) else logging.WARNING)
        self._told = told
        self._counts: Counter[str] = Counter()
        self._shared: dict[str, list[str]] = {}  # by kind: its pieces, with N for a number that varies

    def add(self, id: str, *notes: str) -> None:
        for note in notes:
            pieces = _NUMBER.split(note)
            self._counts[kind := "N".join(pieces[::2])] += 1
            if self._counts[kind] <= self._told:
                _log.log(self._level, "%s: %s", id, note)
            else:
                before = self._shared.get(kind, pieces)
                self._shared[kind] = [a if a == b else "N" for a, b in zip(before, pieces, strict=False)]

    def tell_the_rest(self) -> None:
        for kind, pieces in self._shared.items():
            _log.log(self._level, "%s more: %s", f"{self._counts[kind] - self._told:,}", "".join(pieces))
