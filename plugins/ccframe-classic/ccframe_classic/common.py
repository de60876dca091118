"""How the three aligners hold a map: as lists of partners, and as eigenvectors."""

import threading
from abc import abstractmethod
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ccframe import Map
from ccframe.plugin import Option, PairAligner, Settings, Templates

MIN_SEPARATION = Option("min_separation", 6, "pairs closer in sequence are not contacts", minimum=2)


class Partners(NamedTuple):
    """Residue i's contacts are entries `starts[i]:starts[i + 1]`, those after it from `splits[i]` on."""

    starts: np.ndarray
    splits: np.ndarray
    positions: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, weights: np.ndarray) -> "Partners":
        i, j = np.divmod(np.flatnonzero(weights > 0), len(weights))
        starts = np.searchsorted(i, np.arange(len(weights) + 1))
        splits = starts[:-1] + np.bincount(i[j < i], minlength=len(weights))
        return cls(starts, splits, j, weights[i, j].astype(float))


def pairs_of(matches: np.ndarray) -> np.ndarray:
    """From the kernels' form of an alignment: each query residue's template position, or -1."""
    aligned = np.flatnonzero(matches >= 0)
    return np.column_stack([aligned, matches[aligned]])


def embed(matrix: np.ndarray, count: int) -> np.ndarray:
    """A row for each residue: the leading eigenvectors, scaled by the roots of their eigenvalues."""
    values, vectors = np.linalg.eigh(matrix.astype(float))
    scaled = vectors[:, ::-1][:, :count] * np.sqrt(abs(values[::-1][:count]))
    # Signs are arbitrary yet settle ties, so they must not be left to the eigensolver.
    return np.ascontiguousarray(scaled * np.where(scaled.sum(axis=0) < 0, -1, 1), np.float32)


def with_backbone(weights: np.ndarray) -> np.ndarray:
    """The weights, with each residue in contact with itself and its two neighbours."""
    positions = np.arange(len(weights))
    return np.where(abs(positions[:, None] - positions) <= 1, 1, weights)


class SpectralAligner(PairAligner):
    """Decomposes a template when it is first aligned, and remembers the result for later queries.

    A decomposition costs about as much as an alignment. Doing the whole library ahead would be wasted
    on a search that aligns only a shortlist.
    """

    def __init__(self) -> None:
        self._described: WeakKeyDictionary[Templates, dict[Any, Any]] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()

    @abstractmethod
    def describe_template(self, template: Map, settings: Settings) -> Any:
        """What `align_pair` wants. It is kept, so its size should be linear in the template's length."""

    def prepare_template(self, templates: Templates, index: int, settings: Settings) -> Any:
        with self._lock:
            described = self._described.setdefault(templates, {})
        key = (int(index), *sorted(settings.options.items()))
        if key not in described:
            described[key] = self.describe_template(templates[index], settings)
        return described[key]
