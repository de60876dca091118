"""Keeps predicted maps in the user's cache folder, so that no command predicts a sequence twice.

Each is a file of its own, which shards on a shared disk can write without locks.
"""

from __future__ import annotations

import hashlib
import logging
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

from ccframe.outputs import replacing

_STEPS = 10_000  # probabilities are rounded to four decimals
# Pairs for each residue. A least probability would rob a faint map of the noise that it is judged against.
_KEPT = 10


def cache_folder() -> Path:
    return platformdirs.user_cache_path("ccframe") / "predictions"


class PredictionCache:
    """The maps of one model."""

    def __init__(self, fingerprint: str) -> None:
        self.fingerprint = fingerprint
        self.folder = cache_folder()

    def get(self, sequence: str) -> np.ndarray | None:
        try:
            data = zlib.decompress(self._path(sequence).read_bytes())
            return _matrix(np.frombuffer(data, "<u2"), len(sequence))
        except (OSError, zlib.error, ValueError):
            return None

    def put(self, sequence: str, matrix: np.ndarray) -> np.ndarray:
        """Returns the matrix as `get` will, so that the first search gives what later ones do."""
        upper = matrix[np.triu_indices(len(sequence), 1)]
        least = np.sort(upper)[-_KEPT * len(sequence) :].min(initial=1)
        steps = np.where(upper < least, 0, np.rint(upper * _STEPS)).astype("<u2")
        path = self._path(sequence)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path, wait=True) as draft:
                draft.write_bytes(zlib.compress(steps.tobytes()))
        except OSError as error:
            _warn_once(self.folder, error.strerror)
        return _matrix(steps, len(sequence))

    def _path(self, sequence: str) -> Path:
        key = hashlib.sha256(f"{self.fingerprint} {_STEPS} {_KEPT} {sequence}".encode()).hexdigest()
        return self.folder / key[:2] / key[2:]


def _matrix(steps: np.ndarray, length: int) -> np.ndarray:
    matrix = np.zeros((length, length), np.float32)
    matrix[np.triu_indices(length, 1)] = steps / _STEPS
    return matrix + matrix.T


@cache
def _warn_once(folder: Path, cause: str) -> None:
    logging.getLogger("ccframe").warning("predictions cannot be kept in %s: %s", folder, cause)
